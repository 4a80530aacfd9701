"""The page of a PNG, JPEG, JPEG 2000, WebP, BMP, HEIC or AVIF file."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import BinaryIO

import cv2
import numpy as np
from PIL import Image

from samehand.errors import FileError, SamehandError
from samehand.io.limits import (
    LARGE_PAGE_LOCK,
    MAX_PIXELS,
    check_image_size,
    compute_reduction_factor,
)
from samehand.io.pixels import DecodedPage, decode_page

PLUGINS = {
    "PNG": "Png",
    "JPEG": "Jpeg",
    "JPEG2000": "Jpeg2K",
    "WEBP": "WebP",
    "BMP": "Bmp",
    "AVIF": "Avif",
}


@contextmanager
def translate_decoder_errors(name: str) -> Iterator[None]:
    """Convert a decoder's exception, which may be of nearly any type, to a `FileError`."""
    try:
        yield
    except SamehandError, Warning:  # A `Warning` is raised only by the caller's own filters.
        raise
    except Image.DecompressionBombError as error:
        raise FileError(
            "file.too_many_pixels", name=name, max_megapixels=MAX_PIXELS // 10**6
        ) from error
    except MemoryError as error:
        raise FileError("file.out_of_memory", name=name) from error
    except Exception as error:
        raise FileError("file.damaged", name=name) from error


class ImageFile:
    """One page: in these formats, further frames are previews or animation."""

    def __init__(self, stream: BinaryIO, file_format: str, name: str) -> None:
        if file_format == "HEIF":
            import pillow_heif

            pillow_heif.register_heif_opener()
        else:  # Otherwise Pillow imports all its plugins, which takes 40 ms.
            import_module(f"PIL.{PLUGINS[file_format]}ImagePlugin")
        self._stream, self._format, self._name = stream, file_format, name
        with translate_decoder_errors(name):
            self._image = Image.open(stream, formats=[file_format])

    def __len__(self) -> int:
        return 1

    def read_page(self, index: int) -> DecodedPage:
        image = self._image
        with translate_decoder_errors(self._name):
            width, height = image.size
            check_image_size(width, height, self._name)
            factor = compute_reduction_factor(width, height)
            if factor == 1:
                return decode_page(image, self._name)
            with LARGE_PAGE_LOCK:
                page = (
                    self._decode_reduced_webp(factor)
                    if self._format == "WEBP"
                    else self._decode_reduced(factor)
                )
                # Reopening the file releases the full-size pixels.
                self._image = image = Image.open(self._stream, formats=[self._format])
            return page

    def close(self) -> None:
        self._image.close()

    def _decode_reduced(self, factor: int) -> DecodedPage:
        """JPEG and JPEG 2000 can be decoded at a reduced size, for less time and memory."""
        if self._format == "JPEG2000":
            self._image.reduce = 1  # type: ignore[method-assign, assignment]
            return decode_page(self._image, self._name, 0.5)
        width, height = self._image.size
        draft = self._image.draft(None, (width // factor, height // factor))
        return decode_page(self._image, self._name, draft[1][2] / width if draft else 1)

    def _decode_reduced_webp(self, factor: int) -> DecodedPage:
        """Pillow would hold four copies of the page; OpenCV holds one."""
        self._stream.seek(0)
        pixels = cv2.imdecode(np.frombuffer(self._stream.read(), np.uint8), cv2.IMREAD_UNCHANGED)
        if pixels is None:
            raise OSError("the WebP data is incomplete")
        pixels = cv2.resize(
            pixels, None, fx=1 / factor, fy=1 / factor, interpolation=cv2.INTER_AREA
        )
        pixels[..., :3] = pixels[..., 2::-1]
        reduced = Image.fromarray(pixels)
        reduced.info = self._image.info
        return decode_page(reduced, self._name, 1 / factor)
