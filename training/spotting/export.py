"""Write the trained weights to `bundled/spotting.onnx`, stored in 16 bits and run in 32."""

import io
import sys
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper

import samehand
from samehand.spotting.frames import LINE_HEIGHT_PX, NETWORK_FILE
from training.checkpoints import restore_checkpoint
from training.spotting.network import SpottingNetwork


def export_network(checkpoint: Path, output_path: Path) -> None:
    network, stream = SpottingNetwork().eval(), io.BytesIO()
    restore_checkpoint(checkpoint, network)
    torch.onnx.export(
        network,
        (torch.zeros(1, 1, LINE_HEIGHT_PX, 64),),
        stream,
        input_names=["lines"],
        output_names=["descriptors"],
        dynamic_axes={"lines": {3: "width"}, "descriptors": {1: "frames"}},
        dynamo=False,
    )
    model = onnx.load_from_string(stream.getvalue())
    for tensor in model.graph.initializer:
        name, values = tensor.name, numpy_helper.to_array(tensor).astype(np.float16)
        tensor.CopyFrom(numpy_helper.from_array(values, f"{name}.float16"))
        cast = helper.make_node("Cast", [tensor.name], [name], to=onnx.TensorProto.FLOAT)
        model.graph.node.insert(0, cast)
    onnx.save(model, output_path)


if __name__ == "__main__":
    export_network(Path(sys.argv[1]), Path(samehand.__file__).parent / "bundled" / NETWORK_FILE)
