"""The letter network, and its training on lines composed from labelled word images."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from samehand.segmentation.strips import FRAME_WIDTH_PX, STRIP_HEIGHT_PX
from training.alignment.labels import Word
from training.checkpoints import LEARNING_RATES, MUON_WEIGHT_DECAY, Muon

LINE_SHAPE = (STRIP_HEIGHT_PX, 320)
MIN_INK_LEVEL = 40
TIGHT_LINE_FRACTION = 0.3
MAX_OVERLAP_PX = 3
BOUNDARY_TOLERANCE_PX = 3
BOUNDARY_LOSS_WEIGHT = 3
WARMUP_FRACTION = 0.03


def _build_layer(inputs: int, outputs: int, kernel, stride, padding) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, padding, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU())


class LetterNetwork(nn.Module):
    """Strips in; per frame, the logits of the CTC blank, the letters, and a word boundary.

    The receptive field is about three letters, too narrow to memorize the training texts.
    """

    def __init__(self, class_count: int) -> None:
        super().__init__()
        self.trunk = nn.Sequential(
            _build_layer(1, 24, 5, 2, 2),
            _build_layer(24, 48, (3, 4), 2, 1),
            _build_layer(48, 64, 3, (2, 1), 1),
            _build_layer(64, 128, (4, 3), 1, (0, 1)),
        )
        self.blocks = nn.ModuleList(_build_layer(128, 128, (1, 3), 1, (0, 1)) for _ in range(2))
        self.head = nn.Linear(128, class_count + 1)

    def forward(self, strips: torch.Tensor) -> torch.Tensor:
        features = self.trunk(strips.float() / 128)
        for block in self.blocks:
            features = features + block(features)
        return self.head(features[:, :, 0].transpose(1, 2))


def _find_ink_range(image: np.ndarray) -> tuple[int, int]:
    columns = np.flatnonzero(image.max(axis=0) > MIN_INK_LEVEL)
    return (int(columns[0]), int(columns[-1]) + 1) if len(columns) else (0, image.shape[1])


def _compose_line(words: Sequence[tuple], rng: np.random.Generator) -> tuple:
    """Random words of one page in a row: the image, boundary targets and each word's frames."""
    image = np.zeros(LINE_SHAPE, np.uint8)
    boundaries = np.ones(LINE_SHAPE[1] // FRAME_WIDTH_PX, np.float32)
    gap_scale = rng.uniform(0, 0.7) if rng.random() < TIGHT_LINE_FRACTION else 1
    segments, end, margin_px = [], 0, 0
    for index in rng.integers(len(words), size=16):
        word, labels, (left, right) = words[index]
        gap_px = int(min(margin_px + left, 24) * gap_scale - (1 - gap_scale) * MAX_OVERLAP_PX)
        start = max(0, end + gap_px)
        if start + right - left > LINE_SHAPE[1]:
            continue
        cut = round((end + (start - end) * rng.random()) / FRAME_WIDTH_PX)
        if segments:
            segments[-1][1] = max(cut, segments[-1][0] + 1)
        end, margin_px = start + right - left, word.shape[1] - right
        np.maximum(image[:, start:end], word[:, left:right], out=image[:, start:end])
        segments.append([min(cut, len(boundaries) - 1), len(boundaries), labels])
        first = int((start + BOUNDARY_TOLERANCE_PX) / FRAME_WIDTH_PX + 0.5)
        last = int((end - BOUNDARY_TOLERANCE_PX) / FRAME_WIDTH_PX + 0.5)
        boundaries[first : max(last, first + 1)] = 0
    return image, boundaries, segments


def _generate_batches(
    groups: Sequence[Sequence[Sequence[Word]]], steps: int, line_count: int
) -> Iterator[list[torch.Tensor]]:
    """Seeded batches. Each group of pages has an equal share of the lines."""
    measured = [
        [[(*word, _find_ink_range(word[0])) for word in page] for page in pages if page]
        for pages in groups
    ]
    for step in range(steps):
        rng = np.random.default_rng(step)
        sources = (measured[index % len(measured)] for index in range(line_count))
        lines = [_compose_line(pages[rng.integers(len(pages))], rng) for pages in sources]
        images, boundaries, segments = zip(*lines, strict=True)
        words = [(index, *segment) for index, line in enumerate(segments) for segment in line]
        ranges = np.array([(*word[:3], len(word[3])) for word in words])
        labels = np.array([label for word in words for label in word[3]])
        arrays = np.stack(images)[:, None], np.stack(boundaries), ranges, labels
        yield [*map(torch.from_numpy, arrays)]


def _warp_randomly(images: torch.Tensor) -> torch.Tensor:
    """Vary height, slant, centre line, letter shapes and contrast."""
    count, _, height, width = images.shape

    def sample_field(channels: int, rows: int, step_px: int, sigma: float) -> torch.Tensor:
        knots = torch.randn(count, channels, rows, width // step_px + 1)
        return functional.interpolate(sigma * knots, (height, width), mode="bilinear")

    y = torch.arange(height)[:, None] - (height - 1) / 2
    x = torch.arange(width) - (width - 1) / 2
    slant, log_scale, shift, log_gain = sample_field(4, 1, 64, 1).unbind(1)
    tremor_x, tremor_y = sample_field(2, 4, 8, 0.8).unbind(1)
    x = x + 0.17 * slant * y + tremor_x
    y = y * (0.17 * log_scale).exp() + 1.3 * shift + tremor_y
    grid = torch.stack([2 * x / width, 2 * y / height], dim=-1)
    warped = functional.grid_sample(images.float(), grid, align_corners=False)
    return warped * (0.1 + 0.15 * log_gain[:, None]).exp()


def _compute_loss(model: nn.Module, batch: Sequence[torch.Tensor]) -> torch.Tensor:
    """CTC within each word's own frames, which keeps letters from drifting over a boundary."""
    images, boundaries, ranges, labels = batch
    logits = model(_warp_randomly(images).contiguous(memory_format=torch.channels_last))
    lines, starts, ends, label_counts = ranges.T
    frame_counts = ends - starts
    frames = starts + torch.arange(int(frame_counts.max()))[:, None]
    words = logits[..., :-1].log_softmax(-1)[lines, frames.clamp(max=logits.shape[1] - 1)]
    letter_loss = functional.ctc_loss(
        words, labels, frame_counts, label_counts, reduction="sum", zero_infinity=True
    )
    boundary_loss = functional.binary_cross_entropy_with_logits(logits[..., -1], boundaries)
    return letter_loss / len(labels) + BOUNDARY_LOSS_WEIGHT * boundary_loss


def fit_network(
    model: LetterNetwork,
    groups: Sequence[Sequence[Sequence[Word]]],
    steps: int,
    line_count: int,
) -> None:
    """Train on `groups` of pages of words, for `steps` batches."""
    model.to(memory_format=torch.channels_last).train()
    kernels = [weight for weight in model.parameters() if weight.ndim == 4][1:]
    others = [weight for weight in model.parameters() if all(weight is not k for k in kernels)]
    optimisers = [Muon(kernels, 0, MUON_WEIGHT_DECAY), torch.optim.AdamW(others)]
    losses = []
    for step, batch in enumerate(_generate_batches(groups, steps - 1, line_count), 1):
        progress = step / steps
        for optimiser, rate in zip(optimisers, LEARNING_RATES, strict=True):
            optimiser.param_groups[0]["lr"] = rate * min(progress / WARMUP_FRACTION, 1 - progress)
            optimiser.zero_grad()
        loss = _compute_loss(model, batch)
        loss.backward()
        for optimiser in optimisers:
            optimiser.step()
        losses.append(loss.item())
        if step % max(1, steps // 20) == 0:
            print(f"letters: step {step} of {steps}, loss {np.mean(losses):.3f}", flush=True)
            losses = []
    model.to(memory_format=torch.contiguous_format).eval()


def export_network(model: LetterNetwork, path: Path) -> None:
    torch.onnx.export(
        model.eval(),
        (torch.zeros(1, 1, *LINE_SHAPE, dtype=torch.uint8),),
        str(path),
        input_names=["strip"],
        output_names=["logits"],
        dynamic_axes={"strip": {3: "width"}, "logits": {1: "frames"}},
        dynamo=False,
    )
