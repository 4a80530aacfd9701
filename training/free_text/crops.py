"""Random crops of the train writers' skeletons, distorted as points and then rendered."""

from collections.abc import Sequence

import numpy as np
import torch
from torch.nn import functional

from samehand.imaging.skeleton import PEN_INTENSITY, PEN_KERNEL_PX, PEN_SIGMA_PX
from training.free_text.writers import STYLES, Writer

CROP_PX = (56, 112)
_UNSTYLED_SHARE = 0.3
"""Of the crops, beyond those whose random style is the first."""
_WINDOW_PX = (90, 56)
"""Half the width and height that a distorted crop can reach."""
_CENTRE_JITTER_PX = (20, 8)
# Standard deviations of what varies within one writer: size, aspect, shear, slope and pen weight.
_VARIATION_STDS = (0.09, 0.045, 0.045, 0.03, 0.06)
_TREMOR_STD_PX, _TREMOR_FREQUENCY_STD = 0.15, 0.25
_BROKEN_SHARE, _RULED_SHARE = 0.08, 0.125


def _draw_ruling_remnant(rng: np.random.Generator) -> np.ndarray:
    """(points, 3), as in `Writer.pages`: a solid or dashed line, mostly level."""
    positions = np.arange(-1, 1, 1 / 120) * rng.uniform(10, 60)
    angle = rng.normal(0, 0.04 if rng.random() < 0.7 else 0.6)
    is_drawn = np.sin(positions * rng.uniform(0, 1.2)) < rng.uniform(0, 3)
    points = np.outer(positions, (np.cos(angle), np.sin(angle)))
    points += rng.uniform(-0.5, 0.5, 2) * CROP_PX[::-1]
    return np.c_[points, is_drawn * (positions[1] - positions[0])]


def _distort_window(page: np.ndarray, style: int, rng: np.random.Generator) -> np.ndarray:
    """The points around a random one, centred, in `style`, and varied as one writer varies."""
    centre = page[rng.integers(len(page)), :2] + rng.uniform(-1, 1, 2) * _CENTRE_JITTER_PX
    first, last = np.searchsorted(page[:, 1], centre[1] + np.array([-1, 1]) * _WINDOW_PX[1])
    window = page[first:last][np.abs(page[first:last, 0] - centre[0]) < _WINDOW_PX[0]]
    points, lengths = window[:, :2] - centre, window[:, 2]
    waves = np.sin(points @ rng.normal(0, _TREMOR_FREQUENCY_STD, (2, 3)) + rng.uniform(0, 6.3, 3))
    points = points + waves[:, :2] * rng.normal(0, _TREMOR_STD_PX, 2)
    if rng.random() < _BROKEN_SHARE:
        lengths = lengths * (waves[:, 0] * waves[:, 2] < rng.uniform(0.55, 0.9))
    shear, stretch, mirror = STYLES[style]
    size, aspect, slant, slope, weight = rng.normal(0, _VARIATION_STDS)
    stretch = np.sqrt(stretch) * np.exp(aspect)
    linear = np.exp(size) * np.array([[stretch, -shear - slant], [slope, 1 / stretch]])
    distorted = np.c_[points @ linear.T * (mirror, 1), lengths * np.exp(size + weight)]
    if rng.random() < _RULED_SHARE:
        return np.vstack([distorted, _draw_ruling_remnant(rng)])
    return distorted


def _render_windows(windows: Sequence[np.ndarray]) -> torch.Tensor:
    """(windows, 1, *`CROP_PX`) in [0, 1], with the pen of `render_skeleton`."""
    height, width = np.add(CROP_PX, PEN_KERNEL_PX) - 1
    images = []
    for window in windows:
        points = window[:, :2] + (width / 2, height / 2)
        is_inside = ((points >= 0) & (points < (width - 1, height - 1))).all(axis=1)
        corners, (x, y) = points[is_inside].astype(int), (points[is_inside] % 1).T
        indices = (corners @ (1, width))[:, None] + (0, 1, width, width + 1)
        weights = np.c_[(1 - x) * (1 - y), x * (1 - y), (1 - x) * y, x * y] * window[is_inside, 2:]
        images.append(np.bincount(indices.ravel(), weights.ravel(), height * width))
    profile = np.exp(
        -0.5 * ((np.arange(PEN_KERNEL_PX[0]) - PEN_KERNEL_PX[0] // 2) / PEN_SIGMA_PX) ** 2
    )
    pen = torch.tensor(np.outer(profile, profile) / profile.sum() ** 2 * PEN_INTENSITY / 255)
    batch = torch.tensor(np.array(images)).view(-1, 1, height, width)
    return functional.conv2d(batch.float(), pen.float()[None, None]).clamp(max=1)


def sample_crops(
    writers: Sequence[Writer], count: int, rng: np.random.Generator
) -> tuple[torch.Tensor, torch.Tensor]:
    """Crops of a few letters, and their classes: one for each style of each writer."""
    first_classes = np.cumsum([0] + [writer.style_count for writer in writers])
    shares = np.array([writer.share for writer in writers])
    windows, labels = [], []
    for index in rng.choice(len(writers), count, p=shares / shares.sum()):
        writer = writers[index]
        weights = np.array([len(page) for page in writer.pages]) ** 0.7
        page = writer.pages[rng.choice(len(weights), p=weights / weights.sum())]
        style = int(rng.integers(writer.style_count)) if rng.random() > _UNSTYLED_SHARE else 0
        windows.append(_distort_window(page, style, rng))
        labels.append(first_classes[index] + style)
    return _render_windows(windows), torch.tensor(labels)
