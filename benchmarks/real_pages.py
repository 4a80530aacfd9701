"""Robustness to realistic pages: `python -m benchmarks.real_pages [MEASURE...]`.

Needs the data sets, and the Debian fonts and photographs named in `training/typesetting.py`.
The simulated pages use only those that the page network never saw.
"""

import argparse
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

import samehand
from benchmarks.tables import Row, print_table
from samehand.diagnostics.diagnostic import Diagnostic
from samehand.errors import Refusal
from samehand.evaluation.population_loading import open_population
from samehand.evaluation.samples import prepare_sample
from samehand.imaging.binarization import convert_to_grey
from samehand.imaging.orientation import apply_orientation
from samehand.io.manifest import ManifestEntry, read_manifest
from samehand.io.pages import read_pages
from samehand.io.source import Region, Source
from samehand.methods.free_text.orientation import resolve_orientation
from samehand.methods.free_text.preprocessing import read_page_inks
from samehand.methods.registry import DEFAULT_METHOD, get_method
from samehand.metrics.error_measures import compute_eer, compute_weighted_fraction
from samehand.metrics.summary import STRONG_LOG10_LR
from samehand.metrics.trials import compute_writer_weights
from samehand.preprocessing.cleaning import clean_page
from training.datasets import get_manifest_path
from training.simulated_pages import (
    RULINGS,
    WITHOUT_HANDWRITING,
    add_printed_header,
    draw_form,
    encode_jpeg,
    fill_form,
    generate_page_without_handwriting,
    simulate_photograph,
)
from training.typesetting import (
    HELD_OUT_FONTS,
    HELD_OUT_HANDWRITING_FONTS,
    HELD_OUT_PHOTOS,
    choose_one,
    find_fonts,
    find_photos,
)

DATASETS = (
    "icdar2013",
    "icfhr2012_arabic",
    "csafe",
    "kannada",
    "french_pages",
    "wills",
    "phone_photos",
)


@dataclass(frozen=True)
class Pairs:
    """Compared pairs, with the index of the entry behind each side."""

    scores: np.ndarray
    log10_lr: np.ndarray
    questioned: np.ndarray
    known: np.ndarray
    writers: np.ndarray

    @property
    def same(self) -> np.ndarray:
        return self.writers[self.questioned] == self.writers[self.known]

    @property
    def weights(self) -> np.ndarray:
        return compute_writer_weights(
            self.same, self.writers[self.questioned], self.writers[self.known]
        )

    def select(self, selected: np.ndarray) -> Pairs:
        columns = (self.scores, self.log10_lr, self.questioned, self.known)
        return Pairs(*(column[selected] for column in columns), self.writers)

    def format_eer(self) -> str:
        rate = compute_eer(self.scores, self.same, self.weights)
        return f"{rate:.2%} ({np.isnan(self.scores).mean():.1%} of pairs refused)"

    def format_misleading_rate(self) -> str:
        misleading = (self.log10_lr >= STRONG_LOG10_LR) & ~self.same
        rate = compute_weighted_fraction(misleading, ~self.same, self.weights)
        return f"{rate:.2%} ({misleading.sum()} of {(~self.same).sum()} pairs)"


def _compare_sources(
    entries: Sequence[ManifestEntry], questioned: dict, known: dict | None = None
) -> Pairs:
    """Each side maps the index of an entry to its `Source`."""
    first, second = (
        [replace(source, name=f"{index} {side}") for index, source in (sources or {}).items()]
        for side, sources in (("questioned", questioned), ("known", known))
    )
    result = samehand.compare(first, second or None)
    indices = np.array([int(name.split()[0]) for name in result.names])
    writers = np.unique([entry.writer for entry in entries], return_inverse=True)[1]
    sides = indices[result.questioned], indices[result.known]
    return Pairs(result.scores, result.log10_lr, *sides, writers)


def _read_entries(dataset: str, split: str) -> list[ManifestEntry]:
    return [entry for entry in read_manifest(get_manifest_path(dataset)) if entry.split == split]


def _read_pixels(entry: ManifestEntry) -> np.ndarray:
    return next(read_pages(entry.path)).pixels


def _choose_held_out_font(rng: np.random.Generator):
    return choose_one(rng, find_fonts(HELD_OUT_FONTS["Latin"]))


def measure_photographed(split: str) -> Iterator[Row]:
    """Each writer's first text in a language, ruled and photographed, against the clean second."""
    entries = _read_entries("icdar2013", split)
    questioned, known = {}, {}
    for index, entry in enumerate(entries):
        if entry.text.endswith("2"):
            known[index] = Source(entry.path)
            continue
        rng = np.random.default_rng([1, index])
        ink = 255 - convert_to_grey(_read_pixels(entry))
        ruling = choose_one(rng, RULINGS)
        page = add_printed_header(rng, ink, _choose_held_out_font(rng), ruling)
        questioned[index] = Source(simulate_photograph(rng, page))
    pairs = _compare_sources(entries, questioned, known)
    languages = np.array([entry.text[:-1] for entry in entries])
    pairs = pairs.select(languages[pairs.questioned] == languages[pairs.known])
    yield (
        "`icdar2013`, questioned page ruled, under print and photographed: EER",
        pairs.format_eer(),
        "2%",
    )


def measure_forms(split: str) -> Iterator[Row]:
    """Every writer fills in the same form with the same text; every other copy is photographed."""
    entries = [entry for entry in _read_entries("icdar2013", split) if entry.text == "english1"]
    rng = np.random.default_rng(2)
    blank_form = draw_form(rng, _choose_held_out_font(rng))
    sources = {}
    for index, entry in enumerate(entries):
        page = fill_form(blank_form, 255 - convert_to_grey(_read_pixels(entry)))
        is_scanned = index % 2 == 0
        sources[index] = Source(
            encode_jpeg(page, 85) if is_scanned else simulate_photograph(rng, page)
        )
    misleading = _compare_sources(entries, sources).format_misleading_rate()
    yield "Different writers on one form: ratio of 100 or more", misleading, "0.2%"


def measure_nontargets(split: str) -> Iterator[Row]:
    for dataset, target in (("french_pages", "0.2%"), ("wills", "none")):
        if entries := _read_entries(dataset, split):
            pairs = _compare_sources(
                entries, dict(enumerate(Source(entry.path) for entry in entries))
            )
            measure = f"Different writers in `{dataset}`: ratio of 100 or more"
            yield measure, pairs.format_misleading_rate(), target


def measure_halves(split: str) -> Iterator[Row]:
    """The page is split at the median row of its handwriting, and each half is cleaned alone."""
    entries = _read_entries("french_pages", split)
    tops, bottoms = {}, {}
    for index, entry in enumerate(entries):
        page = next(read_pages(entry.path))
        height, width = page.pixels.shape[:2]
        middle = height // 2
        if ink := clean_page(page).ink:
            y, x = np.nonzero(ink.mask)
            middle = int(np.median(ink.to_page[1] @ [x, y, np.ones(len(x))]))
        tops[index] = Source(entry.path, regions=(Region(0, 0, width, middle),))
        bottoms[index] = Source(entry.path, regions=(Region(0, middle, width, height),))
    if entries:
        pairs = _compare_sources(entries, tops, bottoms)
        pairs = pairs.select(~pairs.same | (pairs.questioned == pairs.known))
        yield "`french_pages`, top half against bottom half: EER", pairs.format_eer(), "1%"


def _get_refusal(source: Source) -> Diagnostic | None:
    method = get_method(DEFAULT_METHOD)
    return prepare_sample(source, method, open_population(None, method)).refusal


def measure_refusals(split: str) -> Iterator[Row]:
    """All pages but the short phrases of `csafe`; of `icdar2013`, one text in each language."""
    refused_count = total = 0
    for dataset in DATASETS:
        entries = [
            entry
            for entry in _read_entries(dataset, split)
            if entry.text not in ("PHR", "english2", "greek2")
        ]
        count = sum(_get_refusal(Source(entry.path)) is not None for entry in entries)
        refused_count, total = refused_count + count, total + len(entries)
        yield f"Pages of `{dataset}` refused", f"{count} of {len(entries)}", ""
    yield "Real pages refused", f"{refused_count / total:.1%}", "2%"


def measure_no_handwriting(_: str) -> Iterator[Row]:
    fonts = {script: find_fonts(names) for script, names in HELD_OUT_FONTS.items()}
    handwriting_fonts = find_fonts(HELD_OUT_HANDWRITING_FONTS)
    photos = find_photos(HELD_OUT_PHOTOS)
    accepted = []
    for index, kind in enumerate(WITHOUT_HANDWRITING * 20):
        rng = np.random.default_rng([3, index])
        page = generate_page_without_handwriting(rng, kind, fonts, handwriting_fonts, photos)
        if _get_refusal(Source(page)) is None:
            accepted.append(kind)
    accepted_names = f" ({', '.join(accepted)})" if accepted else ""
    yield (
        "Of 200 pages without handwriting, not refused",
        f"{len(accepted)}{accepted_names}",
        "none",
    )


def measure_orientations(split: str) -> Iterator[Row]:
    """Twenty pages of each dataset in four orientations. A page is correct if it ends upright."""
    for dataset in DATASETS:
        entries = _read_entries(dataset, split)
        entries = entries[:: max(1, len(entries) // 20)][:20]
        correct_counts = dict.fromkeys((0, 1, 2, 4), 0)
        for entry in entries:
            grey = convert_to_grey(_read_pixels(entry))
            for orientation in correct_counts:
                try:
                    ink = resolve_orientation(
                        next(
                            read_page_inks(
                                np.ascontiguousarray(apply_orientation(grey, orientation))
                            )
                        )
                    )
                except Refusal:
                    continue
                expected = np.array([[[1, 0], [0, 1]], [[0, 1], [-1, 0]], [[-1, 0], [0, -1]]])
                transform = (
                    expected[orientation] if orientation < 4 else np.array([[-1, 0], [0, 1]])
                )
                correct_counts[orientation] += bool(
                    (np.diag(transform.T @ ink.to_page[:, :2]) > 0.1).all()
                )
        counts = ", ".join(map(str, correct_counts.values()))
        measure = f"`{dataset}` upright, sideways, upside down, mirrored: right"
        yield measure, f"{counts} of {len(entries)}", ""


def main() -> None:
    measures = {
        "photographed": measure_photographed,
        "forms": measure_forms,
        "strangers": measure_nontargets,
        "halves": measure_halves,
        "refusals": measure_refusals,
        "no_handwriting": measure_no_handwriting,
    }
    defaults = list(measures.values())
    measures["poses"] = measure_orientations
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("measures", nargs="*", metavar="MEASURE", help=", ".join(measures))
    parser.add_argument("--split", default="test", choices=("test", "calibration"))
    args = parser.parse_args()
    selected = [measures[name] for name in args.measures] or defaults
    rows = (row for measure in selected for row in measure(args.split))
    print_table(rows, "Measure", "Value", "Target, at most")


if __name__ == "__main__":
    main()
