"""The trained trunk as an ONNX file whose convolutions run in 8 bits."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from onnxruntime import quantization
from torch import nn
from torch.nn import functional
from torch.nn.utils.fusion import fuse_conv_bn_eval

from samehand.imaging.skeleton import Skeleton, render_skeleton
from training.free_text.crops import CROP_PX
from training.free_text.network import Trunk
from training.free_text.writers import Writer

_RANGE_WRITER_COUNT = 60


class _SparseTrunk(nn.Module):
    """The trunk with its last and widest layer run on the selected cells only."""

    def __init__(self, trunk: Trunk) -> None:
        super().__init__()
        self.body = nn.Sequential(*list(trunk)[:-3])
        self.last = fuse_conv_bn_eval(trunk[-3], trunk[-2])

    def forward(self, drawing: torch.Tensor, cells: torch.Tensor) -> torch.Tensor:
        selected = self.body(drawing.float() / 255)[0].flatten(1).T[cells]
        return functional.linear(selected, self.last.weight.flatten(1), self.last.bias).relu()


class _RangeReader(quantization.CalibrationDataReader):
    """The drawings that set the quantization range of each layer."""

    def __init__(self, writers: Sequence[Writer]) -> None:
        self.writers = list(writers[:: len(writers) // _RANGE_WRITER_COUNT])

    def get_next(self) -> dict[str, np.ndarray] | None:
        if not self.writers:
            return None
        page = self.writers.pop().pages[0]
        drawing = render_skeleton(Skeleton(page[:, :2], page[:, 2], np.zeros(2)), 1)
        return {"drawing": drawing[None, None], "cells": np.arange(1)}


def export_trunk(trunk: Trunk, writers: Sequence[Writer], path: Path) -> None:
    """A uint8 drawing and flat indexes of cells in, their descriptors out."""
    float_path = path.with_suffix(".float.onnx")
    torch.onnx.export(
        _SparseTrunk(trunk.eval()).to(memory_format=torch.contiguous_format).eval(),
        (torch.zeros(1, 1, *CROP_PX, dtype=torch.uint8), torch.arange(5)),
        str(float_path),
        input_names=["drawing", "cells"],
        output_names=["descriptors"],
        dynamic_axes={
            "drawing": {2: "height", 3: "width"},
            "cells": {0: "cells"},
            "descriptors": {0: "cells"},
        },
        dynamo=False,
    )
    quantization.quantize_static(
        float_path,
        path,
        _RangeReader(writers),
        quantization.QuantFormat.QOperator,
        op_types_to_quantize=["Conv", "Relu"],
        per_channel=True,
        # With 7-bit weights no processor's 16-bit sums overflow, so all give the same answer.
        reduce_range=True,
        activation_type=quantization.QuantType.QUInt8,
    )
