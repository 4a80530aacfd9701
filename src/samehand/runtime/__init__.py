"""Workers, progress and ONNX sessions."""
