"""A class check against `verify_cases`: `python -m benchmarks.class_check [--students N]`.

Each `icdar2013` test writer has a two-page script and two known pages. In every twenty students,
two have each other's scripts. Both runs write their reports, on one core.
"""

import argparse
import os
import time
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

import samehand
from benchmarks.tables import print_table
from samehand.case_lists import check_class, pair_scripts
from samehand.io.manifest import read_manifest
from samehand.io.output import write_csv
from samehand.runtime.progress import use_progress_listener
from training.datasets import get_manifest_path

SWAP_INTERVAL = 20


def build_class(directory: Path, student_count: int) -> dict[str, str]:
    """Link the scans under `scripts` and `known`. Returns the true writer of each script."""
    pages = defaultdict(list)
    for entry in read_manifest(get_manifest_path("icdar2013"), ["test"]):
        pages[entry.writer].append(entry.path.resolve())
    names = list(pages)[:student_count]
    writers = {name: name for name in names}
    for first, second in zip(names[::SWAP_INTERVAL], names[1::SWAP_INTERVAL], strict=False):
        writers[first], writers[second] = second, first
    for name in names:
        for side, paths in ("scripts", pages[writers[name]][::2]), ("known", pages[name][1::2]):
            (directory / side / name).mkdir(parents=True)
            for path in paths:
                (directory / side / name / path.name).symlink_to(path)
    rows = [(name, f"scripts/{name}", f"known/{name}") for name in names]
    write_csv(directory / "cases.csv", ("case_number", "questioned", "known"), rows)
    return writers


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--students", type=int, default=200)
    os.environ["SAMEHAND_WORKERS"] = "1"  # So that `process_time` covers all the work.
    event_times = {}

    def record_progress(task: str, done: int, total: int | None) -> None:
        event_times[task] = time.process_time()

    with TemporaryDirectory() as name:
        directory = Path(name)
        writers = build_class(directory, parser.parse_args().students)
        first = next(iter(writers))
        warm_up = samehand.examine(directory / "scripts" / first, directory / "known" / first)
        samehand.write_report(warm_up, directory / "warm-up.html")
        start = time.process_time()
        samehand.verify_cases(directory / "cases.csv", report=directory / "cases")
        middle = time.process_time()
        with use_progress_listener(record_progress):
            students = pair_scripts(directory / "scripts", directory / "known")
            result = check_class(students, report=directory / "class")
        end = time.process_time()
    honest = [student for student in result.students if writers[student.name] == student.name]
    swapped = [student for student in result.students if student not in honest]
    named_count = sum(
        any(match.student == writers[student.name] for match in student.matches)
        for student in swapped
    )
    print_table(
        [
            (f"`verify_cases`, {len(writers)} scripts, CPU", f"{middle - start:.0f} s", ""),
            ("Class check, CPU", f"{end - middle:.0f} s", ""),
            (
                f"  of which {result.comparison_count:,} comparisons between students",
                f"{end - event_times['Checking scripts']:.1f} s",
                "",
            ),
            ("Class check over `verify_cases`", f"{(end - middle) / (middle - start):.2f}", "1.3"),
            *(
                (label, f"{count} of {len(group)}", "")
                for label, count, group in (
                    ("Swapped scripts flagged", sum(s.is_flagged for s in swapped), swapped),
                    ("Swapped scripts matched to their writer", named_count, swapped),
                    ("Honest scripts flagged", sum(s.is_flagged for s in honest), honest),
                    ("Honest scripts with a match", sum(bool(s.matches) for s in honest), honest),
                    ("Honest scripts with two hands", sum(bool(s.hands) for s in honest), honest),
                )
            ),
            ("Flags expected by chance", f"{result.counts.expected:.2g}", ""),
        ]
    )


if __name__ == "__main__":
    main()
