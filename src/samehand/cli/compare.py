"""`samehand compare`: every pair of many files."""

import argparse

from samehand.cli.options import (
    add_json_option,
    add_method_option,
    add_population_option,
    add_text_option,
    add_zone_option,
)

_EXAMPLES = """\
examples:
  samehand compare scripts/ --csv pairs.csv
  samehand compare note.jpg --against suspects/ --csv pairs.csv

A folder stands for the files in it, and each file is a sample. The table has the columns
questioned, known, outcome, reason, score and log10_lr. Refused pairs are rows too. An
unreadable file is named, the rest go on, and the exit status is 2."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "samehand compare PATH... [--against PATH...] --csv FILE [options]"
    parser.epilog = _EXAMPLES
    parser.add_argument("paths", nargs="+", metavar="PATH", help="images, PDFs or folders of them")
    parser.add_argument(
        "--against",
        nargs="+",
        action="extend",
        metavar="PATH",
        help="compare each of the first files with each of these, not with each other",
    )
    parser.add_argument("--csv", required=True, metavar="FILE", help="the table to write")
    add_method_option(parser)
    add_population_option(parser)
    add_text_option(parser)
    add_zone_option(parser)
    add_json_option(parser)


def run_command(args: argparse.Namespace) -> int:
    from samehand.cli.terminal import print_result
    from samehand.io.selection import apply_zones
    from samehand.workflows.compare import compare

    sources = apply_zones([*args.paths, *(args.against or ())], args.zone)
    comparison = compare(
        sources[: len(args.paths)],
        sources[len(args.paths) :] or None,
        csv=args.csv,
        method=args.method,
        population=args.population,
        text=args.text,
    )
    return print_result(comparison, args.json, {"Table": args.csv}, comparison.problems)
