"""Strips on disk, at two bits a pixel."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

STRIP_HEIGHT_PX = 48
_LEVEL_STEP = 85
_SHIFTS = np.array([0, 2, 4, 6], np.uint8)


def save_strips(path: Path, strips: Sequence[tuple[str, np.ndarray]]) -> None:
    """`strips` holds the label of the text and a (`STRIP_HEIGHT_PX`, width) uint8 image."""
    columns = np.vstack([image.T for _, image in strips])
    levels = np.rint(np.arange(256) / _LEVEL_STEP).astype(np.uint8)[columns]
    np.savez_compressed(
        path,
        columns=(levels.reshape(len(levels), -1, 4) << _SHIFTS).sum(axis=2, dtype=np.uint8),
        texts=[text for text, _ in strips],
        widths=[image.shape[1] for _, image in strips],
    )


def load_strips(path: Path) -> dict[str, list[np.ndarray]]:
    """For each text, its strips as (width, `STRIP_HEIGHT_PX`) uint8 columns."""
    strips: dict[str, list[np.ndarray]] = {}
    with np.load(path) as stored:
        columns = (stored["columns"][..., None] >> _SHIFTS & 3).reshape(-1, STRIP_HEIGHT_PX)
        parts = np.split(columns * np.uint8(_LEVEL_STEP), np.cumsum(stored["widths"])[:-1])
        for text, part in zip(stored["texts"], parts, strict=True):
            strips.setdefault(str(text), []).append(part)
    return strips
