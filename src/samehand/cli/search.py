"""`samehand search`: rank a collection against questioned writing."""

import argparse

from samehand.cli.options import (
    add_json_option,
    add_population_option,
    add_selection_options,
    get_regions_text,
)

_EXAMPLES = """\
examples:
  samehand search letters.db note.jpg
  samehand search exams.db script.pdf --pages 3-4 --top 5 --report search.html

"Ratio alone" is what `verify` gives that pair. The best of many is worth less, and
"After search" allows for that.

Exit status: 0 searched, whatever was found; 2 a wrong call or an unreadable file; 3 refused."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = _EXAMPLES
    add_argument = parser.add_argument
    add_argument("collection", metavar="COLLECTION", help="a file from `index`")
    add_argument("questioned", metavar="QUESTIONED", help="an image, a PDF or a folder of them")
    add_argument(
        "--top", type=int, default=10, metavar="N", help="how many matches to show. Default: 10"
    )
    add_selection_options(parser, "the questioned file")
    add_population_option(parser)
    add_json_option(parser)
    add_argument("--report", metavar="FILE.html", help="write a report that shows the matches")


def run_command(args: argparse.Namespace) -> int:
    from samehand.cli.outputs import check_outputs, write_optional_report
    from samehand.cli.terminal import print_result
    from samehand.collection.searching import search
    from samehand.io.selection import apply_selection, apply_zones

    check_outputs(args.report, [args.collection, args.questioned, args.population])
    questioned = apply_selection(args.questioned, args.pages, get_regions_text(args))
    (questioned,) = apply_zones([questioned], args.zone)
    result = search(args.collection, questioned, top=args.top, population=args.population)
    write_optional_report(result, args.report)
    return print_result(result, args.json, {"Report": args.report}, refusal=result.reason)
