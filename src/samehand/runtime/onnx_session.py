"""Inference sessions for the bundled ONNX models."""

import logging
from functools import cache
from importlib.resources import files

import onnxruntime

logger = logging.getLogger(__name__)

_SEVERITY_ERROR = 3


@cache
def load_onnx_session(file_name: str) -> onnxruntime.InferenceSession:
    """The network in `bundled/`, on one thread: batches spread their work over processes."""
    # For a caller that imported ONNX Runtime before samehand could set ORT_DISABLE_TELEMETRY.
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.inter_op_num_threads = 1
    # Input shapes differ between pages, so an arena would grow without being reused.
    options.enable_cpu_mem_arena = False
    options.enable_mem_pattern = False
    options.log_severity_level = _SEVERITY_ERROR
    model = files("samehand").joinpath("bundled", file_name).read_bytes()
    logger.debug("Loading the ONNX model %s (%d bytes)", file_name, len(model))
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
