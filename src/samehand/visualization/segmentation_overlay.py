"""Render the segmentation of a sample into words or characters."""

import cv2
import numpy as np

from samehand.diagnostics.diagnostic import Diagnostic
from samehand.imaging.binarization import convert_to_grey
from samehand.imaging.ink import Ink
from samehand.io.pages import Page
from samehand.io.source import ImageInput, Source
from samehand.segmentation.units import read_segmentations
from samehand.segmentation.words import Segmentation

USED_COLOURS = ((0, 90, 180), (0, 135, 95))
"""Adjacent segments alternate between the two."""
UNUSED_COLOURS = ((213, 80, 0), (170, 50, 140))
SHEET_WIDTH_PX = 2000
TILE_HEIGHT_PX = 200
MAX_TILE_SCALE = 4
BORDER_PX = 24
CONTRAST_DIVISOR = 3
MIN_COVERAGE = 64
BOX_PADDING_PX = 2
LABEL_OFFSET_PX = 5
FONT_SCALE = 0.55


def render_segmentations(sample: Source | ImageInput) -> tuple[np.ndarray, list[Diagnostic]]:
    """An RGB image, and per page a line that lists its numbered segments or its mismatch.

    Each segment has a box and a number: blue or green if it is used, orange or purple if not.
    """
    tiles, key, segment_count = [], [], 0
    for page, segmentation in read_segmentations(sample):
        tiles.append(_render_tile(page, segmentation, segment_count + 1))
        names = [ink.unit for ink in segmentation.units]
        names += [f"{ink.unit} (left out)" for ink in segmentation.uncertain_units]
        if segmentation.mismatch:
            key.append(
                Diagnostic("page.key_mismatch", name=page.name, mismatch=segmentation.mismatch)
            )
        else:
            segments = [f"{number} {name}" for number, name in enumerate(names, segment_count + 1)]
            key.append(Diagnostic("page.key_segments", name=page.name, segments=segments))
        segment_count += len(names)
    return _pack_tiles(tiles), key


def _render_tile(page: Page, segmentation: Segmentation, first_number: int) -> np.ndarray:
    segments = [(ink, USED_COLOURS) for ink in segmentation.units]
    segments += [(ink, UNUSED_COLOURS) for ink in segmentation.uncertain_units]
    height, width = page.pixels.shape[:2]
    scale = min(
        SHEET_WIDTH_PX / max(width, height),
        TILE_HEIGHT_PX / height if len(segments) < 2 else MAX_TILE_SCALE,
    )
    size = max(1, round(width * scale)), max(1, round(height * scale))
    grey = cv2.resize(convert_to_grey(page.pixels), size, interpolation=cv2.INTER_AREA)
    faded = 255 - cv2.absdiff(grey, np.full_like(grey, np.median(grey))) // CONTRAST_DIVISOR
    tile = cv2.cvtColor(np.pad(faded, BORDER_PX, constant_values=255), cv2.COLOR_GRAY2RGB)
    for number, (ink, colours) in enumerate(segments, first_number):
        _draw_segment(tile, ink, scale * page.scale, colours[number % 2], number)
    return tile


def _draw_segment(
    tile: np.ndarray, ink: Ink, scale: float, colour: tuple[int, ...], number: int
) -> None:
    to_tile = ink.to_page * scale + np.array([[0, 0, BORDER_PX]] * 2)
    coverage = cv2.warpAffine(ink.mask.astype(np.uint8) * 255, to_tile, tile.shape[1::-1])
    tile[coverage > MIN_COVERAGE] = colour
    left, top, width, height = cv2.boundingRect(coverage)
    padding = BOX_PADDING_PX
    box = (left - padding, top - padding, width + 2 * padding, height + 2 * padding)
    cv2.rectangle(tile, box, colour)
    origin = left, top - LABEL_OFFSET_PX
    cv2.putText(tile, str(number), origin, cv2.FONT_HERSHEY_SIMPLEX, FONT_SCALE, colour)


def _pack_tiles(tiles: list[np.ndarray]) -> np.ndarray:
    """Pack `tiles` left to right, in rows of at most `SHEET_WIDTH_PX`."""
    boxes, left, top, bottom = [], 0, 0, 1
    for tile in tiles:
        if left and left + tile.shape[1] > SHEET_WIDTH_PX:
            left, top = 0, bottom
        boxes.append((left, top, left + tile.shape[1], top + len(tile)))
        left, bottom = left + tile.shape[1], max(bottom, top + len(tile))
    sheet = np.full((bottom, max((box[2] for box in boxes), default=1), 3), 255, np.uint8)
    for tile, (left, top, right, bottom) in zip(tiles, boxes, strict=True):
        sheet[top:bottom, left:right] = tile
    return sheet
