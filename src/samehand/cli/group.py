"""`samehand group`: cluster a collection's pages by writer."""

import argparse

from samehand.cli.options import add_json_option, add_population_option

_EXAMPLES = """\
examples:
  samehand group letters.db --csv hands.csv
  samehand group exams.db --threshold 3 --report groups.html

The table has the columns path and group; then page, region, writer, group_name and a
manifest's other columns, where they apply."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = _EXAMPLES
    add_argument = parser.add_argument
    add_argument("collection", metavar="COLLECTION", help="a file from `index`")
    add_argument("--csv", metavar="FILE", help="write each page's group")
    add_argument(
        "--include-refused", action="store_true", help="list refused pages in the table too"
    )
    add_argument(
        "--threshold",
        type=float,
        metavar="LOG10_LR",
        help="higher makes smaller, surer groups. Default: chosen to suit the collection",
    )
    add_population_option(parser)
    add_json_option(parser)
    add_argument("--report", metavar="FILE.html", help="write a report that shows the groups")


def run_command(args: argparse.Namespace) -> int:
    from samehand.cli.outputs import check_outputs, write_optional_report
    from samehand.cli.terminal import print_result
    from samehand.collection.exports import find_replaceable_headers
    from samehand.collection.grouping import group

    inputs = [args.collection, args.population]
    headers = find_replaceable_headers(args.csv, args.collection) if args.csv else ()
    check_outputs(args.report, inputs, table=args.csv, headers=headers)
    grouping = group(args.collection, threshold=args.threshold, population=args.population)
    if args.csv:
        grouping.write_csv(args.csv, include_refused=args.include_refused)
    write_optional_report(grouping, args.report)
    return print_result(grouping, args.json, {"Report": args.report})
