"""A method's model version: a hash of everything bundled that affects its scores."""

import hashlib
import zipfile
from functools import cache
from importlib.resources import files

# Every method reads pages through these.
_PREPROCESSING_NETWORKS = (
    "page.onnx",
    "upright.onnx",
    "nuisance-cells.onnx",
    "nuisance-pixels.onnx",
    "form.onnx",
)
_VERSION_LENGTH = 12


@cache
def compute_model_version(algorithm: str, *file_names: str) -> str:
    """12 hexadecimal digits.

    Args:
        algorithm: names the code; raise its number when the same files would give other scores.
        file_names: in `bundled/`. Only the statistics of a population count: its header stores
            the result, and its calibration does not affect scores.
    """
    digest = hashlib.sha256(algorithm.encode())
    for file_name in (*_PREPROCESSING_NETWORKS, *file_names):
        with files("samehand").joinpath("bundled", file_name).open("rb") as file:
            if not file_name.endswith(".population"):
                digest.update(file.read())
                continue
            with zipfile.ZipFile(file) as archive:
                for entry in sorted(archive.namelist()):
                    if entry.startswith("statistics/"):
                        digest.update(entry.encode() + archive.read(entry))
    return digest.hexdigest()[:_VERSION_LENGTH]
