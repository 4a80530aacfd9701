"""The trained part of the free-text method, and the layout of its vectors."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files

import numpy as np

from samehand.features import hinges

SCRIPTS = ("Latin", "Greek", "capitals", "Arabic", "Hebrew", "Chinese", "other")
"""Scripts and styles. Any script that the model lacks is "other"."""

# These columns are affine in a feature map's summary. The four probes are about 0 for clean
# writing and 1 for: ink with marks or grain left in it, writing at half its height, a page that
# is upside down or mirrored, and loops, hatching or doodles.
WRITER_EMBEDDING = slice(0, 360)
SCRIPT_SCORES = slice(WRITER_EMBEDDING.stop, WRITER_EMBEDDING.stop + len(SCRIPTS))
DAMAGE, FLATNESS, TURN, NON_WRITING = range(SCRIPT_SCORES.stop, SCRIPT_SCORES.stop + 4)
PROJECTED = slice(0, NON_WRITING + 1)

NUISANCE_FRACTION = PROJECTED.stop
"""The share of the page's ink in which the cleaning found nuisance, removable or not."""
POOLED_SHARE = PROJECTED.stop + 1
"""0 for one page, and 1 - 1/n for n pooled pages of equal length."""
PAGE_VARIANCE = PROJECTED.stop + 2
"""Of the embedding between pooled pages, beyond what their words explain."""
TEXT_VARIANCE = PROJECTED.stop + 3
"""Of the embedding, from the choice of words; divide it by the letter count."""
VECTOR_SIZE = TEXT_VARIANCE + 1
_NON_WRITING_PER_NAT = 3
_PROJECTION_BATCH_SIZE = 32


def compute_descriptor_entropy(summaries: np.ndarray) -> np.ndarray:
    """In nats. Writing in any script has many shapes; a repeated movement of the pen has few."""
    frequencies = np.square(summaries[..., : -hinges.BINS])
    return -(frequencies * np.log(frequencies + 1e-9)).sum(axis=-1)


@dataclass(frozen=True, eq=False)
class WriterModel:
    """A network, and the affine map from a summary of its output to a vector.

    Attributes:
        network_file: in the bundled directory, or an absolute path.
        axes, offset: (summary, `PROJECTED`) and (`PROJECTED`,).
        min_entropy: of real writing. A lower one adds to `NON_WRITING`, so that the probe also
            finds patterns that it was not fitted to.
    """

    network_file: str
    axes: np.ndarray = field(default_factory=lambda: np.zeros((0, 0)))
    offset: np.ndarray = field(default_factory=lambda: np.zeros(0))
    min_entropy: float = 0.0

    def project(
        self, parts: Sequence[tuple[np.ndarray, np.ndarray]], letter_counts: np.ndarray
    ) -> np.ndarray:
        """(parts, `VECTOR_SIZE`), for results of `FeatureMap.compute_summary`."""
        vectors = np.zeros((len(parts), VECTOR_SIZE), np.float32)
        for start in range(0, len(parts), _PROJECTION_BATCH_SIZE):
            rows = slice(start, start + _PROJECTION_BATCH_SIZE)
            summaries, residuals = zip(*parts[rows], strict=True)
            vectors[rows, PROJECTED] = summaries @ self.axes + self.offset
            squares = np.square(np.vstack(residuals) @ self.axes[:, WRITER_EMBEDDING]).sum(axis=1)
            owners = np.arange(len(residuals)).repeat([len(blocks) for blocks in residuals])
            variances = np.bincount(owners, squares, len(residuals))
            vectors[rows, TEXT_VARIANCE] = letter_counts[rows] * variances
            deficits = self.min_entropy - compute_descriptor_entropy(np.array(summaries))
            vectors[rows, NON_WRITING] += _NON_WRITING_PER_NAT * deficits.clip(0)
        return vectors


def read_bundled_arrays(*names: str) -> list[np.ndarray]:
    with files("samehand").joinpath("bundled", "free-text.npz").open("rb") as file:
        stored = np.load(file)
        return [stored[name] for name in names]


@cache
def load_bundled_model() -> WriterModel:
    axes, offset, min_entropy = read_bundled_arrays("axes", "offset", "min_entropy")
    # In float32, a vector's last bits would depend on how many threads BLAS uses.
    return WriterModel("free-text.onnx", axes.astype(np.float64), offset, float(min_entropy))
