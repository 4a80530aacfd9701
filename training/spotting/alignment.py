"""Align all strips of one text to their mean, by dynamic time warping."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from torch.nn import functional

from training.spotting.network import FRAME_PX, INPUT_HEIGHT_PX, SpottingNetwork
from training.spotting.strip_file import STRIP_HEIGHT_PX

STEP_PENALTIES = (0.15, 0.0, 0.12, 0.35)
"""For advancing 0 to 3 frames in the strip while the template advances one."""
JUMP_PENALTY = 2.5
BAND_FRAMES = 64
"""How far a path may leave the diagonal, once all strips have one width."""
BLOCK_FRAMES = 32
ITERATION_COUNT = 2
CONFIDENCE_WINDOW_FRAMES = 25
MIN_CONFIDENCE_RATIO = 0.7
"""Of the local similarity to the template, over its median in all strips."""

ColumnEncoder = Callable[[torch.Tensor], torch.Tensor]
"""From a (1, 1, height, width) image to (width / `FRAME_PX`, size) descriptors."""


@dataclass(frozen=True)
class Alignment:
    """Attributes:
    columns: (strips, template frames) the strip's pixel column at each frame of the template.
    is_reliable: the same shape; false where the strip omits or garbles the text.
    """

    columns: torch.Tensor
    is_reliable: torch.Tensor


def encode_gradients(image: torch.Tensor) -> torch.Tensor:
    """Histograms of gradient orientation, which give the alignment before any training."""
    dy, dx = torch.gradient(functional.avg_pool2d(image, 3, 2, 1), dim=(2, 3))
    energy = torch.cat([dx, dy, 0.7 * (dx + dy), 0.7 * (dx - dy)], dim=1).square()
    energy = (energy - 0.8 * energy.mean(dim=1, keepdim=True)).relu()
    pooled = functional.avg_pool2d(energy[:, :, 2:-2], (5, 3), (3, 2), (0, 1)).sqrt()
    context = functional.unfold(pooled, (pooled.shape[2], 3), padding=(0, 1))[0].T
    return context - context.mean(dim=0)


def make_network_encoder(network: SpottingNetwork) -> ColumnEncoder:
    margin_px = (STRIP_HEIGHT_PX - INPUT_HEIGHT_PX) // 2
    return lambda image: network(image[:, :, margin_px:-margin_px])[0]


def _find_paths(template: torch.Tensor, sequences: torch.Tensor) -> torch.Tensor:
    """(strips, frames) ascending indexes into `sequences`, which have the template's length."""
    count, length, _ = sequences.shape
    padded = functional.pad(sequences, (0, 0, BAND_FRAMES, BAND_FRAMES))
    width, max_step = 2 * BAND_FRAMES + 1, len(STEP_PENALTIES) - 1
    penalties = sequences.new_tensor(STEP_PENALTIES[::-1])
    offsets = torch.arange(width)
    totals, predecessors = sequences.new_zeros(count, width), []
    for first in range(0, length, BLOCK_FRAMES):
        block = template[first : first + BLOCK_FRAMES]
        similarities = padded[:, first : first + len(block) + width - 1] @ block.T
        for row in range(len(block)):
            # The band advances with the template, so a step of 1 keeps the offset.
            windows = functional.pad(totals, (max_step - 1, 1), value=-1e9).unfold(
                1, max_step + 1, 1
            )
            stepped, steps = (windows - penalties).max(dim=2)
            jumped, origins = (totals - JUMP_PENALTY).cummax(dim=1)
            origins = torch.where(jumped > stepped, origins, offsets + steps - (max_step - 1))
            predecessors.append(origins.short())
            totals = torch.maximum(stepped, jumped) + similarities[:, row : row + width, row]
    path = [totals.argmax(dim=1, keepdim=True)]
    for origins in predecessors[:0:-1]:
        path.append(origins.gather(1, path[-1]).long())
    diagonal = torch.arange(length) - BAND_FRAMES
    return (torch.cat(path[::-1], dim=1) + diagonal).clamp(0, length - 1)


def _smooth_rows(values: torch.Tensor, window: int) -> torch.Tensor:
    padded = functional.pad(values[:, None], (window // 2,) * 2, mode="replicate")
    return functional.avg_pool1d(padded, window, 1)[:, 0]


@torch.no_grad()
def align_strips(strips: Sequence[torch.Tensor], encode_columns: ColumnEncoder) -> Alignment:
    """`strips` are (width, height) uint8. The template starts as the one of median width."""
    widths = torch.tensor([len(strip) for strip in strips])
    median_width, median_index = widths.median(dim=0)
    shape = (STRIP_HEIGHT_PX, int(median_width) // 8 * 8)
    images = (functional.interpolate(s.T[None, None] / 255, shape, mode="bilinear") for s in strips)
    sequences = functional.normalize(torch.stack(list(map(encode_columns, images))), dim=2)
    template = sequences[median_index]
    rows = torch.arange(len(strips))[:, None]
    for _ in range(ITERATION_COUNT):
        paths = _find_paths(template, sequences)
        aligned = sequences[rows, paths]
        template = functional.normalize(aligned.mean(dim=0), dim=1)
    confidence = _smooth_rows((aligned * template).sum(dim=2), CONFIDENCE_WINDOW_FRAMES)
    columns = _smooth_rows(paths.float(), 3) * FRAME_PX * widths[:, None] / shape[1]
    return Alignment(columns, confidence > MIN_CONFIDENCE_RATIO * confidence.median())
