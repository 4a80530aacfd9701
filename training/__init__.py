"""Training scripts for the bundled networks and populations. PyTorch is used only here."""

import samehand  # noqa: F401 (disables telemetry before any module here imports ONNX Runtime)
