"""Accuracy of clustering and writer change detection.

python -m benchmarks.collections [group] [wills] [hands] [one-hand] [passages] [--split S]

The collections are kept in `RUNS_DIRECTORY`, so a second run does not index again.
"""

import argparse
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np

import samehand
from benchmarks.splices import (
    MULTI_WRITER_PATTERNS,
    SINGLE_WRITER_PATTERNS,
    Splice,
    generate_splices,
    generate_spreads,
    generate_worksheets,
)
from benchmarks.tables import Row, print_table
from samehand.io.manifest import read_manifest
from samehand.io.pages import read_pages
from samehand.methods.free_text.preprocessing import preprocess_page
from samehand.runtime.parallel import map_in_parallel
from training.datasets import RUNS_DIRECTORY, get_manifest_path

SPLICED_PAGE_COUNT = 150
SINGLE_WRITER_DATASETS = ("csafe", "icfhr2012_arabic", "french_pages", "kannada")


def build_collection(dataset: str, split: str) -> Path:
    path = RUNS_DIRECTORY / "collections" / f"{dataset}-{split}.db"
    path.parent.mkdir(parents=True, exist_ok=True)
    run = samehand.index(path, get_manifest_path(dataset), split=split)
    assert not run.problems, run.problems
    return path


def compute_pairwise_f1(groups: np.ndarray, writers: np.ndarray) -> float:
    same_group, same_writer = (
        np.triu(labels == labels[:, None], 1) for labels in (groups, writers)
    )
    return 2 * (same_group & same_writer).sum() / (same_group.sum() + same_writer.sum())


def measure_grouping(split: str) -> Iterator[Row]:
    mixed = build_collection("icdar2013", split)
    entries = read_manifest(get_manifest_path("icdar2013"), [split])
    english = mixed.with_stem(f"{mixed.stem}-english")
    english.write_bytes(mixed.read_bytes())
    samehand.remove_pages(
        english, [entry.path for entry in entries if not entry.text.startswith("english")]
    )
    for collection, kind, target in ((english, "English", "at least 0.9"), (mixed, "mixed", "")):
        grouping = samehand.group(collection)
        singleton_groups = -np.arange(1, len(grouping.refused) + 1)
        writers = np.array([page.writer for page in (*grouping.pages, *grouping.refused)])
        f1 = compute_pairwise_f1(np.r_[grouping.groups, singleton_groups], writers)
        value = f"{f1:.3f} ({grouping.groups.max()} groups of {len(set(writers))} writers)"
        yield f"`group`, {len(writers):,} {kind} pages: pairwise F1", value, target


def measure_wills(split: str) -> Iterator[Row]:
    """Through their ALTO main zones. Only pairs of different testators can be trusted."""
    manifest = get_manifest_path("wills")
    testators = {entry.path.name: entry.writer for entry in read_manifest(manifest, [split])}
    layouts = [manifest.parent / "alto" / f"{Path(name).stem}.xml" for name in testators]
    layouts = [path for path in layouts if path.exists()]
    collection = RUNS_DIRECTORY / "collections" / f"wills-alto-{split}.db"
    collection.parent.mkdir(parents=True, exist_ok=True)
    run = samehand.index(collection, layouts, zones=["MainZone"])
    assert not run.problems, run.problems
    grouping = samehand.group(collection)
    names = [Path(page.path).name for page in grouping.pages]
    used = f"{len(set(names)) / len(layouts):.1%} ({len(set(names))} of {len(layouts)})"
    yield "Wills through their ALTO main zones: pages used", used, "at least 95%"
    writers = np.array([testators[name] for name in names])
    is_grouped = np.triu(grouping.groups == grouping.groups[:, None], 1)
    for name, is_counted, target in (
        ("different wills", writers != writers[:, None], "at most 0.05%"),
        ("one will's pages, not always in one hand,", writers == writers[:, None], ""),
    ):
        count, total = (is_grouped & is_counted).sum(), np.triu(is_counted, 1).sum()
        yield f"Pairs of {name} in one group", f"{count / total:.2%} ({count} of {total})", target


def predict_line_writers(page: Splice) -> np.ndarray:
    """The writer label that `hands` predicts for each line: that of the segment at its centre."""
    segments = samehand.hands(page.pixels).segments
    if not segments:
        return np.zeros(len(page.line_centres_px), int)
    edges = [(a.bottom + b.top) / 2 for a, b in pairwise(segments)]
    return np.array([segment.hand for segment in segments])[
        np.searchsorted(edges, page.line_centres_px)
    ]


def count_detected_changes(expected: np.ndarray, predicted: np.ndarray) -> tuple[int, int, int]:
    """The counts of true changes, of those detected within one line, and of false detections."""
    is_near = (
        np.abs(np.flatnonzero(np.diff(expected))[:, None] - np.flatnonzero(np.diff(predicted))) <= 1
    )
    return len(is_near), is_near.any(axis=1).sum(), is_near.shape[1] - is_near.any(axis=1).sum()


def measure_writer_changes(split: str) -> Iterator[Row]:
    counts, reidentified = np.zeros(3, int), []
    for page in generate_splices(split, MULTI_WRITER_PATTERNS, SPLICED_PAGE_COUNT):
        predicted = predict_line_writers(page)
        counts += count_detected_changes(page.writers, predicted)
        if page.writers[-1] == 0:
            reidentified.append(
                predicted[1] == predicted[-2] != predicted[np.argmax(page.writers) + 1]
            )
    change_count, detected_count, false_count = counts
    yield (
        f"`hands`: of {change_count} changes, found within one line",
        f"{detected_count / change_count:.1%}",
        "at least 90%",
    )
    yield f"Further changes marked on those {SPLICED_PAGE_COUNT} pages", str(false_count), ""
    yield f"Of {len(reidentified)} returning hands, recognised", f"{np.mean(reidentified):.1%}", ""
    false_alarms = [
        samehand.hands(page.pixels).count > 1
        for page in generate_splices(split, SINGLE_WRITER_PATTERNS, SPLICED_PAGE_COUNT)
    ]
    name = f"Of {len(false_alarms)} pages spliced from one writer, with a false change"
    yield name, f"{np.mean(false_alarms):.1%}", "at most 3%"


def classify_filtering(sample: Path | np.ndarray) -> list[str]:
    """For each page, what the single-writer filter does: "kept", "trimmed" or "refused"."""
    return [
        "kept" if page.ink is page.handwriting else "refused" if page.ink is None else "trimmed"
        for page in map(preprocess_page, read_pages(samehand.Source(sample)))
    ]


def measure_single_writer_filter(split: str) -> Iterator[Row]:
    """How often the filter triggers on single-writer pages, on wills, and on splices."""

    def list_paths(*datasets: str) -> list[Path]:
        manifests = (read_manifest(get_manifest_path(dataset)) for dataset in datasets)
        return [entry.path for entries in manifests for entry in entries if entry.split == split]

    count = SPLICED_PAGE_COUNT // 3
    two_writers, one_writer = zip(*generate_spreads(split, count), strict=True)
    for name, samples, target in (
        (
            "real single-writer pages",
            list_paths("icdar2013", *SINGLE_WRITER_DATASETS),
            "at most 0.3% refused",
        ),
        ("wills", list_paths("wills"), "at most 4% refused"),
        (
            "pages spliced from several writers",
            [page.pixels for page in generate_splices(split, MULTI_WRITER_PATTERNS, count)],
            "",
        ),
        ("spreads by two writers", two_writers, ""),
        ("spreads by one writer", one_writer, ""),
    ):
        outcomes = [
            outcome for pages in map_in_parallel(classify_filtering, samples) for outcome in pages
        ]
        counts = f"{outcomes.count('refused')} refused, {outcomes.count('trimmed')} trimmed"
        yield f"Of {len(outcomes):,} {name}, for a second hand", counts, target


def measure_passages(split: str) -> Iterator[Row]:
    """Worksheets with one photocopied line, through `compare`. A refusal is a ratio of 1."""
    comparisons = [
        samehand.compare(sheets[:1], sheets[1:])
        for sheets in generate_worksheets(split, SPLICED_PAGE_COUNT // 3)
    ]
    log10_lrs = np.array([comparison.log10_lr for comparison in comparisons])
    strangers, writers = np.nan_to_num(log10_lrs).T
    name = f"Of {len(comparisons)} worksheets"
    yield f"{name}: strangers at 100 or more", str((strangers >= 2).sum()), "at most 0.2%"
    yield f"{name}: true writers at 1/10 or less", str((writers <= -1).sum()), "at most 2%"
    yield f"{name}: true writers above 1", f"{(writers > 0).mean():.0%}", "at least 85%"
    yield f"{name}: pairs refused", f"{np.isnan(log10_lrs).mean():.0%}", ""


def main() -> None:
    parts = {
        "group": measure_grouping,
        "wills": measure_wills,
        "hands": measure_writer_changes,
        "one-hand": measure_single_writer_filter,
        "passages": measure_passages,
    }
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(parts)}; by default all")
    parser.add_argument("--split", default="test")
    args = parser.parse_args()
    print_table(row for name in args.parts or parts for row in parts[name](args.split))


if __name__ == "__main__":
    main()
