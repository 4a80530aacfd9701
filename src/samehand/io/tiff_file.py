"""The pages of a TIFF: its full-resolution image file directories (IFDs), including SubIFDs."""

import struct
from typing import Any, BinaryIO

import numpy as np
from PIL import ExifTags, Image, TiffImagePlugin, UnidentifiedImageError

from samehand.diagnostics.diagnostic import Diagnostic
from samehand.errors import FileError
from samehand.io.image_file import translate_decoder_errors
from samehand.io.limits import (
    LARGE_PAGE_LOCK,
    check_image_size,
    check_page_count,
    compute_reduction_factor,
)
from samehand.io.pixels import DecodedPage, decode_page
from samehand.io.stream_view import open_stream_view

Tag = ExifTags.Base
type Ifd = TiffImagePlugin.ImageFileDirectory_v2

SUBFILE_REDUCED, SUBFILE_MASK = 0b001, 0b100
"""Bits of NewSubfileType."""
PHOTOMETRIC_BLACK_IS_ZERO, PHOTOMETRIC_MASK = 1, 4
EXTRA_SAMPLE_UNSPECIFIED, EXTRA_SAMPLE_PREMULTIPLIED_ALPHA = 0, 1
FIELD_TYPES_64_BIT = (16, 18)
"""LONG8 and IFD8."""
MAX_SUBIFDS = 64
BIGTIFF_VERSION = 43


class TiffFile:
    def __init__(self, stream: BinaryIO, name: str) -> None:
        self._stream, self._name = stream, name
        with translate_decoder_errors(name):
            stream.seek(0)
            header = stream.read(16)
            self._header = header if BIGTIFF_VERSION in header[2:4] else header[:8]
            self._page_offsets = self._find_page_offsets()

    def __len__(self) -> int:
        return len(self._page_offsets)

    def read_page(self, index: int) -> DecodedPage:
        name = self._name
        if len(self) > 1:
            name = Diagnostic("file.page_name", page_number=index + 1, name=name)
        with translate_decoder_errors(name):
            ifd = self._read_ifd(self._page_offsets[index])
            size_px = ifd[Tag.ImageWidth], ifd[Tag.ImageLength]
            check_image_size(*size_px, name)
            if compute_reduction_factor(*size_px) == 1:
                return self._decode_page(self._page_offsets[index], name)
            with LARGE_PAGE_LOCK:
                return self._decode_page(self._page_offsets[index], name)

    def close(self) -> None:
        """No decoder state outlives a call of `read_page`."""

    def _read_ifd(self, offset: int) -> Ifd:
        ifd = TiffImagePlugin.ImageFileDirectory_v2(self._header)
        self._stream.seek(offset)
        ifd.load(self._stream)
        if not _count_pixels(ifd):
            raise OSError(f"the IFD at offset {offset} has no pixels")
        return ifd

    def _find_page_offsets(self) -> list[int]:
        """For each IFD in the main chain, the largest image among it and its SubIFDs."""
        offset = first_offset = TiffImagePlugin.ImageFileDirectory_v2(self._header).next
        page_offsets, visited = [], set()
        while offset and offset not in visited:
            visited.add(offset)
            check_page_count(len(visited), self._name)
            child_offsets, next_offset = self._read_links(offset)
            ifds = {key: self._read_ifd(key) for key in (offset, *child_offsets)}
            sizes = {key: _count_pixels(ifd) for key, ifd in ifds.items() if _is_page(ifd)}
            if sizes:
                page_offsets.append(max(sizes, key=sizes.__getitem__))
            offset = next_offset
        return page_offsets or [first_offset]

    def _read_links(self, offset: int) -> tuple[list[int], int]:
        """The offsets of the SubIFDs of the IFD at `offset`, and that of the next IFD.

        Pillow skips BigTIFF's SubIFDs tag, and reports no next IFD after an unreadable tag.
        """
        count_code, link_code = ("H", "I") if len(self._header) == 8 else ("Q", "Q")
        link_bytes = self._get_struct(link_code).size
        self._stream.seek(offset)
        (entry_count,) = self._read_values(count_code)
        entries = [self._read_values(f"HH{link_code}{link_bytes}s") for _ in range(entry_count)]
        (next_offset,) = self._read_values(link_code)
        for tag, field_type, count, value in entries:
            if tag == Tag.SubIFDs:
                code = "Q" if field_type in FIELD_TYPES_64_BIT else "I"
                layout = self._get_struct(code * min(count, MAX_SUBIFDS))
                if layout.size > link_bytes:
                    self._stream.seek(self._get_struct(link_code).unpack(value)[0])
                    value = self._stream.read(layout.size)
                return [child for child in layout.unpack_from(value) if child], next_offset
        return [], next_offset

    def _read_values(self, code: str) -> tuple[Any, ...]:
        layout = self._get_struct(code)
        return layout.unpack(self._stream.read(layout.size))

    def _get_struct(self, code: str) -> struct.Struct:
        return struct.Struct(("<" if self._header.startswith(b"II") else ">") + code)

    def _decode_page(self, offset: int, name: str) -> DecodedPage:
        """Decode through a header that makes the IFD at `offset` the first of the file."""
        link = self._get_struct("I" if len(self._header) == 8 else "Q").pack(offset)
        stream = open_stream_view(self._stream, header=self._header[: -len(link)] + link)
        try:
            image: Image.Image = Image.open(stream, formats=["TIFF"])
        except UnidentifiedImageError:
            image = _decode_grey_alpha(stream, self._read_ifd(offset), name)
        with image:
            return decode_page(image, name)


def _count_pixels(ifd: Ifd) -> int:
    return int(ifd[Tag.ImageWidth]) * int(ifd[Tag.ImageLength])


def _is_page(ifd: Ifd) -> bool:
    is_auxiliary = ifd.get(Tag.NewSubfileType, 0) & (SUBFILE_REDUCED | SUBFILE_MASK)
    return not is_auxiliary and ifd.get(Tag.PhotometricInterpretation) != PHOTOMETRIC_MASK


def _decode_grey_alpha(stream: BinaryIO, ifd: Ifd, name: str) -> Image.Image:
    """Decode 16-bit grey with alpha, for which Pillow has no mode; reject any other such layout."""
    import tifffile

    if Tag.StripOffsets not in ifd and Tag.TileOffsets not in ifd:
        raise OSError("the IFD has no pixel data")
    bits, photometric = ifd.get(Tag.BitsPerSample), ifd.get(Tag.PhotometricInterpretation)
    compression = ifd.get(Tag.Compression, 1)
    is_grey_alpha = bits == (16, 16) and photometric == PHOTOMETRIC_BLACK_IS_ZERO
    if not is_grey_alpha or compression not in tifffile.TIFF.DECOMPRESSORS:
        raise FileError(
            "file.unsupported_tiff",
            name=name,
            bits_per_sample=str(bits),
            photometric=photometric,
            compression=compression,
        )
    stream.seek(0)
    with tifffile.TiffFile(stream, name="page.tif") as file:
        page = file.pages.first
        grey, alpha = np.moveaxis(page.asarray(maxworkers=1), page.axes.index("S"), 0)
    extra_sample = ifd.get(Tag.ExtraSamples, (EXTRA_SAMPLE_UNSPECIFIED,))[0]
    if extra_sample == EXTRA_SAMPLE_UNSPECIFIED or alpha.min() == 2**16 - 1:
        image = Image.fromarray(np.ascontiguousarray(grey))
    else:
        mode = "La" if extra_sample == EXTRA_SAMPLE_PREMULTIPLIED_ALPHA else "LA"
        bands = [Image.fromarray((band >> 8).astype(np.uint8)) for band in (grey, alpha)]
        image = Image.merge(mode, bands).convert("LA")
    image.getexif()[Tag.Orientation] = ifd.get(Tag.Orientation, 1)
    image.info["dpi"] = ifd.get(Tag.XResolution, 0), ifd.get(Tag.YResolution, 0)
    return image
