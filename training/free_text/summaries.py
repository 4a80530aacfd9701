"""One network's pooled output for whole documents and for excerpts of them, cached by set."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np

from samehand.features.feature_map import BLOCK_ID_COUNT, compute_feature_map
from samehand.features.writer_model import WriterModel
from samehand.imaging.ink import Ink
from samehand.methods.free_text.scoring import get_nuisance_fraction
from samehand.segmentation.lines import segment_lines
from training.datasets import CACHE_DIRECTORY, compute_cache_key, save_arrays
from training.free_text.documents import Document
from training.free_text.selection import merge_lines

_TRAIN_EXCERPT_SETS = ("csafe", "cerug", "icdar2013", "icfhr2012_arabic")
"""Their excerpts teach the whitening and the probes what short samples look like."""
EXCERPT_LETTERS = ((11, 40), (40, 170))
"""Each calibration document also gives one excerpt in each of these ranges that it exceeds."""


@dataclass(frozen=True, eq=False)
class Summaries:
    """One entry for each document or excerpt. The labels are those of `Document`.

    Attributes:
        summaries: (rows, d), as `FeatureMap.compute_summary` gives them.
        blocks: (rows, `BLOCK_ID_COUNT`, d) float16 residuals of word-sized blocks, zero-padded.
        is_whole: false for an excerpt.
    """

    summaries: np.ndarray
    blocks: np.ndarray
    letter_counts: np.ndarray
    nuisance_fractions: np.ndarray
    is_whole: np.ndarray
    datasets: np.ndarray
    writers: np.ndarray
    names: np.ndarray
    texts: np.ndarray
    sessions: np.ndarray
    scripts: np.ndarray
    alterations: np.ndarray

    def take(self, rows: np.ndarray) -> Summaries:
        return Summaries(*(getattr(self, column.name)[rows] for column in fields(self)))

    @classmethod
    def concatenate(cls, parts: Sequence[Summaries]) -> Summaries:
        return cls(*(np.concatenate([getattr(p, c.name) for p in parts]) for c in fields(cls)))


def _cut_excerpts(ink: Ink, letter_count: float, rng: np.random.Generator) -> Iterator[Ink]:
    """Runs of text that start with a line and may end within one, as a user's crop would."""
    ranges = [bounds for bounds in EXCERPT_LETTERS if letter_count > 1.4 * bounds[1]]
    lines = segment_lines(Ink(ink.mask)) if ranges else []
    ends = np.cumsum([line.mask.sum() for line in lines]) / ink.mask.sum() * letter_count
    starts = np.r_[0, ends[:-1]]
    for bounds in ranges:
        length = np.exp(rng.uniform(*np.log(bounds)))
        first = np.searchsorted(ends, rng.uniform(0, letter_count - length))
        last = min(np.searchsorted(ends, starts[first] + length), len(lines) - 1)
        profile = lines[last].mask.sum(axis=0).cumsum()
        share = (starts[first] + length - starts[last]) / (ends[last] - starts[last])
        width = np.searchsorted(profile, share * profile[-1]) + 1
        cut_line = Ink(lines[last].mask[:, :width], lines[last].to_page)
        yield Ink(merge_lines([*lines[first:last], cut_line]))


def _summarize(ink: Ink, model: WriterModel) -> tuple[np.ndarray, np.ndarray, float]:
    feature_map = compute_feature_map(ink.skeleton, model)
    summary, blocks = feature_map.compute_summary(slice(None))
    blocks = np.pad(blocks, ((0, BLOCK_ID_COUNT - len(blocks)), (0, 0)))
    return summary, blocks.astype(np.float16), feature_map.letter_counts.sum()


def _summarize_documents(documents: Sequence[Document], network: Path) -> Iterator[tuple]:
    model, rng = WriterModel(str(network)), np.random.default_rng(0)
    for document in documents:
        ink = document.ink
        whole = _summarize(ink, model)
        yield *whole, get_nuisance_fraction(ink), True
        has_excerpts = document.split == "calibration" or (
            document.dataset in _TRAIN_EXCERPT_SETS and document.text != "LND"
        )
        for excerpt in (
            _cut_excerpts(ink, whole[-1], rng) if has_excerpts and not document.alteration else ()
        ):
            yield *_summarize(excerpt, model), 0.0, False


def load_summaries(documents: Sequence[Document], network: Path) -> Summaries:
    """The cache depends on the network's weights and on the documents' ink."""
    key = compute_cache_key(network.read_bytes(), *(document.packed for document in documents))
    path = CACHE_DIRECTORY / "free-text" / f"summaries-{key}.npz"
    names = ("summaries", "blocks", "letter_counts", "nuisance_fractions", "is_whole")
    if not path.exists():
        columns = map(np.array, zip(*_summarize_documents(documents, network), strict=True))
        save_arrays(path, dict(zip(names, columns, strict=True)))
    with np.load(path) as stored:
        arrays = [stored[name] for name in names]
    labels = np.array(
        [
            (d.dataset, d.writer, d.name, d.text, d.session, d.script, d.alteration)
            for d in documents
        ]
    )
    return Summaries(*arrays, *labels[arrays[-1].cumsum() - 1].T)
