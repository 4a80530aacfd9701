"""The limits on input files. Each is checked before the work that it guards."""

import math
import threading

from samehand.errors import FileError

MAX_FILE_BYTES = 8 * 2**30
MAX_PAGES = 10_000
MAX_PIXELS = 175_000_000
"""A 1200-dpi scan has 139 million pixels on A4, and 171 million on US Legal."""
MAX_SIDE_PX = 32_000
"""OpenCV cannot warp an image with a side past 32,767."""
WORKING_PIXELS = 40_000_000
"""Larger pages are downsampled. A4 at 600 dpi, twice what handwriting needs, is not."""
LARGE_PAGE_LOCK = threading.Lock()
"""Held while a page over `WORKING_PIXELS` is decoded, so that only one is in memory at a time."""


def check_image_size(width: int, height: int, name: str) -> None:
    if width * height > MAX_PIXELS or max(width, height) > MAX_SIDE_PX:
        raise FileError(
            "file.image_too_large",
            name=name,
            width_px=width,
            height_px=height,
            max_megapixels=MAX_PIXELS // 10**6,
            max_side_px=MAX_SIDE_PX,
        )


def check_page_count(page_count: int, name: str) -> None:
    if page_count > MAX_PAGES:
        raise FileError("file.too_many_pages", name=name, max_pages=MAX_PAGES)


def compute_reduction_factor(width: float, height: float) -> int:
    """The smallest integer divisor of both sides that gives at most `WORKING_PIXELS`."""
    return max(1, math.ceil(math.sqrt(width * height / WORKING_PIXELS)))
