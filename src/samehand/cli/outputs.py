"""The output files of commands."""

import os
from collections.abc import Sequence

from samehand.errors import UsageError
from samehand.io.output import Headers, check_output_path


def check_outputs(
    report: str | None,
    inputs: Sequence[str | None],
    *,
    table: str | None = None,
    headers: Headers = (),
) -> None:
    """Validate `report` and `table` before the work. `inputs` may name a file not yet created."""
    if table:
        check_output_path(table, inputs, headers=headers)
    if report:
        check_output_path(report, inputs, kind="report")
    used_paths = {os.path.realpath(path) for path in inputs if path}
    for path in filter(None, (table, report)):
        if os.path.realpath(path) in used_paths:
            raise UsageError("output.duplicate_path", path=path)
        used_paths.add(os.path.realpath(path))


def write_optional_report(result: object, path: str | None, **details: str) -> None:
    """Write the report of `result` if `path` is given. Only then is the renderer imported."""
    if path:
        from samehand.report.output import write_report

        write_report(result, path, **details)
