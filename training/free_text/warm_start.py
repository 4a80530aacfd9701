"""Start training from an exported network, which lacks its batch normalization and its head."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import onnx
import torch
from torch.nn import functional

from training.free_text.crops import sample_crops
from training.free_text.network import Classifier, Trunk
from training.free_text.writers import Writer

RATE_SCALE = 1 / 3
FROZEN_LAYER_COUNT = 3
"""Keeping the first layers as they are nearly halves the time of a step."""
_FILTER_NORM = 1.2
"""About what training from the start reaches, so that a learning rate has its usual effect."""
_BATCH_COUNT, _BATCH_SIZE = 130, 128
_SHRINKAGE = 0.1


def _read_layers(path: Path) -> Iterator[tuple[torch.Tensor, torch.Tensor]]:
    """The dequantized weights and biases of the convolutions that `export_trunk` wrote."""
    graph = onnx.load(path).graph
    arrays = {
        each.name: torch.tensor(onnx.numpy_helper.to_array(each)) for each in graph.initializer
    }
    for node in graph.node:
        if node.op_type == "QLinearConv":
            input_scale, weight, scale, bias = (arrays[node.input[index]] for index in (1, 3, 4, 8))
            yield weight * scale[:, None, None, None], bias * input_scale * scale
    yield arrays["last.weight"], arrays["last.bias"]


def _restore_trunk(trunk: Trunk, path: Path, crops: torch.Tensor) -> None:
    """Set each batch normalization so that it undoes itself on the statistics of `crops`."""
    for index, (weight, bias) in enumerate(_read_layers(path)):
        convolution, normalization = trunk[3 * index], trunk[3 * index + 1]
        outputs = functional.conv2d(crops, weight, bias, convolution.stride, convolution.padding)
        convolution.weight.copy_(_FILTER_NORM * functional.normalize(weight, dim=(1, 2, 3)))
        normalization.weight.copy_(outputs.std((0, 2, 3)))
        normalization.bias.copy_(outputs.mean((0, 2, 3)))
        crops = outputs.relu()


def _imprint_head(model: Classifier, pooled: torch.Tensor, labels: torch.Tensor) -> None:
    """Linear discriminant analysis gives the head, and each class's mean its centre."""
    (class_count, size), width = model.centres.shape, pooled.shape[1]
    values = (pooled - pooled.mean(0)) / (pooled.var(0) + 1e-5).sqrt()
    counts = torch.bincount(labels, minlength=class_count).clamp(min=1)
    means = torch.zeros(class_count, width).index_add_(0, labels, values) / counts[:, None]
    within = (values - means[labels]).T.cov() + _SHRINKAGE * torch.eye(width)
    whitening = torch.linalg.inv(torch.linalg.cholesky(within)).T
    axes = whitening @ torch.linalg.eigh((values @ whitening).T.cov())[1][:, -size:]
    model.head[1].weight.copy_(1.5 * axes.T / axes.norm(dim=0).mean())
    model.head[2].weight.copy_((values @ axes).std(0) / (values @ axes).std())
    model.centres.copy_(
        0.8 * functional.normalize(means @ axes + 0.01 * torch.randn(class_count, size))
    )


@torch.no_grad()
def start_from_network(model: Classifier, path: Path, writers: Sequence[Writer]) -> None:
    rng = np.random.default_rng(0)
    _restore_trunk(model.trunk, path, sample_crops(writers, 2 * _BATCH_SIZE, rng)[0])
    for layer in list(model.trunk)[: 3 * FROZEN_LAYER_COUNT]:
        layer.requires_grad_(False)
    batches = (sample_crops(writers, _BATCH_SIZE, rng) for _ in range(_BATCH_COUNT))
    pooled, labels = zip(*((model.pool_descriptors(x), y) for x, y in batches), strict=True)
    _imprint_head(model, torch.cat(pooled), torch.cat(labels))
