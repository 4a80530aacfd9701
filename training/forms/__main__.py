"""Train the network that separates a signature or word from its form: python -m training.forms"""

import argparse

import cv2
import numpy as np
import torch
from torch import nn

from samehand.population.archive import BUNDLED_DIRECTORY
from samehand.preprocessing.forms.network import NETWORK_FILE
from training.checkpoints import train_model, use_mixed_precision
from training.datasets import RUNS_DIRECTORY
from training.forms.crops import CROP_PX, Layers, draw_crop, load_layers

BATCH_SIZE = 8
STEP_COUNT = 2200


def build_block(inputs: int, outputs: int, kernel=3, stride=1, dilation=1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, dilation, dilation, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class FormNetwork(nn.Module):
    """A U-Net from stride 2 to stride 16, with a sub-pixel output layer."""

    def __init__(self) -> None:
        super().__init__()
        self.encoder = nn.ModuleList(
            [
                build_block(3, 16, 4, 2),
                nn.Sequential(build_block(16, 32, 4, 2), build_block(32, 32)),
                nn.Sequential(build_block(32, 48, 3, 2), build_block(48, 48)),
                nn.Sequential(
                    build_block(48, 64, 3, 2), build_block(64, 64), build_block(64, 64, dilation=2)
                ),
            ]
        )
        widths = ((64, 48), (48, 32), (32, 16))
        self.projections = nn.ModuleList(nn.Conv2d(wide, narrow, 1) for wide, narrow in widths)
        self.decoder = nn.ModuleList(build_block(narrow, narrow) for _, narrow in widths)
        self.head = nn.Sequential(nn.Conv2d(16, 8, 3, padding=1), nn.PixelShuffle(2))

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        skips = [features := stage(features) for stage in self.encoder]
        for project, decode, skip in zip(
            self.projections, self.decoder, skips[-2::-1], strict=True
        ):
            features = decode(skip + nn.functional.interpolate(project(features), scale_factor=2.0))
        return self.head(features)


def compute_loss(model: nn.Module, layers: Layers, rng: np.random.Generator) -> torch.Tensor:
    """Binary cross-entropy. Ink pixels weigh more than paper."""
    crops = [draw_crop(rng, layers) for _ in range(BATCH_SIZE)]
    images, labels = (torch.from_numpy(np.stack(part)) for part in zip(*crops, strict=True))
    with use_mixed_precision():
        logits = model(images).float()
    weights = 1 + 8 * images[:, :1].clamp(0, 0.5)
    return nn.functional.binary_cross_entropy_with_logits(logits, labels, weights)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=STEP_COUNT)
    steps = parser.parse_args().steps
    torch.manual_seed(0)
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    layers, model = load_layers(), FormNetwork()
    nn.init.constant_(model.head[0].bias, -2.5)
    checkpoint = RUNS_DIRECTORY / f"form-network-{steps}.npz"
    train_model(model, lambda rng: compute_loss(model, layers, rng), steps, checkpoint)
    torch.onnx.export(
        model,
        (torch.zeros(1, 3, CROP_PX, CROP_PX),),
        str(BUNDLED_DIRECTORY / NETWORK_FILE),
        input_names=["image"],
        output_names=["logits"],
        dynamic_axes={name: {2: "height", 3: "width"} for name in ("image", "logits")},
        dynamo=False,
    )


if __name__ == "__main__":
    main()
