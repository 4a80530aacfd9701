"""The output files of a list of cases: a summary table, an index page and numbered reports."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from samehand.diagnostics.diagnostic import Diagnostic
from samehand.errors import FileError, UsageError
from samehand.io.output import (
    PathName,
    check_output_path,
    create_directory,
    detect_output_kind,
    write_csv,
    write_file,
)

HANDS_SUFFIX = "-hands"
_UNFINISHED = Diagnostic("output.run_unfinished")


@dataclass(frozen=True)
class ReportPaths:
    """The reports lie beside `index`, and are named by row number."""

    index: Path

    def get_path(self, row_number: int, suffix: str = "") -> Path:
        stem = "case" if self.index.name == "index.html" else self.index.stem
        return self.index.with_name(f"{stem}-{row_number:03}{suffix}.html")


def prepare_outputs(
    labels: Sequence[str],
    csv: PathName | None,
    csv_header: Sequence[str],
    report: PathName | None,
    inputs: Iterable[object],
) -> ReportPaths | None:
    """Check the output paths, and invalidate an earlier run's files. None without `report`."""
    paths = None if report is None else ReportPaths(_resolve_index_path(report))
    if csv is not None:
        if paths is not None and Path(csv).resolve() == paths.index.resolve():
            raise UsageError("output.duplicate_path", path=csv)
        check_output_path(csv, inputs, headers=[csv_header])
    if paths is not None:
        check_output_path(paths.index, inputs, kind="report")
        _invalidate_earlier_reports(paths, labels)
        if csv is not None and Path(csv).is_file() and Path(csv).stat().st_size:
            write_csv(csv, csv_header, [])
    return paths


def _resolve_index_path(report: PathName) -> Path:
    if Path(report).suffix.lower() in (".html", ".htm"):
        return Path(report)
    return create_directory(report) / "index.html"


def _invalidate_earlier_reports(paths: ReportPaths, labels: Sequence[str]) -> None:
    """Delete an earlier run's reports, and reset the index that links to them.

    Reports are named by row number, so an old link would open another person's new report. This
    precedes the first case, because a run can be interrupted at any point.
    """
    from samehand.report.case_list import IndexRow, count_listed_cases, render_case_list

    try:
        is_report = detect_output_kind(paths.index) == "report"
        earlier_count = (
            count_listed_cases(paths.index.read_text("utf-8", "replace")) if is_report else 0
        )
        for row_number in range(1, max(earlier_count, len(labels)) + 1):
            for path in (paths.get_path(row_number), paths.get_path(row_number, HANDS_SUFFIX)):
                if detect_output_kind(path) == "report":
                    path.unlink()
    except OSError as error:
        raise FileError(
            "output.stale_report", path=error.filename, os_error=error.strerror
        ) from error
    if is_report or not paths.index.exists():
        rows = [IndexRow(label, _UNFINISHED) for label in labels]
        write_file(paths.index, render_case_list(rows))
