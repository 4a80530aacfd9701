"""What PDFium does not report about a PDF: truncation, damaged images and the sizes of masks."""

import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import BinaryIO

import pikepdf

from samehand.errors import FileError, SamehandError
from samehand.io.pdf_streams import validate_image_stream

END_MARKER = b"%%EOF"
TRAILING_BYTE_LIMITS = (2**16, 2**26)
"""How far from the end of the file `END_MARKER` is sought, in turn."""
PDF_SYNTAX = re.compile(rb"\d\s+\d+\s+obj\b|^xref\b|endstream|\A\s*\d+ \d*( o?b?)?\Z", re.MULTILINE)
SYNTAX_SEARCH_BYTES = 1024
DATA_LOSS_WARNING = re.compile("not found in file|error decoding stream|input stream is complete")
"""qpdf's warnings for a lost object, a corrupt content stream and a truncated one."""
MAX_FORM_DEPTH = 15
"""As in `pypdfium2.PdfPage.get_objects`."""


@dataclass(frozen=True)
class ImageInfo:
    """An image XObject.

    Attributes:
        size_px: its width and height.
        detail_size_px: those of its `/Mask` or `/SMask` if that has more pixels, else `size_px`.
        is_bilevel: whether that layer has one bit per pixel, as a copier's text layer does.
    """

    size_px: tuple[int, int]
    detail_size_px: tuple[int, int]
    is_bilevel: bool = False


def find_document_end(stream: BinaryIO, name: str) -> int:
    """The offset after the last `%%EOF`. Bytes beyond it are ignored unless they are PDF syntax.

    PDFium would show what is left of a truncated file, and silently lose pages or annotations.
    """
    size_bytes = stream.seek(0, io.SEEK_END)
    for limit in TRAILING_BYTE_LIMITS:
        start = stream.seek(max(0, size_bytes - limit))
        head, marker, trailing = stream.read().rpartition(END_MARKER)
        if marker:
            if PDF_SYNTAX.search(trailing[:SYNTAX_SEARCH_BYTES]):
                break
            return start + len(head) + len(marker)
    raise FileError("file.pdf_truncated", name=name)


def inspect_page_images(document: pikepdf.Pdf, index: int, name: str) -> list[ImageInfo]:
    """Validate every image that page `index` draws, and list those of its content in order."""
    infos: dict[tuple[int, int], ImageInfo] = {}

    def inspect_images(content: pikepdf.Object, resources: pikepdf.Object) -> list[ImageInfo]:
        images = list(_iterate_images(content, resources, 0))
        for image in images:
            if image.objgen not in infos:
                infos[image.objgen] = _inspect_image(image, name)
        return [infos[image.objgen] for image in images]

    try:
        page = document.pages[index].obj
        resources = page.get("/Resources", pikepdf.Dictionary())
        for appearance in _iterate_appearances(page):
            inspect_images(appearance, resources)
        page_infos = inspect_images(page, resources)
        for warning in document.get_warnings():
            if DATA_LOSS_WARNING.search(warning):
                raise ValueError(warning)
        return page_infos
    except SamehandError, Warning:  # A `Warning` is raised only by the caller's own filters.
        raise
    except Exception as error:  # Decoders raise nearly any type on bad bytes.
        raise FileError("file.pdf_damaged_content", name=name) from error


def _iterate_appearances(page: pikepdf.Object) -> Iterator[pikepdf.Object]:
    for annotation in page.get("/Annots", ()):
        states = annotation.get("/AP") if isinstance(annotation, pikepdf.Dictionary) else None
        if isinstance(states, pikepdf.Dictionary) and isinstance(states.get("/N"), pikepdf.Stream):
            yield states.N


def _iterate_images(
    content: pikepdf.Object, resources: pikepdf.Object, depth: int
) -> Iterator[pikepdf.Object]:
    """The image XObjects that a page or a form draws. A missing XObject raises an exception."""
    local_resources = content.get("/Resources")
    if isinstance(local_resources, pikepdf.Dictionary) and "/XObject" in local_resources:
        resources = local_resources
    for instruction in pikepdf.parse_content_stream(content, "Do"):
        xobject = resources.XObject[str(instruction.operands[0])]
        if xobject.Subtype == "/Image":
            yield xobject
        elif depth + 1 < MAX_FORM_DEPTH:
            yield from _iterate_images(xobject, resources, depth + 1)
        else:
            raise ValueError(f"forms are nested more than {MAX_FORM_DEPTH} deep")


def _inspect_image(image: pikepdf.Object, name: str) -> ImageInfo:
    masks = (image.get(key) for key in ("/SMask", "/Mask"))
    layers = [image, *(mask for mask in masks if isinstance(mask, pikepdf.Stream))]
    for layer in layers:
        validate_image_stream(layer, name)
    finest = max(reversed(layers), key=lambda layer: int(layer.Width) * int(layer.Height))
    return ImageInfo(
        (int(image.Width), int(image.Height)),
        (int(finest.Width), int(finest.Height)),
        bool(finest.get("/ImageMask")) or finest.get("/BitsPerComponent") == 1,
    )
