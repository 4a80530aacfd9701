"""Train the two networks of page preprocessing.

    python -m training.page_network kinds   # handwriting, print or clutter, and coarse orientation
    python -m training.page_network up      # whether a line is upside down or mirrored

With `--leave-out Hebrew Greek Chinese --steps 3000` a network is saved under `runs/` instead, to
measure accuracy on unseen scripts.
"""

import argparse
from collections import defaultdict
from collections.abc import Sequence
from importlib.resources import files

import cv2
import numpy as np
import torch
from torch import nn

from samehand.imaging.orientation import ORIENTATION_COUNT, apply_orientation
from samehand.preprocessing.cell_classification import (
    CELL_CLASSES,
    CELL_PX,
    NETWORK_FILE,
    compute_cell_coverage,
)
from samehand.preprocessing.orientation import ORIENTATION_NETWORK_FILE
from training.checkpoints import train_model, use_mixed_precision
from training.datasets import RUNS_DIRECTORY
from training.page_crops import CROP_PX, load_sheets, sample_crop, sample_upright_line

BATCH_SIZE = 32


# Width, kernel, stride and dilation. The receptive fields are eight letters and three letters.
CLASS_LAYERS = ((16, 4, 2, 1), (32, 4, 2, 1), (32, 3, 1, 1), (48, 4, 2, 1))
CLASS_LAYERS += ((48, 3, 1, 1), (48, 3, 1, 1), (48, 3, 1, 2))
ORIENTATION_LAYERS = ((16, 4, 2, 1), (32, 4, 2, 1), (48, 3, 1, 1), (64, 4, 2, 1), (96, 3, 1, 1))
CLASS_AND_ORIENTATION_WEIGHTS = (1.5, 1.0)
FLIPS = [2, 4, 6]
FLIP_PROBABILITIES = [0.3, 0.55, 0.15]


def build_network(shapes: tuple, output_count: int) -> nn.Sequential:
    layers: list[nn.Module] = []
    channels = 1
    for width, kernel, stride, dilation in shapes:
        layers += [
            nn.Conv2d(channels, width, kernel, stride, dilation, dilation, bias=False),
            nn.BatchNorm2d(width),
            nn.ReLU(inplace=True),
        ]
        channels = width
    return nn.Sequential(*layers, nn.Conv2d(channels, output_count, 1))


def _compute_logits(model: nn.Module, crops: Sequence[np.ndarray]) -> torch.Tensor:
    images = torch.from_numpy(np.stack(crops)[:, None] / np.float32(255))
    with use_mixed_precision():
        return model(images.contiguous(memory_format=torch.channels_last)).float()


def compute_orientation_loss(
    model: nn.Module, sheets: dict, rng: np.random.Generator
) -> torch.Tensor:
    """Pairwise ranking loss of a strip over its flipped copy, which cancels flip-invariant cues."""
    strips = [sample_upright_line(rng, sheets) for _ in range(BATCH_SIZE * 3 // 4)]
    strips += [
        apply_orientation(strip, rng.choice(FLIPS, p=FLIP_PROBABILITIES)) for strip in strips
    ]
    ink = torch.from_numpy(
        np.stack([compute_cell_coverage(np.ascontiguousarray(strip)) for strip in strips])
    )
    upright, flipped = (
        (_compute_logits(model, strips)[:, 0] * ink).sum((1, 2)) / ink.sum((1, 2))
    ).chunk(2)
    return nn.functional.softplus(flipped - upright).mean()


def compute_class_loss(model: nn.Module, sheets: dict, rng: np.random.Generator) -> torch.Tensor:
    """Per-cell cross-entropy, weighted by the ink coverage of each class and orientation."""
    crops, targets = zip(*(sample_crop(rng, sheets) for _ in range(BATCH_SIZE)), strict=True)
    parts = (len(CELL_CLASSES), ORIENTATION_COUNT)
    loss = torch.zeros(())
    for part, target, weight in zip(
        _compute_logits(model, crops).split(parts, 1),
        torch.from_numpy(np.stack(targets)).split(parts, 1),
        CLASS_AND_ORIENTATION_WEIGHTS,
        strict=True,
    ):
        loss = loss - weight * (part.log_softmax(1) * target).sum() / target.sum()
    return loss


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("network", choices=("kinds", "up"))
    parser.add_argument("--steps", type=int, help="by default 24,000 for kinds and 14,000 for up")
    parser.add_argument("--leave-out", nargs="*", default=[], metavar="SCRIPT")
    args = parser.parse_args()
    torch.manual_seed(0)
    torch.set_num_threads(1)
    cv2.setNumThreads(1)

    sheets: dict = defaultdict(lambda: defaultdict(list))
    for (kind, script), sheet in load_sheets():
        if script not in args.leave_out:
            sheets[kind][script].append(sheet)
    file_name, layers, output_count, compute_loss, steps = {
        "kinds": (
            NETWORK_FILE,
            CLASS_LAYERS,
            len(CELL_CLASSES) + ORIENTATION_COUNT,
            compute_class_loss,
            24_000,
        ),
        "up": (ORIENTATION_NETWORK_FILE, ORIENTATION_LAYERS, 1, compute_orientation_loss, 14_000),
    }[args.network]
    steps = args.steps or steps
    name = "-".join([file_name.replace(".onnx", "-network"), *args.leave_out, str(steps)])
    model = build_network(layers, output_count).to(memory_format=torch.channels_last)
    train_model(
        model, lambda rng: compute_loss(model, sheets, rng), steps, RUNS_DIRECTORY / f"{name}.npz"
    )

    bundled_path = files("samehand") / "bundled" / file_name
    torch.onnx.export(
        model,
        (torch.zeros(1, 1, CROP_PX, CROP_PX + CELL_PX),),
        str(RUNS_DIRECTORY / f"{name}.onnx" if args.leave_out else bundled_path),
        input_names=["ink"],
        output_names=["logits"],
        dynamic_axes={"ink": {2: "height", 3: "width"}, "logits": {2: "rows", 3: "columns"}},
        dynamo=False,
    )


if __name__ == "__main__":
    main()
