"""`samehand index`: add pages to a collection, list them, or remove them."""

import argparse

from samehand.cli.options import add_json_option, add_population_option, add_zone_option
from samehand.cli.terms import CLI_TERMS
from samehand.errors import UsageError

_EXAMPLES = """\
examples:
  samehand index exams.db scans/ late/script-17.pdf
  samehand index letters.db manifest.csv        (columns: path, and writer if known)
  samehand index wills.db export/alto/ --zone MainZone
  samehand index archive.db scans/ --scheduler tcp://127.0.0.1:8786
  samehand index exams.db --list
  samehand index exams.db --remove scans/script-3.pdf --pages 2

Run the same command again to add what is new, or to finish a run that was stopped.
The collection keeps each page's handwriting: guard it as you do the scans.

Exit status: 0 done; 2 a wrong call, or some file could not be read."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = _EXAMPLES
    add_argument = parser.add_argument
    add_argument(
        "collection", metavar="COLLECTION", help="the collection file; made if it is not there"
    )
    add_argument(
        "paths", nargs="*", metavar="PATH", help="scans, PAGE XML or ALTO files, folders, manifests"
    )
    add_argument(
        "--writer", metavar="NAME", help="label the files; with --remove, remove that writer's"
    )
    add_argument(
        "--writer-folders", action="store_true", help="label each file with its folder's name"
    )
    add_argument(
        "--split", action="append", default=[], metavar="NAME", help="only these manifest rows"
    )
    add_argument(
        "--keep-labels", action="store_true", help="label only the pages that are new to it"
    )
    add_zone_option(parser)
    add_argument("--scheduler", metavar="ADDRESS", help="read the pages on this Dask cluster")
    add_population_option(parser)
    add_json_option(parser)
    add_argument("--report", metavar="FILE.html", help="write a report that shows the pages added")
    add_argument = parser.add_argument_group("what the collection holds").add_argument
    add_argument("--list", action="store_true", help="list its pages")
    add_argument("--remove", nargs="*", metavar="PATH", help="erase these files or folders from it")
    add_argument("--pages", metavar="LIST", help="with --remove, only these pages: 1,3-5")


def run_command(args: argparse.Namespace) -> int:
    is_removing = args.remove is not None
    is_adding = args.paths or args.writer_folders or args.split or args.scheduler or args.report
    is_adding = is_adding or args.zone or args.keep_labels
    if args.list + is_removing + bool(is_adding) > 1 or (args.list and args.writer):
        raise UsageError("command.conflicting_actions")
    if args.pages and not is_removing:
        raise UsageError("command.pages_without_remove")
    return _run_list(args) if args.list else _run_remove(args) if is_removing else _run_add(args)


def _run_add(args: argparse.Namespace) -> int:
    from samehand.cli.outputs import check_outputs, write_optional_report
    from samehand.cli.terminal import print_result
    from samehand.collection.indexing import index

    check_outputs(args.report, [args.collection, *args.paths, args.population])
    result = index(
        args.collection,
        args.paths,
        writer=args.writer,
        writer_folders=args.writer_folders,
        split=args.split,
        population=args.population,
        scheduler=args.scheduler,
        zones=args.zone,
        relabel=not args.keep_labels,
    )
    write_optional_report(result, args.report)
    return print_result(result, args.json, {"Report": args.report}, result.problems)


def _run_list(args: argparse.Namespace) -> int:
    from samehand.cli.terminal import print_json, print_lines
    from samehand.collection.listing import list_pages

    pages = list_pages(args.collection)
    if args.json:
        print_json({"pages": [{**page.to_dict(), "refusal": page.refusal} for page in pages]})
    else:
        print_lines(page.format_line(CLI_TERMS) for page in pages)
    return 0


def _run_remove(args: argparse.Namespace) -> int:
    from samehand.cli.terminal import print_json, print_lines
    from samehand.collection.listing import remove_pages
    from samehand.diagnostics.phrases import format_count
    from samehand.io.source import parse_pages

    pages = parse_pages(args.pages) if args.pages else ()
    removed_count = remove_pages(args.collection, args.remove, pages=pages, writer=args.writer)
    if args.json:
        print_json({"removed": removed_count})
    else:
        print_lines([f"{format_count(removed_count, 'page')} erased from the collection."])
    return 0
