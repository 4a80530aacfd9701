"""Marks that are not the writer's: `python -m benchmarks.nuisance [KIND...]`.

Each `icdar2013` writer's first English page is questioned and the second is known. A synthetic
nuisance is on the questioned page alone, or on both, with style and severity drawn per page.
All pages are saved as files and go through one `samehand.compare`, so each is read once. A refused
pair counts as a ratio of 1. Every writer has the same number of pairs, and so the same weight.
"""

import argparse
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image

import samehand
from benchmarks import nuisance_generators as generators
from benchmarks.tables import print_table
from samehand.io.manifest import read_manifest
from samehand.runtime.parallel import map_in_parallel
from training.datasets import get_manifest_path

CLEAN, SHOW_THROUGH, SHARED_QUESTION = "clean", "show_through", "shared_question"
NO_WRITING = "no_writing"
GENERATORS = {
    CLEAN: generators.scan_grey,
    "scribbled": generators.scribble_words,
    "struck": generators.strike_words,
    "doodles": generators.add_doodles,
    "ruling": generators.add_broken_ruling,
    SHOW_THROUGH: generators.add_show_through,
    "pencil": generators.simulate_pencil,
    "stamps": generators.add_stamps,
    "fax": generators.simulate_fax,
    SHARED_QUESTION: generators.add_photocopied_question,
}
TEXTS = ("english1", "english2")
QUESTIONED, KNOWN = range(2)
DEFAULT_WRITER_COUNT = 21
"""Keeps the default run under 7 core-minutes. Each writer adds 20 pages."""
WRITERS_PER_QUESTION = 3
"""Pairs that share a passage are expensive, so each question is given to a small group."""
NO_WRITING_PAGE_COUNT = 200
MARGIN_PX = 50

type WriterPaths = tuple[Path, ...]
"""One writer's pages, in the order of `TEXTS`."""


@dataclass(frozen=True)
class Corpus:
    """`third_writers` supply questions and reverse sides, and are never compared."""

    writers: Sequence[WriterPaths]
    third_writers: Sequence[WriterPaths]


def load_corpus(split: str) -> Corpus:
    """The last fifth of the writers in `split` are the third writers."""
    entries = read_manifest(get_manifest_path("icdar2013"), [split])
    paths = {(entry.writer, entry.text): entry.path for entry in entries}
    labels = sorted({entry.writer for entry in entries})
    writers = [tuple(paths[label, text] for text in TEXTS) for label in labels]
    boundary = len(writers) * 4 // 5
    return Corpus(writers[:boundary], writers[boundary:])


def _read_ink(path: Path) -> np.ndarray:
    with Image.open(path) as image:
        return np.pad(np.asarray(image.convert("L")) < 128, MARGIN_PX).astype(np.float32)


def generate_page(corpus: Corpus, kind: str, side: int, index: int) -> Image.Image:
    """A page depends on these arguments alone, not on the other kinds or the writer count."""
    rng = np.random.default_rng([zlib.crc32(kind.encode()), side, index])
    if kind == NO_WRITING:
        styles = generators.DOODLE_STYLES
        return generators.generate_page_without_writing(rng, styles[index % len(styles)])
    paths, third_writers = [corpus.writers[index][side]], corpus.third_writers
    if kind == SHOW_THROUGH:
        paths.append(third_writers[rng.integers(len(third_writers))][side])
    elif kind == SHARED_QUESTION:
        group = index // WRITERS_PER_QUESTION
        paths.append(third_writers[group % len(third_writers)][group % len(TEXTS)])
    return GENERATORS[kind](rng, *map(_read_ink, paths))


def _save_page(corpus: Corpus, directory: Path, key: tuple[str, int, int]) -> str:
    image = generate_page(corpus, *key)
    suffix, options = (".png", {}) if image.mode == "1" else (".jpg", {"quality": 90})
    path = directory / ("-".join(map(str, key)) + suffix)
    image.save(path, **options, **image.info)
    return str(path)


def compare_pages(
    corpus: Corpus, questioned: Sequence[tuple[str, int]], known: Sequence[tuple[str, int]]
) -> np.ndarray:
    """(questioned, known) log10 ratios, NaN where refused. A page is its kind and its index."""
    keys = [(kind, QUESTIONED, index) for kind, index in questioned]
    keys += [(kind, KNOWN, index) for kind, index in known]
    with TemporaryDirectory() as directory:
        paths = list(map_in_parallel(partial(_save_page, corpus, Path(directory)), keys))
        result = samehand.compare(paths[: len(questioned)], paths[len(questioned) :])
    if result.problems:
        raise RuntimeError(f"Generated files could not be read: {result.problems}")
    path_indices = {Path(path).name: index for index, path in enumerate(paths)}
    indices = np.array([path_indices[Path(name).name] for name in result.names])
    log10_lr = np.full((len(questioned), len(known)), np.nan)
    log10_lr[indices[result.questioned], indices[result.known] - len(questioned)] = result.log10_lr
    return log10_lr


def _format_rate(outcomes: np.ndarray) -> str:
    return f"{outcomes.mean():.2%} ({outcomes.sum()} of {outcomes.size})"


def format_rates(log10_lr: np.ndarray, selected: np.ndarray) -> tuple[str, ...]:
    """The table's rates for the pairs in the mask `selected`. Both are (writers, writers)."""
    same = np.eye(len(log10_lr), dtype=bool)
    return (
        _format_rate(log10_lr[selected & ~same] >= 2),
        _format_rate(log10_lr[selected & same] <= -1),
        _format_rate(log10_lr[selected & same] > 0),
        _format_rate(np.isnan(log10_lr[selected])),
    )


def measure_nuisances(
    corpus: Corpus, kinds: Sequence[str], writer_count: int
) -> Iterator[tuple[str, ...]]:
    known_kinds = list(dict.fromkeys([CLEAN, *kinds]))
    questioned, known = (
        [(kind, index) for kind in side_kinds for index in range(writer_count)]
        for side_kinds in (kinds, known_kinds)
    )
    log10_lr = compare_pages(corpus, questioned, known)
    log10_lr = log10_lr.reshape(len(kinds), writer_count, len(known_kinds), writer_count)
    groups = np.arange(writer_count) // WRITERS_PER_QUESTION
    # An incomplete last group is omitted: its writers would have fewer pairs.
    same_question = (groups[:, None] == groups) & (groups < writer_count // WRITERS_PER_QUESTION)
    all_pairs = np.ones_like(same_question)
    for kind, blocks in zip(kinds, log10_lr, strict=True):
        yield kind, "neither" if kind == CLEAN else "one", *format_rates(blocks[:, 0], all_pairs)
        if kind != CLEAN:
            selected = same_question if kind == SHARED_QUESTION else all_pairs
            yield kind, "both", *format_rates(blocks[:, known_kinds.index(kind)], selected)


def measure_no_writing(corpus: Corpus, page_count: int) -> Iterator[tuple[str, ...]]:
    """A page counts if it gets a ratio against either of two clean pages."""
    questioned = [*((NO_WRITING, index) for index in range(page_count)), (CLEAN, 0)]
    log10_lr = compare_pages(corpus, questioned, [(CLEAN, 0), (CLEAN, 1)])
    *has_ratio, control_has_ratio = np.isfinite(log10_lr).any(axis=1)
    if not control_has_ratio:
        raise RuntimeError("The clean control was refused, so the other refusals are no evidence.")
    step = len(generators.DOODLE_STYLES)
    styles = {style: has_ratio[i::step] for i, style in enumerate(generators.DOODLE_STYLES)}
    for style, outcomes in (styles | {"all": has_ratio}).items():
        yield style, f"{sum(outcomes)} of {len(outcomes)}"


def main() -> None:
    all_kinds = [*GENERATORS, NO_WRITING]
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument(
        "kinds", nargs="*", choices=all_kinds, metavar="KIND", help=", ".join(all_kinds)
    )
    parser.add_argument(
        "--writers", type=int, metavar="N", help=f"default: up to {DEFAULT_WRITER_COUNT}"
    )
    parser.add_argument("--split", default="test", choices=("test", "calibration"))
    args = parser.parse_args()
    corpus = load_corpus(args.split)
    max_count = len(corpus.writers)
    writer_count = min(DEFAULT_WRITER_COUNT, max_count) if args.writers is None else args.writers
    if not WRITERS_PER_QUESTION <= writer_count <= max_count:
        parser.error(f"--writers must be {WRITERS_PER_QUESTION} to {max_count}, not {writer_count}")
    kinds = list(dict.fromkeys(args.kinds or all_kinds))
    if nuisance_kinds := [kind for kind in kinds if kind != NO_WRITING]:
        print_table(
            measure_nuisances(corpus, nuisance_kinds, writer_count),
            "Nuisance",
            "Sides",
            "Different writers at 100 or more (target: at most 0.2%)",
            "Same writer at 1/10 or less (at most 2%)",
            "Same writer above 1 (at least 85%)",
            "Refused",
        )
    if NO_WRITING in kinds:
        rows = measure_no_writing(corpus, NO_WRITING_PAGE_COUNT)
        print_table(rows, "Pages without writing", "Given a ratio (target: none)")


if __name__ == "__main__":
    main()
