"""The writer network, and how it learns to tell writers apart from a few letters."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from training.checkpoints import train_model, use_mixed_precision
from training.free_text.crops import sample_crops
from training.free_text.writers import Writer

# In, out, kernel, stride. One cell of the last layer sees 49 pixels, three or four letters.
LAYERS = (
    (1, 32, 5, 2),
    (32, 64, 3, 2),
    (64, 64, 3, 1),
    (64, 128, 3, 2),
    (128, 128, 3, 1),
    (128, 768, 1, 1),
)
BATCH_SIZE = 64
_EMBEDDING_SIZE = 160


class Trunk(nn.Sequential):
    """Redrawn strokes in [0, 1] to a grid of local descriptors, one for every 8 × 8 pixels."""

    def __init__(self) -> None:
        super().__init__()
        for inputs, outputs, kernel, stride in LAYERS:
            self.append(nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False))
            self.append(nn.BatchNorm2d(outputs))
            self.append(nn.ReLU(inplace=True))


class Classifier(nn.Module):
    """The trunk under a cosine-margin head, which serves training only."""

    def __init__(self, writers: Sequence[Writer]) -> None:
        super().__init__()
        self.trunk = Trunk()
        width, class_count = LAYERS[-1][1], sum(writer.style_count for writer in writers)
        self.head = nn.Sequential(
            nn.BatchNorm1d(width),
            nn.Linear(width, _EMBEDDING_SIZE, bias=False),
            nn.BatchNorm1d(_EMBEDDING_SIZE),
        )
        self.centres = nn.Parameter(0.05 * torch.randn(class_count, _EMBEDDING_SIZE))
        self.to(memory_format=torch.channels_last)

    def pool_descriptors(self, crops: torch.Tensor) -> torch.Tensor:
        weights = (8 * functional.avg_pool2d(crops, 9, 8, 4)).clamp(max=1).flatten(1)[:, None]
        weights = weights / (weights.sum(2, keepdim=True) + 1e-3)
        with use_mixed_precision():
            cells = self.trunk(crops.contiguous(memory_format=torch.channels_last))
            pooled = weights @ cells.flatten(2).transpose(1, 2)
        return (pooled[:, 0].float() + 1e-3).sqrt()

    def forward(self, crops: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
        vectors = functional.normalize(self.head(self.pool_descriptors(crops)))
        with use_mixed_precision():
            cosines = vectors @ functional.normalize(self.centres).T
        margins = torch.zeros(cosines.shape).scatter_(1, labels[:, None], 0.1)
        return functional.cross_entropy(24 * (cosines - margins), labels)


def train_classifier(
    model: Classifier,
    writers: Sequence[Writer],
    steps: int,
    checkpoint: Path,
    rate_scale: float = 1,
) -> None:
    """Train from the model's present weights, or go on from the checkpoint."""

    def compute_loss(rng: np.random.Generator) -> torch.Tensor:
        return model(*sample_crops(writers, BATCH_SIZE, rng))

    train_model(model, compute_loss, steps, checkpoint, rate_scale)
