"""`samehand evaluate`: error rates on a labelled dataset."""

import argparse

from samehand.cli.options import (
    add_false_accept_option,
    add_json_option,
    add_labelled_options,
    add_method_option,
    add_population_option,
)

_EXAMPLES = """\
examples:
  samehand evaluate writers/ --report validation.html
  samehand evaluate manifest.csv --split test --csv trials.csv
  samehand evaluate words.csv --method same-text --references 5 --units 3

A manifest has the columns path and writer, and may have document, text, forgery and split.
A folder with a folder for each writer will do instead. A population that holds the same
scans is cross-validated by writer."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "samehand evaluate MANIFEST [options]"
    parser.epilog = _EXAMPLES
    add_argument = parser.add_argument
    add_argument(
        "manifest", metavar="MANIFEST", help="a table of scans, or a folder of writers' folders"
    )
    add_method_option(parser)
    add_population_option(parser)
    add_json_option(parser)
    add_argument("--report", metavar="FILE.html", help="write a validation report")
    add_argument("--csv", metavar="FILE", help="write every trial: its label, score and ratios")
    add_argument(
        "--references",
        type=int,
        metavar="N",
        help="known documents, or known samples of each unit. "
        "Default: 1; 5 for signature and decision-fusion",
    )
    add_argument("--units", type=int, metavar="N", help="words or characters fused. Default: all")
    add_argument(
        "--pairs",
        choices=("all", "different-text", "same-text"),
        default="all",
        help="which pairs of running text count, going by the manifest's text. Default: all",
    )
    add_false_accept_option(parser, "also measure the decisions made for this rate")
    add_argument(
        "--repeats", type=int, default=10, metavar="N", help="of the random draws. Default: 10"
    )
    add_labelled_options(parser)


def run_command(args: argparse.Namespace) -> int:
    from samehand.cli.outputs import check_outputs, write_optional_report
    from samehand.cli.terminal import print_result
    from samehand.workflows.evaluate import evaluate
    from samehand.workflows.evaluation_result import TRIAL_COLUMNS

    inputs = [args.manifest, args.population]
    check_outputs(args.report, inputs, table=args.csv, headers=[TRIAL_COLUMNS])
    names = ("split", "method", "population", "references", "units", "pairs", "false_accept")
    options = {name: getattr(args, name) for name in (*names, "order", "repeats", "seed")}
    evaluation = evaluate(args.manifest, **options, zones=args.zone, csv=args.csv)
    write_optional_report(evaluation, args.report)
    outputs = {"Table": args.csv, "Report": args.report}
    return print_result(evaluation, args.json, outputs, evaluation.problems)
