"""Pairs of lines that show the same pieces of text, by other writers and in another order.

Shuffling short pieces makes new words, so the network cannot memorize the few fixed texts, and a
letter's descriptor depends little on its neighbours.
"""

from collections.abc import Mapping, Sequence

import torch
from torch.nn import functional

from training.spotting.alignment import Alignment
from training.spotting.network import FRAME_PX, INPUT_HEIGHT_PX
from training.spotting.strip_file import STRIP_HEIGHT_PX

LINE_WIDTH_PX = 256
PIECE_COUNT = 5
PIECE_FRAMES = (4, 30)
"""The range of a piece's length in the template; log-uniform."""
LINES_PER_TEXT = 2
MAX_GAP_PX = 16
MAX_STEP_PX = 13
"""A longer step of an alignment skips writing that the template lacks."""
TEXT_STRIDE_PX = 20_000
"""Separates the positions of different texts."""
NO_POSITION = -1e4


class PairSampler:
    """Holds all strips and alignments in flat tensors, so that a batch is a few gathers."""

    def __init__(
        self,
        strips: Mapping[str, Sequence[torch.Tensor]],
        alignments: Mapping[str, Alignment],
        text_weights: Mapping[str, float],
    ) -> None:
        self.columns = torch.cat([strip for text in strips for strip in strips[text]])
        positions, starts, texts, column_count, start_count = [], [], [], 0, 0
        for number, (text, text_strips) in enumerate(strips.items()):
            alignment = alignments[text]
            texts.append((start_count, *alignment.columns.shape))
            start_count += alignment.columns.numel()
            for strip, columns, is_reliable in zip(
                text_strips, alignment.columns, alignment.is_reliable, strict=True
            ):
                inverse = _invert_alignment(columns, is_reliable, len(strip))
                positions.append(inverse + (inverse >= 0) * number * TEXT_STRIDE_PX)
                starts.append(columns.long() + column_count)
                column_count += len(strip)
        self.positions, self.starts = torch.cat(positions), torch.cat(starts)
        self.texts = torch.tensor(texts)
        self.weights = torch.tensor([text_weights[text] for text in strips])

    def _sample_lines(self, text_count: int) -> tuple[torch.Tensor, torch.Tensor]:
        """Lines (n, width, height), and each column's position in the texts."""
        texts = self.texts[torch.multinomial(self.weights, text_count, replacement=True)]
        first_start, strip_count, frame_count = texts.T[..., None, None]
        shape = (text_count, LINES_PER_TEXT, PIECE_COUNT)
        shortest, longest = PIECE_FRAMES
        lengths = (shortest * (longest / shortest) ** torch.rand(*shape)).long()
        frames = (torch.rand(*shape) * (frame_count - lengths - 1)).long()
        copies = (torch.rand(2, *shape) * strip_count).long()
        indexes = first_start + copies.minimum(strip_count - 1) * frame_count + frames
        order = torch.rand(2, *shape).argsort(dim=-1)
        starts = self.starts[indexes].gather(-1, order)
        widths = (self.starts[indexes + lengths].gather(-1, order) - starts).clamp(0, 160)
        gaps = ((2 * torch.rand(2, *shape) - 1).relu() * MAX_GAP_PX).long()
        ends = (widths + gaps).cumsum(dim=-1)
        x = torch.arange(LINE_WIDTH_PX).expand(2, *shape[:2], -1).contiguous()
        pieces = torch.searchsorted(ends, x, right=True).clamp(max=PIECE_COUNT - 1)
        offsets = x - (ends - widths - gaps).gather(-1, pieces)
        is_inside = offsets < widths.gather(-1, pieces)
        columns = (starts.gather(-1, pieces) + offsets) * is_inside
        lines = self.columns[columns] * is_inside[..., None] / 255
        positions = torch.where(is_inside, self.positions[columns], NO_POSITION)
        return lines.flatten(0, 2), positions.flatten(0, 2)

    def _sample_grid(self, count: int) -> torch.Tensor:
        """(count, 2, height, width) source (x, y) from the centre: affine, with elastic noise."""
        shape = (INPUT_HEIGHT_PX // 4, LINE_WIDTH_PX // 4)
        size, aspect, slant = torch.randn(3, count, 1, 1)
        y = (torch.arange(shape[0])[:, None] + 0.5) * 4 - INPUT_HEIGHT_PX / 2
        x = (torch.arange(shape[1]) + 0.5) * 4 - LINE_WIDTH_PX / 2
        scale, stretch = (0.1 * size).exp(), (0.07 * aspect).exp()
        source_x, source_y = (x + 0.15 * slant * y) * scale * stretch, y * scale / stretch
        grid = torch.stack(torch.broadcast_tensors(source_x, source_y), dim=1)
        for knot_shape, sigma_px in (((5, 32), 0.5), ((2, 12), 1.0), ((1, 5), 1.5)):
            knots = torch.randn(count, 2, *knot_shape) * sigma_px
            grid = grid + functional.interpolate(knots, shape, mode="bilinear")
        return functional.interpolate(grid, scale_factor=4, mode="bilinear")

    def sample_batch(self, text_count: int) -> tuple[torch.Tensor, torch.Tensor]:
        """Network inputs, and each frame's position. The two halves of the batch are paired."""
        lines, positions = self._sample_lines(text_count)
        grid = self._sample_grid(len(lines))
        # `lines` is transposed, so the grid's axes are swapped.
        half_size = grid.new_tensor((STRIP_HEIGHT_PX, LINE_WIDTH_PX)) / 2
        unit_grid = grid.flip(1).permute(0, 2, 3, 1) / half_size
        images = functional.grid_sample(lines[:, None], unit_grid, align_corners=False)
        gains = (0.05 + 0.1 * torch.randn(len(lines), 1, 1, 1)).exp()
        columns = (grid[:, 0, INPUT_HEIGHT_PX // 2, ::FRAME_PX] + LINE_WIDTH_PX / 2).long()
        inside = columns.clamp(0, LINE_WIDTH_PX - 1)
        positions = torch.where(columns == inside, positions.gather(1, inside), NO_POSITION)
        return (images * gains).clamp(max=1), positions


def _invert_alignment(columns: torch.Tensor, is_reliable: torch.Tensor, width: int) -> torch.Tensor:
    """The position in the template of each pixel column of a strip."""
    x = torch.arange(width, dtype=columns.dtype)
    after = torch.searchsorted(columns.contiguous(), x).clamp(1, len(columns) - 1)
    step = columns[after] - columns[after - 1]
    fraction = (x - columns[after - 1]) / step.clamp(min=1e-3)
    is_valid = is_reliable[after] & (step < MAX_STEP_PX) & (fraction >= 0) & (fraction <= 1)
    return torch.where(is_valid, (after - 1 + fraction) * FRAME_PX, NO_POSITION)
