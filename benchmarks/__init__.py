"""Every published figure, one command each."""

import samehand  # noqa: F401 (disables telemetry before any module here imports ONNX Runtime)
