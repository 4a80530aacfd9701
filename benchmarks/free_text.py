"""Error rates of the default method: `python -m benchmarks.free_text [SET...]`.

Trials are scored as by `samehand compare`, with the bundled population. The EER uses raw scores.
"""

import argparse
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.search import measure_search
from benchmarks.tables import print_table
from samehand.evaluation.leave_out import LeaveOutScorer
from samehand.evaluation.population_loading import open_population
from samehand.evaluation.samples import Sample, prepare_sample
from samehand.imaging.ink import Ink
from samehand.io.manifest import ManifestEntry, read_manifest
from samehand.io.source import Source
from samehand.methods.free_text.method import METHOD
from samehand.methods.free_text.preprocessing import read_page_inks
from samehand.metrics.summary import Metrics, compute_metrics
from samehand.runtime.parallel import map_in_parallel
from samehand.segmentation.lines import segment_lines
from samehand.workflows.compare import compare_samples
from training.alterations import thicken_and_shrink
from training.datasets import get_manifest_path

Rows = Iterator[tuple[str, Metrics]]

INK_THRESHOLD = 128
LINE_MARGIN_PX = 30
FIVE_WORDS = "The early bird may get"
SENTENCE = f"{FIVE_WORDS} the worm, but the second mouse gets the cheese."


def _cut_five_words(path: Path) -> np.ndarray:
    """The start of `SENTENCE`, with the share of its ink that `FIVE_WORDS` have of its letters."""
    ink = next(read_page_inks(path))
    mask, remaining = np.zeros_like(ink.mask), ink.mask.sum() * len(FIVE_WORDS) / len(SENTENCE)
    for line in segment_lines(Ink(ink.mask)):
        left, top = line.to_page[:, 2].astype(int)
        part = line.mask[:, : np.searchsorted(line.mask.sum(axis=0).cumsum(), remaining)]
        mask[top : top + part.shape[0], left : left + part.shape[1]] |= part
        remaining -= line.mask.sum()
    return mask


def _prepare_entry(entry: ManifestEntry, variant: str) -> Sample:
    source = Source(entry.path)
    if variant:
        grey = np.array(Image.open(entry.path).convert("L"))
        if variant != "changed":
            is_line = variant == "line"
            line = (
                segment_lines(Ink(grey < INK_THRESHOLD))[1].mask
                if is_line
                else _cut_five_words(entry.path)
            )
            grey = np.where(np.pad(line, LINE_MARGIN_PX), 0, 255).astype(np.uint8)
        source = Source(
            thicken_and_shrink(grey) if variant == "changed" else grey,
            name=f"{variant} {entry.path}",
        )
    return prepare_sample(source, METHOD, open_population(None, METHOD))


def _prepare_entries(entries: Sequence[ManifestEntry], variant: str = "") -> list[Sample]:
    return list(map_in_parallel(partial(_prepare_entry, variant=variant), entries))


class ComparedPairs:
    """Every pair of the known samples, or each questioned sample against each of them."""

    def __init__(
        self, entries: Sequence[ManifestEntry], known: list, questioned: list | None = None
    ):
        leave_out_scorer = LeaveOutScorer(METHOD, open_population(None, METHOD))
        count = len(entries)
        indices = list(range(count))
        if questioned is None:
            self.result = compare_samples(known, indices, None, leave_out_scorer)
        else:
            known_indices = [count + index for index in indices]
            self.result = compare_samples(
                questioned + known, indices, known_indices, leave_out_scorer
            )
        self.entries = entries
        self.sides = self.result.questioned % count, self.result.known % count
        self.same = self.match_labels(lambda entry: entry.writer)

    def encode_labels(self, get_label) -> tuple[np.ndarray, np.ndarray]:
        labels = np.unique([get_label(entry) for entry in self.entries], return_inverse=True)[1]
        return labels[self.sides[0]], labels[self.sides[1]]

    def match_labels(self, get_label) -> np.ndarray:
        return np.equal(*self.encode_labels(get_label))

    def compute_metrics(self, selected: np.ndarray | slice = slice(None)) -> Metrics:
        return compute_metrics(
            self.result.log10_lr[selected],
            self.same[selected],
            *(writers[selected] for writers in self.encode_labels(lambda entry: entry.writer)),
            self.result.population.bounds,
            unbounded=self.result.scores[selected],
        )


def _mask_same_language(pairs: ComparedPairs) -> tuple[np.ndarray, np.ndarray]:
    """Pairs in one language with different texts, and pairs with one text."""
    same_text = pairs.match_labels(lambda entry: entry.text)
    return pairs.match_labels(lambda entry: entry.text[:-1]) & ~same_text, same_text


def evaluate_icdar2013(entries: Sequence[ManifestEntry]) -> Rows:
    pages = _prepare_entries(entries)
    print_table(measure_search(pages, [entry.writer for entry in entries]))
    pairs = ComparedPairs(entries, pages)
    different_text, same_text = _mask_same_language(pairs)
    yield "same language, different text", pairs.compute_metrics(different_text)
    yield "English against Greek", pairs.compute_metrics(~different_text & ~same_text)
    yield (
        "strangers copying one text",
        pairs.compute_metrics(same_text | (different_text & pairs.same)),
    )
    for variant, title in (
        ("changed", "questioned page changed"),
        ("line", "one line against a page"),
    ):
        pairs = ComparedPairs(entries, pages, _prepare_entries(entries, variant))
        yield title, pairs.compute_metrics(_mask_same_language(pairs)[0])


def evaluate_icfhr2012_arabic(entries: Sequence[ManifestEntry]) -> Rows:
    pairs = ComparedPairs(entries, _prepare_entries(entries))
    same_text = pairs.match_labels(lambda entry: entry.text)
    yield "all pairs", pairs.compute_metrics()
    yield "strangers copying one text", pairs.compute_metrics(same_text ^ pairs.same)


def evaluate_csafe(entries: Sequence[ManifestEntry]) -> Rows:
    """Every trial is across sessions, and across texts unless its title says otherwise."""
    pages = _prepare_entries(entries)
    sentences = [entry for entry in entries if entry.text == "PHR"]
    five_words = iter(_prepare_entries(sentences, "five words"))
    excerpts = [
        next(five_words) if e.text == "PHR" else p for e, p in zip(entries, pages, strict=True)
    ]
    for questioned, title in ((None, "the sentence"), (excerpts, "five words")):
        pairs = ComparedPairs(entries, pages, questioned)
        other_session = ~pairs.match_labels(lambda entry: entry.document[:3])
        is_sentence = pairs.encode_labels(lambda entry: entry.text == "PHR")
        if questioned is None:
            same_text = pairs.match_labels(lambda entry: entry.text)
            both_pages = other_session & (is_sentence[0] + is_sentence[1] == 0)
            yield "pages, another text", pairs.compute_metrics(both_pages & ~same_text)
            yield (
                "strangers copying one text",
                pairs.compute_metrics(both_pages & (same_text ^ pairs.same)),
            )
        one_sentence = (
            np.not_equal(*is_sentence) if questioned is None else np.greater(*is_sentence)
        )
        yield f"{title} against a page", pairs.compute_metrics(other_session & one_sentence)


def evaluate_cerug(entries: Sequence[ManifestEntry]) -> Rows:
    pairs = ComparedPairs(entries, _prepare_entries(entries))
    chinese_count = np.add(*pairs.encode_labels(lambda entry: entry.document.startswith("chinese")))
    yield "Chinese against Chinese", pairs.compute_metrics(chinese_count == 2)
    yield "Chinese against English", pairs.compute_metrics(chinese_count == 1)


def evaluate_kannada(entries: Sequence[ManifestEntry]) -> Rows:
    yield "never trained on", ComparedPairs(entries, _prepare_entries(entries)).compute_metrics()


def _format_cells(metrics: Metrics) -> tuple[str, ...]:
    low, high = metrics.intervals["eer"]
    return (
        f"{metrics.eer:.2%} ({low:.1%} to {high:.1%})",
        f"{metrics.cllr:.3f}",
        f"{metrics.cllr_min:.3f}",
        f"{metrics.misleading_same:.1%}",
        f"{metrics.strongly_misleading_different:.3%}",
        f"{metrics.strongly_misleading_same:.2%}",
        f"{metrics.refused:.2%}",
    )


def main() -> None:
    protocols = {
        protocol.__name__.removeprefix("evaluate_"): protocol
        for protocol in (
            evaluate_csafe,
            evaluate_icdar2013,
            evaluate_cerug,
            evaluate_icfhr2012_arabic,
            evaluate_kannada,
        )
    }
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("sets", nargs="*", metavar="SET", help=", ".join(protocols))
    results = {
        f"`{name}`, {title}": metrics
        for name in parser.parse_args().sets or protocols
        for title, metrics in protocols[name](read_manifest(get_manifest_path(name), ["test"]))
    }
    print_table(
        ((title, *_format_cells(metrics)) for title, metrics in results.items()),
        "Pairs",
        "EER (95% interval)",
        "Cllr",
        "Minimum Cllr",
        "Same writer under 1",
        "Strangers at 100 or more",
        "Same writer at 1/100 or less",
        "Refused",
    )
    metrics = next(iter(results.values()))
    low, high = metrics.bounds
    print(f"log10 bounds {low:.2f} and {high:.2f}; floor under Cllr {metrics.cllr_floor:.4f}")


if __name__ == "__main__":
    main()
