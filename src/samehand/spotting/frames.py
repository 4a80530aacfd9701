"""A page as one sequence of frames: narrow columns of writing, line after line.

The network's descriptor of a frame depends on the letters there, and little on their writer.
"""

from dataclasses import dataclass, fields

import cv2
import numpy as np
from scipy.spatial import KDTree

from samehand.imaging.ink import Ink
from samehand.imaging.skeleton import STANDARD_SIZE_PX
from samehand.io.source import Region
from samehand.runtime.onnx_session import load_onnx_session
from samehand.segmentation.lines import get_crop_offset, segment_lines
from samehand.spotting.straightening import straighten_line

NETWORK_FILE = "spotting.onnx"
FRAME_PX = 4
"""Frame i of a straightened line has its pixel columns 4i to 4i + 3."""
LINE_HEIGHT_PX = 40
CORE_RADIUS_PX = 6
"""Ink farther from the centre line belongs to the frame where its stroke enters this band."""
BOX_MARGIN_LETTERS = 0.15
NEIGHBOURHOOD_FRAMES = 8
"""A stroke's shares are counted within this distance of a span."""
COMPLETION_SHARE = 0.7
"""A box takes in the whole of a stroke of which the span has this share."""
FRAGMENT_SHARE = 0.12
"""A box omits part of a stroke if it is less than this share of both the stroke and the span."""
# Limits upscaling: dust and dashes have a very small estimated letter size.
_MIN_SIZE_PX = 5.0
_STROKE_SEPARATION_PX = 1e6


@dataclass(frozen=True)
class Span:
    """The frames from `start` up to, but excluding, `stop`."""

    start: int
    stop: int

    def __len__(self) -> int:
        return self.stop - self.start

    def count_overlap(self, other: Span) -> int:
        return max(0, min(self.stop, other.stop) - max(self.start, other.start))


@dataclass(frozen=True, eq=False)
class PageFrames:
    """A frame is about a third of a letter wide.

    Attributes:
        descriptors: (frames, size), of unit length.
        line_numbers: (frames,) ascending.
        core_profile: (frames * `FRAME_PX`,) the stroke length in the core of each pixel column.
        points: (n, 2) the skeleton, as (x, y) in pixels of the displayed page.
        point_frames, point_strokes: (n,) each point's frame, ascending, and connected component.
        axes: (2, 2) from the upright writing's (x, y), in letter sizes, to the page's pixels.
    """

    descriptors: np.ndarray
    line_numbers: np.ndarray
    core_profile: np.ndarray
    points: np.ndarray
    point_frames: np.ndarray
    point_strokes: np.ndarray
    axes: np.ndarray

    @property
    def size_px(self) -> float:
        """The letter size on the page, about the x-height."""
        return float(np.sqrt(abs(np.linalg.det(self.axes))))

    @property
    def size_bytes(self) -> int:
        return sum(getattr(self, field.name).nbytes for field in fields(self))

    def find_span(self, region: Region) -> Span | None:
        """The frames whose ink is mostly in `region`, on the line that has most of that ink."""
        corners = (region.left, region.top), (region.right, region.bottom)
        is_inside = ((self.points >= corners[0]) & (self.points < corners[1])).all(axis=1)
        if not is_inside.any():
            return None
        inside, total = (
            np.bincount(self.point_frames, weights, len(self.descriptors))
            for weights in (is_inside, None)
        )
        line_number = np.bincount(self.line_numbers, inside).argmax()
        shares = inside / np.maximum(total, 1) * (self.line_numbers == line_number)
        frames = np.flatnonzero(shares >= shares.max() / 2)
        return Span(int(frames[0]), int(frames[-1]) + 1)

    def select_points(self, span: Span) -> np.ndarray:
        """The ink of `span`, with whole strokes where it has nearly all or little of one."""
        limits = span.start - NEIGHBOURHOOD_FRAMES, span.stop + NEIGHBOURHOOD_FRAMES
        nearby = slice(*np.searchsorted(self.point_frames, np.array(limits, np.int32)))
        frames, strokes = self.point_frames[nearby], self.point_strokes[nearby]
        is_inside = (frames >= span.start) & (frames < span.stop)
        if not is_inside.any():
            return self.points[:0]
        total = np.bincount(strokes)
        inside = np.bincount(strokes[is_inside], minlength=len(total))
        is_fragment = inside < FRAGMENT_SHARE * np.minimum(total, inside.sum())
        is_fragment[inside.argmax()] = False
        is_complete = inside >= COMPLETION_SHARE * total
        return self.points[nearby][is_inside & ~is_fragment[strokes] | is_complete[strokes]]

    def compute_region(self, span: Span) -> Region | None:
        """The bounding box of the ink of `span`, if it has any."""
        if not len(points := self.select_points(span)):
            return None
        margin_px = BOX_MARGIN_LETTERS * self.size_px
        left, top = np.maximum(points.min(axis=0) - margin_px, 0).astype(int).tolist()
        right, bottom = (points.max(axis=0) + margin_px + 1).astype(int).tolist()
        return Region(left, top, right, bottom)


def compute_frames(ink: Ink) -> PageFrames:
    """`ink` must not be empty."""
    skeleton = ink.skeleton
    size_px = max(skeleton.size_px, _MIN_SIZE_PX)
    scale = STANDARD_SIZE_PX / size_px
    points = skeleton.points + skeleton.corner
    point_lines, point_strokes = label_points(ink)
    columns, is_core = np.zeros(len(points), int), np.zeros(len(points), bool)
    lines, frame_count = [], 0
    for line_number in np.unique(point_lines):
        indices = np.flatnonzero(point_lines == line_number)
        image, line_columns, offsets_px = straighten_line(
            points[indices], skeleton.lengths_px[indices], scale, LINE_HEIGHT_PX
        )
        columns[indices] = frame_count * FRAME_PX + line_columns
        is_core[indices] = abs(offsets_px) < CORE_RADIUS_PX
        lines.append(np.pad(image, ((0, 0), (0, FRAME_PX + -image.shape[1] % FRAME_PX))))
        frame_count += lines[-1].shape[1] // FRAME_PX
    profile = np.bincount(columns, skeleton.lengths_px * scale * is_core, frame_count * FRAME_PX)
    point_frames = columns[_find_anchors(points, point_strokes, is_core)] // FRAME_PX
    order = np.argsort(point_frames, kind="stable")
    return PageFrames(
        np.concatenate([_describe_line(line) for line in lines]),
        np.repeat(
            np.arange(len(lines), dtype=np.int32), [line.shape[1] // FRAME_PX for line in lines]
        ),
        profile.astype(np.float32),
        (points[order] @ ink.to_page[:, :2].T + ink.to_page[:, 2]).astype(np.float32),
        point_frames[order].astype(np.int32),
        point_strokes[order],
        ink.to_page[:, :2] * size_px,
    )


def label_points(ink: Ink) -> tuple[np.ndarray, np.ndarray]:
    """For each point of the skeleton, its line, and its connected component within that line."""
    x, y = (ink.skeleton.points + ink.skeleton.corner).astype(int).T
    point_lines, point_strokes = np.zeros((2, len(x)), np.int32)
    stroke_count = 0
    for line_number, line in enumerate(segment_lines(ink)):
        left, top = get_crop_offset(line, ink)
        height, width = line.mask.shape
        count, labels = cv2.connectedComponents(line.mask.view(np.uint8))
        indices = np.flatnonzero((y >= top) & (y < top + height) & (x >= left) & (x < left + width))
        strokes = labels[y[indices] - top, x[indices] - left]
        point_lines[indices[strokes > 0]] = line_number
        point_strokes[indices[strokes > 0]] = strokes[strokes > 0] + stroke_count
        stroke_count += count
    return point_lines, point_strokes


def _describe_line(image: np.ndarray) -> np.ndarray:
    """The descriptor of each frame of a straightened line."""
    pixels = image[None, None] / np.float32(255)
    return load_onnx_session(NETWORK_FILE).run(None, {"lines": pixels})[0][0]


def _find_anchors(points: np.ndarray, strokes: np.ndarray, is_core: np.ndarray) -> np.ndarray:
    """For each point, the nearest core point of its stroke; itself if the stroke has none."""
    anchors = np.arange(len(points))
    is_attached = ~is_core & np.isin(strokes, strokes[is_core])
    if is_attached.any():
        separated = np.column_stack([points, strokes * _STROKE_SEPARATION_PX])
        tree = KDTree(separated[is_core], balanced_tree=False, compact_nodes=False)
        anchors[is_attached] = anchors[is_core][tree.query(separated[is_attached])[1]]
    return anchors
