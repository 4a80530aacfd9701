"""`inspect`: an image of the ink that a method uses and excludes."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

import cv2
import numpy as np
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from samehand.diagnostics.diagnostic import Diagnostic
from samehand.diagnostics.display import displayable
from samehand.diagnostics.terms import API_TERMS, Terms
from samehand.errors import Refusal
from samehand.evaluation.samples import build_sample, check_sample
from samehand.io.output import IMAGE_SOFTWARE_TAG, PathName, check_output_path, write_file
from samehand.io.pages import count_pages, expand_source, read_pages
from samehand.io.selection import SampleInput, apply_default_text, coerce_single_source
from samehand.io.source import Source
from samehand.methods.protocol import Method
from samehand.methods.registry import DEFAULT_METHOD, get_method
from samehand.population.cache import load_bundled_population
from samehand.preprocessing.cleaning import format_page_title
from samehand.runtime.progress import track_progress
from samehand.segmentation.units import read_units
from samehand.visualization.page_view import PageView, get_legend_colours, render_page_view
from samehand.visualization.segmentation_overlay import render_segmentations
from samehand.workflows.result import format_refusal

MAX_PAGES = 24
_MAX_SIDE_PX = 2000
_MAX_FULL_SIZE_PAGES = 4
"""With more pages, each is drawn at half of `_MAX_SIDE_PX`."""
_PNG_COMPRESS_LEVEL = 3
_TILE_MARGIN_PX = 4
_GRID_BACKGROUND = 200
_LEGEND_ENTRY_PX = (330, 34)
_LEGEND_MARGIN_PX = 12
_SWATCH_PX = 20
_LABEL_OFFSET_PX = (28, 16)
_LABEL_FONT_SCALE = 0.55


@displayable()
@dataclass(frozen=True, eq=False)
class Inspection:
    """The RGB image, its description line by line, and the sample's refusal, if any."""

    picture: np.ndarray
    findings: tuple[str, ...]
    refusal: Diagnostic | None = None

    def lines(self, terms: Terms = API_TERMS) -> list[str]:
        lines = [
            finding.reword(terms) if isinstance(finding, Diagnostic) else finding
            for finding in self.findings
        ]
        return [*lines, format_refusal(self.refusal, terms)] if self.refusal else lines

    def png(self) -> bytes:
        stream, metadata = io.BytesIO(), PngInfo()
        metadata.add_text("Software", IMAGE_SOFTWARE_TAG)
        Image.fromarray(self.picture).save(
            stream, "PNG", compress_level=_PNG_COMPRESS_LEVEL, pnginfo=metadata
        )
        return stream.getvalue()


def inspect(
    sample: SampleInput,
    output: PathName | None = None,
    *,
    method: str | Method = DEFAULT_METHOD,
    text: str | None = None,
) -> Inspection:
    """Draw the sample, refused or not, and save it as the PNG file `output`.

    With `text`, or with a method that compares units, the image shows the segmentation.
    """
    resolved_method = get_method(method)
    source = apply_default_text(
        coerce_single_source(
            sample, "image", resolved_method.capabilities.needs_text and text is None
        ),
        text,
    )
    if output is not None:
        check_output_path(output, [source], kind="picture")
    shows_segmentation = resolved_method.capabilities.needs_text or (
        source.text is not None and not resolved_method.capabilities.compares_units
    )
    inspection = (
        _inspect_segmentation(source)
        if shows_segmentation
        else _inspect_pages(source, resolved_method)
    )
    if output is not None:
        write_file(output, inspection.png(), [source])
    return inspection


def _inspect_pages(source: Source, method: Method) -> Inspection:
    page_count = count_pages(source)
    pages = ((file, page) for file in expand_source(source) for page in read_pages(file))
    max_side_px = _MAX_SIDE_PX // (1 if page_count <= _MAX_FULL_SIZE_PAGES else 2)
    views, findings = [], []
    for file, page in track_progress(
        islice(pages, MAX_PAGES), "Drawing pages", min(page_count, MAX_PAGES)
    ):
        views.append(view := render_page_view(file, page, method, max_side_px))
        height, width = (round(length / page.scale) for length in page.pixels.shape[:2])
        status = "nothing is used" if view.reason else "handwriting found"
        findings.append(f"{format_page_title(page)}, {width} by {height} pixels: {status}.")
        findings += [
            Diagnostic("case.page_detail", detail=detail)
            for detail in (view.reason, *view.notes)
            if detail
        ]
    refusal = None
    if page_count > MAX_PAGES:
        findings.append(
            Diagnostic("case.pages_omitted", max_page_count=MAX_PAGES, page_count=page_count)
        )
    else:
        refusal = _find_refusal(views, source, method)
    if len(views) == 1:
        findings = [line for line in findings if line.strip() != refusal]
    image = _append_legend(
        _arrange_tiles([view.image for view in views]), get_legend_colours(method)
    )
    return Inspection(image, tuple(findings), refusal)


def _find_refusal(views: Sequence[PageView], source: Source, method: Method) -> Diagnostic | None:
    """The refusal that the sample checks of a case give for the inks of `views`, if any."""
    inks = [ink for view in views for ink in view.inks]
    if not inks:
        return views[0].reason
    population = load_bundled_population(method.name)
    sample = build_sample(inks, method, source, with_copy_fingerprints=False)
    return check_sample(sample, method, population).refusal if population else None


def _inspect_segmentation(source: Source) -> Inspection:
    image, findings = render_segmentations(source)
    try:
        read_units(source)
    except Refusal:
        return Inspection(image, tuple(findings), Diagnostic("case.segmentation_mismatch"))
    return Inspection(image, tuple(findings))


def _arrange_tiles(tiles: Sequence[np.ndarray]) -> np.ndarray:
    """Arrange `tiles` in row-major order on an approximately square grid."""
    if len(tiles) == 1:
        return tiles[0]
    height, width = (
        max(tile.shape[axis] for tile in tiles) + 2 * _TILE_MARGIN_PX for axis in (0, 1)
    )
    column_count = min(int(np.ceil(np.sqrt(len(tiles) * height / width))), len(tiles))
    canvas = np.full(
        (-(-len(tiles) // column_count) * height, column_count * width, 3),
        _GRID_BACKGROUND,
        np.uint8,
    )
    for index, tile in enumerate(tiles):
        top, left = (
            index // column_count * height + _TILE_MARGIN_PX,
            index % column_count * width + _TILE_MARGIN_PX,
        )
        canvas[top : top + tile.shape[0], left : left + tile.shape[1]] = tile
    return canvas


def _append_legend(image: np.ndarray, legend: Sequence[tuple[str, tuple[int, ...]]]) -> np.ndarray:
    """Append `legend` below `image`, which preserves the image's coordinates."""
    entry_width, entry_height = _LEGEND_ENTRY_PX
    width = max(image.shape[1], entry_width)
    column_count = width // entry_width
    legend_height = -(-len(legend) // column_count) * entry_height + _LEGEND_MARGIN_PX
    margins = (0, legend_height), (0, width - image.shape[1]), (0, 0)
    canvas = np.pad(image, margins, constant_values=255)
    for index, (label, colour) in enumerate(legend):
        left = index % column_count * entry_width + _LEGEND_MARGIN_PX
        top = len(image) + index // column_count * entry_height + _LEGEND_MARGIN_PX
        canvas[top : top + _SWATCH_PX, left : left + _SWATCH_PX] = colour
        origin = left + _LABEL_OFFSET_PX[0], top + _LABEL_OFFSET_PX[1]
        cv2.putText(
            canvas,
            label,
            origin,
            cv2.FONT_HERSHEY_SIMPLEX,
            _LABEL_FONT_SCALE,
            (0, 0, 0),
            1,
            cv2.LINE_AA,
        )
    return canvas
