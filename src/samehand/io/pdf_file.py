"""The pages of a PDF. A scanned page keeps the scan's own pixels, with annotations drawn on it."""

import logging
import math
import threading
from collections import defaultdict, deque
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import BinaryIO

import numpy as np
import pikepdf
import pypdfium2 as pdfium
import pypdfium2.raw as raw

from samehand.diagnostics.diagnostic import Diagnostic
from samehand.errors import FileError
from samehand.io.limits import (
    LARGE_PAGE_LOCK,
    MAX_SIDE_PX,
    WORKING_PIXELS,
    check_image_size,
    check_page_count,
    compute_reduction_factor,
)
from samehand.io.pdf_structure import ImageInfo, find_document_end, inspect_page_images
from samehand.io.pixels import DecodedPage, collapse_grey_channels
from samehand.io.stream_view import open_stream_view

logger = logging.getLogger(__name__)

PDFIUM_LOCK = threading.RLock()
"""PDFium is not thread-safe, even across documents."""

PAGES_PER_OPENING = 8
"""PDFium keeps every image stream that it has read until the document is closed."""
DRAWING_PX_PER_PT = 300 / 72
DRAWING_SIZE_PX = (3536, 5000)
"""Drawn pages get 300 dpi until both sides exceed these, those of A3: some apps scale pages up."""
CANVAS_SIDE_PT = 4000
"""A drawn page with a longer side is a tablet's canvas, whose unused end is cropped."""
CANVAS_PREVIEW_PIXELS = 4_000_000
CANVAS_MARGIN_PT = 144
MIN_CANVAS_EXTENT_PT = 842
COARSE_SCAN_SIDE_PX = 1600
"""A scan with a shorter side (A4 under 200 dpi) may be only the background of finer images."""
METRES_PER_PT = 0.0254 / 72
MIN_RESOLUTION_RATIO = 0.499
"""Of the vector resolution: 150 dpi, with a tolerance for rounding."""
MIN_LAYER_AREA_RATIO = 0.25
"""An image is a layer of the scan if its area exceeds this fraction of the largest image's."""
MIN_SCAN_COVERAGE = 0.05
"""Images that cover less of the page, such as a logo, do not set its resolution."""
MAX_OVERSAMPLING = 2
"""A logo or a detail layer raises the resolution to at most this multiple of the vector one."""
MULTIPLE_TOLERANCE = 0.01
"""Added before a ratio of resolutions is rounded down to an integer."""
MAX_SNAP_ERROR_PX = 1.5
SNAP_INSET_PX = 0.01


@dataclass(frozen=True)
class _PositionedImage:
    """An image, with the matrices to the page from its unit square and from its container.

    `size_px` is that of its finest layer, which may be a mask.
    """

    image: pdfium.PdfImage
    size_px: tuple[int, int]
    is_bilevel: bool
    to_page: np.ndarray
    container_to_page: np.ndarray

    @property
    def area_pt(self) -> float:
        return abs(float(np.linalg.det(self.to_page[:2, :2])))

    @property
    def px_per_pt(self) -> float:
        return float(max(self.size_px / np.hypot(*self.to_page[:2, :2].T)))


class PdfFile:
    def __init__(self, stream: BinaryIO, name: str) -> None:
        self._stream, self._name, self._read_count = stream, name, 0
        self._size_bytes = find_document_end(stream, name)
        self._structure: pikepdf.Pdf | None = None
        with self._lock_pdfium():
            self._document = self._open_document()
            self._page_count = len(self._document)

    def __len__(self) -> int:
        return self._page_count

    def read_page(self, index: int) -> DecodedPage:
        # PDFium renders one page at a time, so every page takes `LARGE_PAGE_LOCK`.
        with LARGE_PAGE_LOCK, self._lock_pdfium():
            self._read_count += 1
            if self._read_count % PAGES_PER_OPENING == 0:
                self._document.close()
                self._document = self._open_document()
            name = Diagnostic("file.page_name", page_number=index + 1, name=self._name)
            image_infos = inspect_page_images(self._get_structure(), index, name)
            with closing(self._document[index]) as page:
                return _render_page(page, image_infos, name)

    def close(self) -> None:
        with PDFIUM_LOCK:
            self._document.close()
            if self._structure is not None:
                self._structure.close()
                self._structure = None

    def _get_structure(self) -> pikepdf.Pdf:
        """The same document in pikepdf, opened on first use."""
        if self._structure is None:
            try:
                self._structure = pikepdf.open(self._open_stream())
                page_count = len(self._structure.pages)
            except Exception as error:  # qpdf raises several unrelated types on bad bytes.
                raise FileError("file.pdf_damaged", name=self._name) from error
            if page_count != self._page_count:
                raise FileError("file.pdf_damaged", name=self._name)
        return self._structure

    def _open_stream(self) -> BinaryIO:
        return open_stream_view(self._stream, size_bytes=self._size_bytes)

    def _open_document(self) -> pdfium.PdfDocument:
        document = pdfium.PdfDocument(self._open_stream())
        try:
            check_page_count(len(document), self._name)
            document.init_forms()
        except BaseException:
            document.close()
            raise
        return document

    @contextmanager
    def _lock_pdfium(self) -> Iterator[None]:
        try:
            with PDFIUM_LOCK:
                yield
        except pdfium.PdfiumError as error:
            if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
                # PDFium would give this code again for the next file that has no pages.
                with PDFIUM_LOCK:
                    raw.FPDF_LoadMemDocument64(None, 0, None)
                raise FileError("file.pdf_encrypted", name=self._name) from error
            raise FileError("file.pdf_unreadable", name=self._name) from error


def _render_page(page: pdfium.PdfPage, image_infos: list[ImageInfo], name: str) -> DecodedPage:
    objects = list(page.get_objects(filter=[raw.FPDF_PAGEOBJ_IMAGE, raw.FPDF_PAGEOBJ_PATH]))
    # Both parsers list images in drawing order, but only PDFium lists inline images.
    infos_by_size: dict[tuple[int, int], deque[ImageInfo]] = defaultdict(deque)
    for info in image_infos:
        infos_by_size[info.size_px].append(info)
    images = []
    for item in objects:
        if item.type == raw.FPDF_PAGEOBJ_IMAGE:
            size_px = item.get_px_size()
            infos = infos_by_size[size_px]
            images.append(
                _position_image(item, infos.popleft() if infos else ImageInfo(size_px, size_px))
            )
    for positioned in images:
        check_image_size(*positioned.size_px, name)
        if not all(positioned.size_px):
            raise FileError("file.pdf_empty_image", name=name)
    has_vector_content = len(images) < len(objects) or raw.FPDFPage_GetAnnotCount(page) > 0
    images = [positioned for positioned in images if 1 <= positioned.area_pt < math.inf]
    size_pt = np.array(page.get_size())
    if not (np.isfinite(size_pt).all() and size_pt.min() > 0):
        raise FileError("file.pdf_invalid_page_size", name=name)

    is_drawing = has_vector_content or not images
    is_canvas = is_drawing and size_pt.max() > CANVAS_SIDE_PT
    extent_pt = _measure_used_extent(page, size_pt) if is_canvas else size_pt
    px_per_pt = _select_resolution(extent_pt, images, has_vector_content)
    factor = _compute_reduction(extent_pt * px_per_pt, is_integer=not is_canvas and bool(images))
    if factor > 1 and px_per_pt / factor < MIN_RESOLUTION_RATIO * _compute_drawing_resolution(
        extent_pt
    ):
        raise FileError(
            "file.pdf_page_too_long", name=name, length_m=extent_pt.max() * METRES_PER_PT
        )
    width, height = _round_size(size_pt * px_per_pt / factor)
    logger.debug(
        "Rendering %s: %d images, %.0f dpi, reduced by %.3g",
        name,
        len(images),
        72 * px_per_pt,
        factor,
    )
    grid_px = (height, width) if page.get_rotation() % 180 else (width, height)
    for positioned in images:
        _snap_to_pixel_grid(positioned, page.get_bbox(), grid_px, factor)
    pixels = _rasterize_page(page, (width, height), _round_size(extent_pt * px_per_pt / factor))
    return DecodedPage(collapse_grey_channels(pixels), 1 / factor)


def _round_size(size_px: np.ndarray) -> tuple[int, int]:
    return max(1, round(size_px[0])), max(1, round(size_px[1]))


def _compute_reduction(size_px: np.ndarray, *, is_integer: bool) -> float:
    """The divisor that fits `size_px` to the limits. Scans need an integer; vector art does not."""
    side_factor = float(size_px.max()) / MAX_SIDE_PX
    if is_integer:
        return max(compute_reduction_factor(*size_px), math.ceil(side_factor))
    return max(1, math.sqrt(size_px.prod() / WORKING_PIXELS), side_factor)


def _rasterize_page(
    page: pdfium.PdfPage, size_px: tuple[int, int], crop_px: tuple[int, int]
) -> np.ndarray:
    """RGB pixels of the top left `crop_px` of `page` scaled to `size_px`."""
    with closing(
        pdfium.PdfBitmap.new_native(*crop_px, raw.FPDFBitmap_BGR, rev_byteorder=True)
    ) as bitmap:
        bitmap.fill_rect((255, 255, 255, 255), 0, 0, *crop_px)
        flags = raw.FPDF_ANNOT | raw.FPDF_REVERSE_BYTE_ORDER | raw.FPDF_RENDER_LIMITEDIMAGECACHE
        raw.FPDF_RenderPageBitmap(bitmap, page, 0, 0, *size_px, 0, flags)
        if page.formenv:
            raw.FPDF_FFLDraw(page.formenv, bitmap, page, 0, 0, *size_px, 0, flags)
        # A native bitmap's buffer belongs to Python, and outlives the bitmap.
        return bitmap.to_numpy()


def _measure_used_extent(page: pdfium.PdfPage, size_pt: np.ndarray) -> np.ndarray:
    """`size_pt` less the uniform area at the right and the bottom. The origin is unchanged."""
    px_per_pt = min(math.sqrt(CANVAS_PREVIEW_PIXELS / size_pt.prod()), MAX_SIDE_PX / size_pt.max())
    size_px = _round_size(size_pt * px_per_pt)
    preview = _rasterize_page(page, size_px, size_px)
    is_used = (preview != preview[-1, -1]).any(axis=2)
    last_px = [np.flatnonzero(is_used.any(axis=axis)).max(initial=0) for axis in (0, 1)]
    extent_pt = np.add(last_px, 1) / px_per_pt + CANVAS_MARGIN_PT
    return np.minimum(size_pt, np.maximum(extent_pt, MIN_CANVAS_EXTENT_PT))


def _compute_drawing_resolution(size_pt: np.ndarray) -> float:
    """Pixels per point for vector strokes."""
    return min(DRAWING_PX_PER_PT, float(max(DRAWING_SIZE_PX / np.sort(size_pt))))


def _select_resolution(
    size_pt: np.ndarray, images: list[_PositionedImage], has_vector_content: bool
) -> float:
    """The resolution of the scan's finest layer, or a multiple of it for stylus strokes."""
    vector_px_per_pt = _compute_drawing_resolution(size_pt)
    if not images:
        return vector_px_per_pt
    largest_area_pt = max(positioned.area_pt for positioned in images)
    scan_px_per_pt = max(
        positioned.px_per_pt
        for positioned in images
        if positioned.area_pt > largest_area_pt * MIN_LAYER_AREA_RATIO
    )
    coverage = sum(positioned.area_pt for positioned in images) / size_pt.prod()
    if coverage < MIN_SCAN_COVERAGE:
        return float(np.clip(scan_px_per_pt, vector_px_per_pt, MAX_OVERSAMPLING * vector_px_per_pt))
    # Mixed raster content (MRC) stores the writing in small, fine blocks over a coarse background.
    is_coarse = scan_px_per_pt * size_pt.min() < COARSE_SCAN_SIDE_PX
    detail_px_per_pt = max(
        (item.px_per_pt for item in images if item.is_bilevel or is_coarse), default=0
    )
    scan_px_per_pt = max(scan_px_per_pt, min(detail_px_per_pt, MAX_OVERSAMPLING * vector_px_per_pt))
    return (
        scan_px_per_pt * max(1, math.floor(vector_px_per_pt / scan_px_per_pt + MULTIPLE_TOLERANCE))
        if has_vector_content
        else scan_px_per_pt
    )


def _position_image(image: pdfium.PdfImage, info: ImageInfo) -> _PositionedImage:
    container_to_page, container = np.eye(3), image.container
    while container is not None:
        container_to_page = container_to_page @ _get_matrix(container)
        container = container.container
    to_page = _get_matrix(image) @ container_to_page
    return _PositionedImage(image, info.detail_size_px, info.is_bilevel, to_page, container_to_page)


def _get_matrix(item: pdfium.PdfObject) -> np.ndarray:
    """For row vectors, as in the PDF specification."""
    return np.column_stack([np.reshape(item.get_matrix().get(), (3, 2)), (0, 0, 1)])


def _snap_to_pixel_grid(
    positioned: _PositionedImage, box_pt: tuple[float, ...], grid_px: tuple[int, int], factor: float
) -> None:
    """Align an image that has the page's resolution with the pixel grid, in memory only.

    PDFium rounds an image's edges outward, so any overshoot would resample the whole scan.
    """
    corner = np.array(box_pt[:2])
    px_per_pt = grid_px / (np.array(box_pt[2:]) - corner)
    axes = positioned.to_page[:2, :2] * px_per_pt
    sides = np.ceil(np.divide(positioned.size_px, factor))[:, None]
    directions = np.round(axes / sides)
    exact = directions * sides
    is_axis_aligned = all((np.abs(directions).sum(axis) == 1).all() for axis in (0, 1))
    if not is_axis_aligned or np.abs(axes - exact).max() > MAX_SNAP_ERROR_PX:
        return
    inset = SNAP_INSET_PX * directions
    origin = np.round((positioned.to_page[2, :2] - corner) * px_per_pt) + inset.sum(axis=0)
    to_page = positioned.to_page.copy()
    to_page[:2, :2] = (exact - 2 * inset) / px_per_pt
    to_page[2, :2] = origin / px_per_pt + corner
    to_container = to_page @ np.linalg.inv(positioned.container_to_page)
    positioned.image.set_matrix(pdfium.PdfMatrix(*to_container[:, :2].ravel()))
