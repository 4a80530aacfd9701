"""`samehand hands`: detect changes of writer in a document."""

import argparse

from samehand.cli.options import (
    add_json_option,
    add_population_option,
    add_selection_options,
    get_regions_text,
)

_EXAMPLES = """\
examples:
  samehand hands script.pdf --report hands.html
  samehand hands diary/ --json
  samehand hands export/page/ --zone MainZone --page-xml export/hands

The files are read as one document, and pages are counted on through them.

Exit status: 0 read, whatever was found; 2 a wrong call or an unreadable file; 3 no
page could be judged."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = _EXAMPLES
    parser.add_argument("paths", nargs="+", metavar="PATH", help="images, PDFs and folders")
    add_selection_options(parser, "each file")
    add_population_option(parser)
    add_json_option(parser)
    parser.add_argument("--report", metavar="FILE.html", help="write a report that shows the hands")
    for flag, name in (("--page-xml", "PAGE XML"), ("--alto", "ALTO")):
        parser.add_argument(
            flag, metavar="FOLDER", help=f"write each page's hands there as zones, in {name}"
        )


def run_command(args: argparse.Namespace) -> int:
    from samehand.cli.outputs import check_outputs, write_optional_report
    from samehand.cli.terminal import print_result
    from samehand.io.selection import apply_selection, apply_zones
    from samehand.workflows.hands import hands

    check_outputs(args.report, [*args.paths, args.population])
    sources = [apply_selection(path, args.pages, get_regions_text(args)) for path in args.paths]
    result = hands(apply_zones(sources, args.zone), population=args.population)
    for directory, layout_format in ((args.page_xml, "page"), (args.alto, "alto")):
        if directory:
            result.write_layouts(directory, layout_format)
    write_optional_report(result, args.report)
    outputs = {"Report": args.report, "PAGE XML": args.page_xml, "ALTO": args.alto}
    return print_result(result, args.json, outputs, result.problems, result.reason)
