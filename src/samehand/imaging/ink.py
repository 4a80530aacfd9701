"""The binarized handwriting of one page, word or character."""

from dataclasses import dataclass, field
from functools import cached_property, lru_cache

import numpy as np

from samehand.diagnostics.diagnostic import Diagnostic
from samehand.imaging.skeleton import Skeleton, skeletonize_mask
from samehand.io.source import Region


@dataclass(frozen=True, eq=False)
class Ink:
    """Handwriting only, upright, at a resolution where strokes are a few pixels wide.

    Attributes:
        mask: (height, width) bool, true on the ink that is used.
        to_page: (2, 3) affine transform from the mask's (x, y) to the page as a viewer shows it.
        name: the file's path as given, or the source's name.
        sha256: of the file's bytes, or of the pixels where there is no file.
        page: the 1-based page number.
        unit: the word or character shown, in NFC; empty for running text.
        notes: diagnostics that become the warnings of a result.
        uncertain_orientation: the orientation that was undone; None if confidently upright.
        regions: the regions of the page that it was read from; empty for the whole page.
        excluded_fraction: the share of the apparent writing that was left out as scribbles,
            strikes, doodles or dark show-through.
        nuisance_fraction: the share of the page's ink in which any nuisance or pencil grain was
            detected, whether it could be removed or not. Both are 0 for a clean page.
    """

    mask: np.ndarray
    to_page: np.ndarray = field(default_factory=lambda: np.eye(2, 3))
    name: str = ""
    sha256: str = ""
    page: int = 1
    unit: str = ""
    notes: tuple[Diagnostic, ...] = ()
    uncertain_orientation: int | None = None
    regions: tuple[Region, ...] = ()
    excluded_fraction: float = 0.0
    nuisance_fraction: float = 0.0

    @property
    def title(self) -> str:
        return self.name if self.page == 1 else f"page {self.page} of {self.name}"

    @cached_property
    def skeleton(self) -> Skeleton:
        """The skeleton of `mask`, which must not be empty.

        Recent inks with equal masks share one object, so it is a cache key for their features.
        """
        return _skeletonize_bits(np.packbits(self.mask).tobytes(), self.mask.shape)


@lru_cache(maxsize=8)
def _skeletonize_bits(bits: bytes, shape: tuple[int, int]) -> Skeleton:
    mask = np.unpackbits(np.frombuffer(bits, np.uint8), count=shape[0] * shape[1])
    return skeletonize_mask(mask.view(bool).reshape(shape))
