"""Where `compare` spends its time on many pages: `python -m benchmarks.many_pairs [PAGES]`."""

import argparse
import tempfile
import time
from pathlib import Path

import samehand
from benchmarks.tables import print_table
from samehand.io.manifest import read_manifest
from samehand.io.output import write_csv
from samehand.runtime.progress import use_progress_listener
from samehand.workflows.compare import ComparisonRow
from training.datasets import get_manifest_path

DATASETS = ("icdar2013", "csafe", "icfhr2012_arabic")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pages", nargs="?", type=int, default=2000)
    paths = [entry.path for name in DATASETS for entry in read_manifest(get_manifest_path(name))]
    last_event_times = {}

    def record_progress(task: str, done: int, total: int | None) -> None:
        last_event_times[task] = time.perf_counter()

    start = time.perf_counter()
    with use_progress_listener(record_progress):
        comparison = samehand.compare(paths[: parser.parse_args().pages])
    compare_end = time.perf_counter()
    with tempfile.TemporaryDirectory() as directory:
        write_csv(Path(directory, "pairs.csv"), ComparisonRow._fields, comparison)
    write_end = time.perf_counter()
    pairs_s = compare_end - last_event_times["Reading files"]
    total_s = compare_end - start
    rows = [
        (f"Reading {len(comparison.names):,} pages", f"{total_s - pairs_s:.1f} s", ""),
        (f"{len(comparison):,} pairs, with the search for copies", f"{pairs_s:.1f} s", ""),
        ("Share of the time spent on the pairs", f"{pairs_s / total_s:.1%}", "under 10%"),
        ("Writing the table", f"{write_end - compare_end:.1f} s", ""),
    ]
    print_table(rows)


if __name__ == "__main__":
    main()
