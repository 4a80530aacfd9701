"""The software versions that are needed to reproduce a result."""

import platform
import sys

from samehand import __version__
from samehand.methods.protocol import Method
from samehand.preprocessing.version import PREPROCESSING_VERSION

_LIBRARIES = {"NumPy": "numpy", "OpenCV": "cv2", "Pillow": "PIL", "ONNX Runtime": "onnxruntime"}


def collect_versions(method: Method) -> dict[str, str]:
    """By label. Libraries are named only if the work used them."""
    libraries = (
        f"{name} {sys.modules[module].__version__}"
        for name, module in _LIBRARIES.items()
        if module in sys.modules
    )
    return {
        "Method": f"{method.name}, model {method.model_version}",
        "Software": f"samehand {__version__}, ink cleaning version {PREPROCESSING_VERSION}",
        "Platform": ", ".join(
            [f"Python {platform.python_version()} on {platform.system()}", *libraries]
        ),
    }
