"""Train the network that finds nuisance on a page.

    python -m training.nuisance.network [--steps N]

It needs the fonts that `training/typesetting.py` names. An interrupted run resumes from its
checkpoint.
"""

import argparse
from collections import deque
from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import nn
from torch.nn import functional

from samehand.preprocessing.nuisance_detection import (
    CELL_NETWORK_FILE,
    CELL_PX,
    FEATURE_NAMES,
    INK_LEVEL,
    PIXEL_NETWORK_FILE,
    NuisanceClass,
)
from training.checkpoints import train_model, use_mixed_precision
from training.datasets import CACHE_DIRECTORY
from training.nuisance.crops import CLASS_MASK, CROP_PX, LabelFlag, Sheets, make_crop
from training.nuisance.sheets import load_sheets

BATCH_SIZE = 8
WINDOW_PX = 128
REPLAY_CAPACITY = 1000
WARMUP_CROP_COUNT = 100
"""Making a crop costs more than training on it, so each crop is used several times."""


def _make_block(inputs: int, outputs: int, stride: int = 1, dilation: int = 1) -> nn.Sequential:
    kernel, padding = 4 if inputs == 1 else 3, dilation
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, padding, dilation, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


class _Residual(nn.Module):
    def __init__(self, width: int, dilation: int = 1) -> None:
        super().__init__()
        self.block = _make_block(width, width, dilation=dilation)

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        return features + self.block(features)


class CellNetwork(nn.Module):
    """The encoder and the first decoder stage of a small U-Net."""

    def __init__(self) -> None:
        super().__init__()
        self.encode2 = _make_block(1, 16, 2)
        self.encode4 = nn.Sequential(_make_block(16, 32, 2), _Residual(32))
        self.encode8 = nn.Sequential(_make_block(32, 48, 2), _Residual(48))
        self.encode16 = nn.Sequential(_make_block(48, 64, 2), _Residual(64), _Residual(64, 2))
        self.enlarge16 = nn.Sequential(nn.Conv2d(64, 48, 1), nn.Upsample(scale_factor=2.0))
        self.decode8 = _Residual(48)
        self.cell_head = nn.Conv2d(48, 3 + len(NuisanceClass) - 1, 1)

    def forward(self, darkness: torch.Tensor) -> tuple[torch.Tensor, ...]:
        """The logits of harmful, obscured, grainy and each class by cell; then the features."""
        half = self.encode2(darkness)
        quarter = self.encode4(half)
        eighth = self.encode8(quarter)
        eighth = self.decode8(eighth + self.enlarge16(self.encode16(eighth)))
        return self.cell_head(eighth), half, quarter, eighth


class PixelNetwork(nn.Module):
    """The rest of the decoder: the logits of writing and of nuisance, by pixel."""

    def __init__(self) -> None:
        super().__init__()
        self.enlarge8 = nn.Sequential(nn.Conv2d(48, 32, 1), nn.Upsample(scale_factor=2.0))
        self.decode4 = _Residual(32)
        self.enlarge4 = nn.ConvTranspose2d(32, 16, 2, 2)
        self.pixel_head = nn.Sequential(nn.Conv2d(16, 2 * 4, 3, padding=1), nn.PixelShuffle(2))

    def forward(
        self, half: torch.Tensor, quarter: torch.Tensor, eighth: torch.Tensor
    ) -> torch.Tensor:
        quarter = self.decode4(quarter + self.enlarge8(eighth))
        return self.pixel_head(functional.relu(half + self.enlarge4(quarter)))


def generate_batches(sheets: Sheets) -> Iterator[torch.Tensor]:
    """Batches of windows on the latest crops. Each batch adds one crop."""
    rng = np.random.default_rng(0)
    crops = deque((make_crop(rng, sheets) for _ in range(WARMUP_CROP_COUNT)), REPLAY_CAPACITY)
    while True:
        crops.append(make_crop(rng, sheets))
        top, left = rng.integers(CROP_PX - WINDOW_PX + 1, size=2)
        batch = np.stack([crops[index] for index in rng.integers(len(crops), size=BATCH_SIZE)])
        yield torch.from_numpy(batch[..., top : top + WINDOW_PX, left : left + WINDOW_PX])


def _compute_binary_loss(
    logits: torch.Tensor, target: torch.Tensor, weight: torch.Tensor
) -> torch.Tensor:
    losses = functional.binary_cross_entropy_with_logits(logits.float(), target, reduction="none")
    return (losses * weight).sum() / (weight.sum() + 1)


def compute_loss(network: nn.ModuleDict, batch: torch.Tensor) -> torch.Tensor:
    darkness, writing, labels = batch[:, :1] / INK_LEVEL, batch[:, 1:2] / 255, batch[:, 2:]
    classes = labels & CLASS_MASK
    obscured, grainy, harmless, borderline = (((labels & int(f)) > 0).float() for f in LabelFlag)
    nuisance = (classes > 0).float()
    inked = torch.maximum((darkness > 0.2).float(), writing)
    with use_mixed_precision():
        cells, *features = network["cells"](darkness.contiguous(memory_format=torch.channels_last))
        pixels = network["pixels"](*features)

    def pool(values: torch.Tensor) -> torch.Tensor:
        return functional.avg_pool2d(values, CELL_PX)

    cell_ink = pool(inked)
    cell_weight = (8 * cell_ink).clamp(0.02, 1)
    harmful = pool(inked * torch.maximum(nuisance * (1 - harmless), grainy))
    is_harmful = (harmful > 0.1 * cell_ink + 0.01).float()
    # Cells beside nuisance, or with a trace of it, may go either way.
    is_clear = functional.max_pool2d(harmful + pool(borderline), 3, 1, 1) == 0
    class_shares = pool(torch.cat([classes == each for each in list(NuisanceClass)[1:]], 1).float())
    class_loss = -(cells[:, 3:].float().log_softmax(1) * class_shares).sum()
    # Cleaning reads the writing output only near nuisance and grain.
    relevance = functional.interpolate(1 - 0.8 * is_clear, scale_factor=CELL_PX)
    pixel_weight = inked + 0.15 + 0.5 * grainy
    writing_weight = pixel_weight * relevance * (1 - 0.7 * obscured)
    return (
        1.5 * _compute_binary_loss(pixels[:, :1], writing, writing_weight)
        + _compute_binary_loss(pixels[:, 1:], nuisance, inked + 0.03)
        + _compute_binary_loss(cells[:, :1], is_harmful, cell_weight * (is_harmful + is_clear))
        + 0.6 * _compute_binary_loss(cells[:, 1:2], pool(obscured), cell_weight)
        + 0.3
        * _compute_binary_loss(cells[:, 2:3], pool(grainy), cell_weight * pool(1 - borderline))
        + 0.1 * class_loss / (class_shares.sum() + 1)
    )


def build_network() -> nn.ModuleDict:
    network = nn.ModuleDict({"cells": CellNetwork(), "pixels": PixelNetwork()})
    return network.to(memory_format=torch.channels_last)


def export_network(network: nn.ModuleDict, output_directory: Path) -> None:
    darkness = torch.zeros(1, 1, CROP_PX, 2 * CROP_PX)
    features = network.eval()["cells"](darkness)[1:]
    for name, file_name, example, inputs, outputs in (
        ("cells", CELL_NETWORK_FILE, (darkness,), ["darkness"], ["cells", *FEATURE_NAMES]),
        ("pixels", PIXEL_NETWORK_FILE, features, [*FEATURE_NAMES], ["pixels"]),
    ):
        torch.onnx.export(
            network[name],
            example,
            str(output_directory / file_name),
            input_names=inputs,
            output_names=outputs,
            dynamic_axes={key: {2: f"{key}_rows", 3: f"{key}_columns"} for key in inputs + outputs},
            dynamo=False,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--steps", type=int, default=6_300)
    args = parser.parse_args()
    torch.manual_seed(0)
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    network, batches = build_network(), generate_batches(load_sheets())
    checkpoint = CACHE_DIRECTORY / f"nuisance-network-{args.steps}.npz"
    train_model(network, lambda _: compute_loss(network, next(batches)), args.steps, checkpoint)
    export_network(network, Path(str(files("samehand") / "bundled")))


if __name__ == "__main__":
    main()
