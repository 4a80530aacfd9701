"""`verify_cases`: one case for each row of a table."""

import logging
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from samehand.calibration.verbal_scale import format_lr
from samehand.case_lists.doubt import count_flags, get_doubt_sort_key
from samehand.case_lists.outputs import ReportPaths, prepare_outputs
from samehand.diagnostics.diagnostic import Diagnostic, serialize_diagnostics
from samehand.diagnostics.display import displayable
from samehand.diagnostics.phrases import format_count
from samehand.diagnostics.terms import API_TERMS, Terms
from samehand.errors import FileError, UsageError
from samehand.evaluation.population_loading import PopulationInput, open_population
from samehand.io.output import PathName, write_csv, write_file
from samehand.io.selection import apply_selection, apply_selections, apply_zones
from samehand.io.table import TableRow, read_table, resolve_cell_path
from samehand.methods.protocol import Method
from samehand.methods.registry import DEFAULT_METHOD, get_method
from samehand.population.model import Population
from samehand.report.output import write_report
from samehand.runtime.parallel import map_in_parallel
from samehand.runtime.progress import track_progress
from samehand.workflows.request import check_options
from samehand.workflows.result import Result
from samehand.workflows.verify import examine

logger = logging.getLogger(__name__)

_CHANCE_CONDITION = "no case had two writers"
_COLUMN_ALIASES = {
    "case": "case_number",
    "note": "notes",
    **dict.fromkeys(("page", "questioned_page", "questioned_pages"), "pages"),
    **dict.fromkeys(("regions", "questioned_region", "questioned_regions"), "region"),
    "known_page": "known_pages",
    "known_regions": "known_region",
}
_OPTIONAL_COLUMNS = (
    *("case_number", "pages", "region", "known_pages", "known_region", "text", "known_text"),
    *("sentence", "known_sentence", "examiner", "notes"),
)
_UNSUPPORTED_COLUMNS = {
    **{
        name: Diagnostic("table.use_option", option=name)
        for name in ("method", "population", "false_accept")
    },
    **{
        f"{sample}_{selection}": Diagnostic("table.use_sentence_file")
        for sample in ("sentence", "known_sentence")
        for selection in ("pages", "region")
    },
    "sentence_text": Diagnostic("table.rename_column", column="text"),
    "known_sentence_text": Diagnostic("table.rename_column", column="known_text"),
}
_SUMMARY_COLUMNS = (
    *("case_number", "questioned", "known", "outcome", "reason", "score", "log10_lr", "verbal"),
    *("decision", "warnings", "report"),
)


@dataclass(frozen=True)
class ListedCase:
    """One row: its result, or the `problem` that prevented it."""

    case_number: str
    questioned: str
    known: str
    result: Result | None = None
    problem: Diagnostic | None = None
    report: str | None = None

    @property
    def label(self) -> str:
        return self.case_number or self.questioned

    def to_dict(self) -> dict[str, Any]:
        empty_fields = dict.fromkeys(("score", "log10_lr", "verbal"))
        refusal, warnings = (
            (self.result.reason, self.result.warnings) if self.result else (None, ())
        )
        reason = refusal if self.result else self.problem
        problems = [self.problem] if self.problem else []
        return {
            **{name: getattr(self, name) for name in ("case_number", "questioned", "known")},
            **(self.result.to_dict() if self.result else {"outcome": "error", **empty_fields}),
            "reason": reason,
            "reason_code": reason.code if reason else None,
            "report": self.report,
            "diagnostics": serialize_diagnostics(refusal, warnings, problems),
        }


@displayable(lambda case_list: [case_list.lines()[-1], *case_list.lines()[:-2]])
@dataclass(frozen=True, eq=False)
class CaseList:
    """The cases in the table's order."""

    cases: Sequence[ListedCase]
    population: Population

    @property
    def problems(self) -> list[Diagnostic]:
        return [case.problem for case in self.cases if case.problem]

    def to_dict(self) -> dict[str, Any]:
        return {
            "cases": [case.to_dict() for case in self.cases],
            "problems": self.problems,
            "diagnostics": serialize_diagnostics(problems=self.problems),
        }

    def lines(self, terms: Terms = API_TERMS) -> list[str]:
        lines = []
        for case in self.cases:
            result = case.result
            if result is None or result.log10_lr is None:
                reason = result.reason if result else None
                status = f"refused. {reason.reword(terms)}" if reason else "not run; see below."
                lines.append(f"{case.label}: {status}")
                continue
            decision = f"; {result.decision}" if result.decision else ""
            lines.append(f"{case.label}: {format_lr(result.log10_lr)}, {result.verbal}{decision}.")
            lines += [f"  Warning: {warning.reword(terms)}" for warning in result.warnings]
        counts = count_flags((case.result for case in self.cases), self.population)
        return [
            *lines,
            "",
            f"Compared: {counts.compared:,} of {format_count(len(self.cases), 'case')}. "
            + counts.format_sentences(_CHANCE_CONDITION),
        ]


def verify_cases(
    table: PathName,
    *,
    csv: PathName | None = None,
    report: PathName | None = None,
    method: str | Method = DEFAULT_METHOD,
    population: PopulationInput = None,
    text: str | None = None,
    false_accept: float | None = None,
    examiner: str = "",
    notes: str = "",
    zones: Sequence[str] = (),
) -> CaseList:
    """Run `verify` on each row of a table. A failed row is reported, and the others still run.

    Args:
        table: has the columns `questioned` and `known`, with paths relative to it.
        csv: where to write the summary.
        report: a directory for the reports and their index, or the index's path, FILE.html. The
            index lists the lowest ratio first.
        zones: the zone types to use of PAGE XML and ALTO files.
    """
    resolved_method = get_method(method)
    resolved_population = open_population(population, resolved_method)
    check_options(resolved_method, resolved_population, text, false_accept)
    rows = read_table(
        table,
        ("questioned", "known"),
        _OPTIONAL_COLUMNS,
        aliases=_COLUMN_ALIASES,
        unsupported=_UNSUPPORTED_COLUMNS,
    )
    columns = ("questioned", "known", "sentence", "known_sentence")
    paths = {
        path for row in rows for name in columns for path in _resolve_paths(table, row.cells[name])
    }
    inputs = [table, resolved_population.name, *paths]
    labels = [row.cells["case_number"] or row.cells["questioned"] for row in rows]
    report_paths = prepare_outputs(labels, csv, _SUMMARY_COLUMNS, report, inputs)
    # A path is opened once in each worker; a population itself would be sent with every case.
    options = {"method": method, "population": population, "false_accept": false_accept}
    defaults = {"text": text or "", "examiner": examiner, "notes": notes}
    run_case = partial(
        _run_case,
        table=table,
        options=options,
        defaults=defaults,
        zones=zones,
        report_paths=report_paths,
    )
    logger.info("Running %d cases from %s with %s", len(rows), table, resolved_method.name)
    cases = list(
        track_progress(
            map_in_parallel(run_case, list(enumerate(rows, 1))), "Running cases", len(rows)
        )
    )
    if csv is not None:
        write_csv(csv, _SUMMARY_COLUMNS, map(_build_summary_row, cases), inputs)
    if report_paths is not None:
        write_file(report_paths.index, _render_index(cases, resolved_population), inputs)
    return CaseList(cases, resolved_population)


def _render_index(cases: Sequence[ListedCase], population: Population) -> str:
    from samehand.report.case_list import IndexRow, render_case_list

    rows = [
        IndexRow(case.label, case.result or case.problem or "", case.report)
        for case in sorted(cases, key=lambda case: get_doubt_sort_key(case.result))
    ]
    counts = count_flags((case.result for case in cases), population)
    return render_case_list(rows, [counts.format_sentences(_CHANCE_CONDITION)])


def _resolve_paths(table: PathName, cell: str) -> list[Path]:
    """Split `cell` at `|`, `;` and line breaks, unless all of it names an existing file."""
    single_path = resolve_cell_path(table, cell)
    if cell and os.path.lexists(single_path):
        return [single_path]
    return [
        resolve_cell_path(table, part.strip()) for part in re.split(r"[|;\n]", cell) if part.strip()
    ]


def _run_case(
    numbered_row: tuple[int, TableRow],
    table: PathName,
    options: Mapping[str, Any],
    defaults: Mapping[str, str],
    zones: Sequence[str],
    report_paths: ReportPaths | None,
) -> ListedCase:
    row_number, row = numbered_row
    cells = row.cells | {name: row.cells[name] or value for name, value in defaults.items()}
    listed_case = ListedCase(cells["case_number"], cells["questioned"], cells["known"])
    pages, regions, texts = (
        cells[f"known_{name}"].split("|") if cells[f"known_{name}"] else []
        for name in ("pages", "region", "text")
    )
    sentence = resolve_cell_path(table, cells["sentence"]) if cells["sentence"] else None
    try:
        questioned = apply_selection(
            resolve_cell_path(table, cells["questioned"]), cells["pages"], cells["region"]
        )
        known = apply_selections(
            _resolve_paths(table, cells["known"]), pages, regions, [] if sentence else texts
        )
        questioned, *known = apply_zones([questioned, *known], zones)
        case = examine(
            questioned,
            known,
            text=cells["text"] or None,
            sentence=sentence,
            known_sentence=apply_selections(
                _resolve_paths(table, cells["known_sentence"]), texts=texts if sentence else []
            ),
            **options,
        )
        listed_case = replace(listed_case, result=case.result)
        if report_paths is not None:
            path = report_paths.get_path(row_number)
            details = {name: cells[name] for name in ("case_number", "examiner", "notes")}
            write_report(case, path, **details)
            listed_case = replace(listed_case, report=path.name)
    except (FileError, UsageError) as error:
        return replace(
            listed_case, problem=error.diagnostic.with_context(f"{table}, line {row.line}")
        )
    return listed_case


def _build_summary_row(case: ListedCase) -> list[object]:
    values = case.to_dict()
    values["warnings"] = " ".join(values.get("warnings", ()))
    return [values.get(name) for name in _SUMMARY_COLUMNS]
