"""`samehand verify`: one case, or a list of cases."""

import argparse
from collections.abc import Iterable
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING

from samehand.cli.options import (
    add_false_accept_option,
    add_json_option,
    add_method_option,
    add_population_option,
    add_selection_options,
    add_text_option,
    get_regions_text,
)
from samehand.errors import UsageError
from samehand.methods.registry import DEFAULT_METHOD

if TYPE_CHECKING:
    from samehand.cases.table import CaseTable
    from samehand.io.source import Source
    from samehand.workflows.case import Case

_SQLITE_SIGNATURE = b"SQLite format 3\0"
_EXAMPLES = """\
examples:
  samehand verify --example
  samehand verify note.jpg --known letter.pdf form.png --report case.html
  samehand verify exam.pdf --pages 2-5 --known own/ --json
  samehand verify line.png --known a.png b.png --method same-text --text "the words"
  samehand verify cheque.png --known signatures/ --method signature
  samehand verify note.jpg --subject Ann ann/ --subject "Bo Li" bo1.png bo2.png
  samehand verify exported.samehand --report case.html
  samehand verify --cases students.csv --csv summary.csv --report reports/

A list of cases has the columns questioned and known (several joined by |), and may
have case_number, pages, region, known_pages, known_region, text, examiner and notes.

Exit status: 0 compared, whichever way the evidence points; 2 a wrong call or an
unreadable file; 3 refused."""
_SINGLE_CASE_OPTIONS = (
    *("questioned", "known", "example", "pages", "region", "known_pages", "known_region"),
    *("known_text", "sentence", "known_sentence", "sample_file", "case_number", "subject"),
    "summary",
)
_KNOWN_OPTIONS = (
    "known",
    "known_pages",
    "known_region",
    "known_text",
    "sentence",
    "known_sentence",
)
# A case file holds these itself.
_CASE_FILE_OPTIONS = (
    *_KNOWN_OPTIONS,
    *("subject", "pages", "region", "zone", "text", "false_accept", "sample_file"),
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = (
        "samehand verify QUESTIONED --known PATH... [options]\n"
        "       samehand verify QUESTIONED --subject NAME PATH... [--subject ...] [options]\n"
        "       samehand verify CASE.samehand [options]\n"
        "       samehand verify --cases FILE.csv [options]"
    )
    parser.epilog = _EXAMPLES
    add_argument = parser.add_argument
    add_argument(
        "questioned",
        nargs="?",
        metavar="QUESTIONED",
        help="an image, a PDF or a folder of them; or a case file, whose log records the run",
    )
    path_list_options = {"nargs": "+", "action": "extend", "default": [], "metavar": "PATH"}
    add_argument("--known", help="writing known to be by one person", **path_list_options)  # type: ignore[arg-type]
    add_argument(
        "--subject",
        nargs="+",
        action="append",
        default=[],
        metavar=("NAME PATH", "PATH"),
        help="a named person and their known writing, in place of --known; may be repeated",
    )
    add_argument("--example", action="store_true", help="run the bundled synthetic example")
    add_method_option(parser)
    add_population_option(parser)
    add_json_option(parser)
    add_false_accept_option(parser, "also accept or reject, with this share of false accepts")

    add_selection_options(parser, "the questioned file")
    add_text_option(parser)
    scope = "for the known files: once for all, or once for each in order"
    for name, metavar, note in (
        ("pages", "LIST", " ('all' for a whole file)"),
        ("region", "BOX", " ('all' for a whole page; + joins boxes)"),
        ("text", "TEXT", ""),
    ):
        help_text = f"--{name} {scope}{note}"
        add_argument(
            f"--known-{name}", action="append", default=[], metavar=metavar, help=help_text
        )
    add_argument("--sentence", metavar="PATH", help="questioned handwriting that backs a signature")
    add_argument("--known-sentence", help="known handwriting for --sentence", **path_list_options)  # type: ignore[arg-type]
    add_argument(
        "--sample-file",
        nargs="+",
        action="append",
        default=[],
        metavar=("NAME PATH", "KEY=VALUE"),
        help="add a file to the sample NAME, which then stands in place of a path; the keys pages, "
        "region and text apply to this file alone; may be repeated",
    )

    add_argument = parser.add_argument_group("reports and lists of cases").add_argument
    add_argument(
        "--report", metavar="FILE.html", help="write a report; with --cases, a folder of them"
    )
    add_argument("--summary", metavar="FILE.html", help="write a one-page summary for lay readers")
    add_argument("--case-number", default="", metavar="TEXT", help="shown in the report")
    add_argument("--examiner", default="", metavar="NAME", help="shown in the report")
    add_argument("--notes", default="", metavar="TEXT", help="shown in the report")
    add_argument("--cases", metavar="FILE.csv", help="run one case for each row of this table")
    add_argument("--csv", metavar="FILE", help="with --cases, write the summary table")


def run_command(args: argparse.Namespace) -> int:
    if args.cases:
        return _run_cases(args)
    if args.csv:
        raise UsageError("command.csv_without_cases")
    if args.example:
        _set_example_paths(args)
    if args.questioned is not None and _is_case_file(args.questioned):
        return _run_case_file(args)
    if args.questioned is None or not (args.known or args.subject):
        raise UsageError("command.missing_samples")
    return _run_subjects(args) if args.subject else _run_case(args)


def _run_case(args: argparse.Namespace) -> int:
    from samehand.cli.terminal import print_lines, print_result
    from samehand.io.selection import apply_selection, apply_selections
    from samehand.workflows.verify import examine

    sentence = [args.sentence] if args.sentence else []
    (questioned,), known, sentence, known_sentence = _resolve_samples(
        args, [args.questioned], args.known, sentence, args.known_sentence
    )
    known_texts = ((), args.known_text) if args.sentence else (args.known_text, ())
    case = examine(
        apply_selection(questioned, args.pages, get_regions_text(args)),
        apply_selections(known, args.known_pages, args.known_region, known_texts[0]),
        method=args.method,
        population=args.population,
        text=args.text,
        false_accept=args.false_accept,
        sentence=sentence[0] if sentence else None,
        known_sentence=apply_selections(known_sentence, texts=known_texts[1]),
    )
    _write_reports(case, args)
    if args.example and not args.json:
        print_lines(["This example is synthetic: no person wrote it.", ""])
    return print_result(case.result, args.json, _get_report_paths(args), refusal=case.result.reason)


def _run_subjects(args: argparse.Namespace) -> int:
    hint = "--sample-file gives the pages, region or text of a subject's file."
    _reject_options(args, _KNOWN_OPTIONS, "--subject", hint)
    paths_by_name: dict[str, list[str]] = {}
    for name, *paths in args.subject:
        if not paths:
            raise UsageError("workspace.case.subject_without_paths", name=name)
        paths_by_name.setdefault(name, []).extend(paths)

    from samehand.cases.subjects import verify_subjects
    from samehand.io.selection import apply_selection

    (questioned,), *known = _resolve_samples(args, [args.questioned], *paths_by_name.values())
    table = verify_subjects(
        apply_selection(questioned, args.pages, get_regions_text(args)),
        dict(zip(paths_by_name, known, strict=True)),
        method=args.method,
        population=args.population,
        text=args.text,
        false_accept=args.false_accept,
    )
    return _print_table(table, args)


def _run_case_file(args: argparse.Namespace) -> int:
    hint = "The case holds its own exhibits and settings, which the web app edits."
    changed_method = ("method",) if args.method != DEFAULT_METHOD else ()
    _reject_options(args, (*_CASE_FILE_OPTIONS, *changed_method), "a case file", hint)

    from samehand.cases.running import verify_case_file

    _resolve_samples(args, [args.questioned])
    return _print_table(verify_case_file(args.questioned, population=args.population), args)


def _is_case_file(path: str) -> bool:
    """By content. This avoids the imports of `samehand.cases` for an ordinary comparison."""
    with suppress(OSError, ValueError):
        if Path(path).is_file():
            with Path(path).open("rb") as file:
                return file.read(len(_SQLITE_SIGNATURE)) == _SQLITE_SIGNATURE
    return False


def _reject_options(args: argparse.Namespace, names: Iterable[str], other: str, hint: str) -> None:
    for name in names:
        if getattr(args, name):
            argument = f"--{name.replace('_', '-')}"
            raise UsageError(
                "workspace.case.conflicting_argument", argument=argument, other=other, hint=hint
            )


def _resolve_samples(args: argparse.Namespace, *path_lists: list[str]) -> list[list[Source]]:
    """The source of each path or `--sample-file` name. Checks that the report replaces none."""
    from samehand.io.output import check_output_path
    from samehand.io.selection import apply_zones, parse_sample_files

    samples, paths = parse_sample_files(args.sample_file), list(chain(*path_lists))
    if unused := samples.keys() - paths:
        raise UsageError("command.unused_sample", name=min(unused))
    sources = apply_zones([samples.get(path, path) for path in paths], args.zone)
    for path in filter(None, (args.report, args.summary)):
        check_output_path(path, [*sources, args.population], kind="report")
    if args.report and args.summary and Path(args.report).resolve() == Path(args.summary).resolve():
        raise UsageError("output.duplicate_path", path=args.summary)
    remaining = iter(sources)
    return [list(islice(remaining, len(each))) for each in path_lists]


def _get_report_paths(args: argparse.Namespace) -> dict[str, str | None]:
    return {"Report": args.report, "Summary": args.summary}


def _write_reports(result: Case | CaseTable, args: argparse.Namespace) -> None:
    if not (args.report or args.summary):
        return

    from samehand.report.case_table import build_single_table
    from samehand.report.output import write_report
    from samehand.workflows.case import Case

    table = build_single_table(result) if isinstance(result, Case) else result
    details = {"case_number": args.case_number, "examiner": args.examiner, "notes": args.notes}
    for path, is_summary in ((args.report, False), (args.summary, True)):
        if path:
            write_report(table, path, summary=is_summary, **details)


def _print_table(table: CaseTable, args: argparse.Namespace) -> int:
    from samehand.cli.terminal import print_result

    _write_reports(table, args)
    return print_result(table, args.json, _get_report_paths(args), refusal=table.reason)


def _set_example_paths(args: argparse.Namespace) -> None:
    from samehand.population.archive import BUNDLED_DIRECTORY

    if args.questioned or args.known or args.subject:
        raise UsageError("command.example_with_samples")
    args.questioned = str(BUNDLED_DIRECTORY / "example" / "questioned.png")
    args.known = [str(BUNDLED_DIRECTORY / "example" / f"known-{number}.png") for number in (1, 2)]


def _run_cases(args: argparse.Namespace) -> int:
    for name in _SINGLE_CASE_OPTIONS:
        if getattr(args, name):
            argument = "QUESTIONED" if name == "questioned" else f"--{name.replace('_', '-')}"
            raise UsageError("command.single_case_argument", argument=argument)

    from samehand.case_lists import verify_cases
    from samehand.cli.terminal import print_result

    cases = verify_cases(
        args.cases,
        method=args.method,
        population=args.population,
        text=args.text,
        false_accept=args.false_accept,
        csv=args.csv,
        report=args.report,
        examiner=args.examiner,
        notes=args.notes,
        zones=args.zone,
    )
    output_paths = {"Summary": args.csv, "Reports": args.report}
    return print_result(cases, args.json, output_paths, cases.problems)
