"""Global settings for the command and its workers. A library caller's process is not changed."""

import ctypes
import logging
import os
import platform
import warnings
from functools import cache

_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3
_MMAP_THRESHOLD_BYTES = 32 * 2**20
_TRIM_THRESHOLD_BYTES = 200 * 2**20
_DECODER_LOGGERS = ("PIL.TiffImagePlugin", "pikepdf", "tifffile")


@cache
def configure_process() -> None:
    """Call it before NumPy is imported."""
    # Idle OpenBLAS threads would spin between a page's small products, for a third of its CPU time.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
    # glibc would unmap each page's arrays and fault them in again, for a seventh of its time.
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_MMAP_THRESHOLD, _MMAP_THRESHOLD_BYTES)
        mallopt(_TRIM_THRESHOLD, _TRIM_THRESHOLD_BYTES)
    _silence_decoders()


def _silence_decoders() -> None:
    """Decoders' warnings and logs only repeat what a `FileError` or a size limit reports."""
    # Pillow's `DecompressionBombWarning` is a `RuntimeWarning`.
    for category in (UserWarning, RuntimeWarning):
        warnings.filterwarnings("ignore", category=category, module=r"(PIL|pikepdf)\.")
    for name in _DECODER_LOGGERS:
        logging.getLogger(name).addHandler(logging.NullHandler())
