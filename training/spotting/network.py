"""The fully convolutional spotting network."""

import torch
from torch import nn
from torch.nn import functional

FRAME_PX = 4
INPUT_HEIGHT_PX = 40
CHANNEL_COUNTS = (16, 32, 48, 128)
DESCRIPTOR_SIZE = 96


def _build_block(
    input_count: int,
    output_count: int,
    kernel: tuple[int, int],
    stride: tuple[int, int] = (1, 1),
    padding: tuple[int, int] | None = None,
) -> nn.Sequential:
    padding = padding or (kernel[0] // 2, kernel[1] // 2)
    return nn.Sequential(
        nn.Conv2d(input_count, output_count, kernel, stride, padding, bias=False),
        nn.BatchNorm2d(output_count),
        nn.ReLU(inplace=True),
    )


class SpottingNetwork(nn.Module):
    """Straightened lines (n, 1, `INPUT_HEIGHT_PX`, width) in [0, 1] to (n, frames, size).

    Frame i is centred on pixel column 4i, and sees about three letters.
    """

    def __init__(self) -> None:
        super().__init__()
        first, second, third, wide = CHANNEL_COUNTS
        self.trunk = nn.Sequential(
            _build_block(1, first, (5, 5), (2, 2)),
            _build_block(first, second, (3, 3), (2, 2)),
            _build_block(second, third, (3, 3), (2, 1)),
            _build_block(third, wide, (INPUT_HEIGHT_PX // 8, 1), padding=(0, 0)),
        )
        self.residuals = nn.ModuleList(_build_block(wide, wide, (1, 3)) for _ in range(2))
        self.head = nn.Conv2d(wide, DESCRIPTOR_SIZE, 1)

    def forward(self, lines: torch.Tensor) -> torch.Tensor:
        features = self.trunk(lines)
        for block in self.residuals:
            features = features + block(features)
        return functional.normalize(self.head(features)[:, :, 0].transpose(1, 2), dim=2)
