"""`samehand inspect`: render the ink that preprocessing keeps."""

import argparse

from samehand.cli.options import (
    add_method_option,
    add_selection_options,
    add_text_option,
    get_regions_text,
)
from samehand.cli.terms import CLI_TERMS
from samehand.errors import Refusal

_EXAMPLES = """\
examples:
  samehand inspect form.pdf --pages 2 -o ink.png
  samehand inspect line.png --text "the words" -o cut.png

The picture is written even where a case would be refused; the exit status is then 3."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "samehand inspect FILE -o FILE.png [options]"
    parser.epilog = _EXAMPLES
    parser.add_argument("file", metavar="FILE", help="an image, a PDF or a folder of them")
    parser.add_argument("-o", "--output", required=True, metavar="FILE.png", help="the picture")
    add_selection_options(parser, "the file")
    add_method_option(parser)
    add_text_option(parser)
    # Accepted so that one set of options serves every command; the ink does not depend on it.
    parser.add_argument("--population", help=argparse.SUPPRESS)


def run_command(args: argparse.Namespace) -> int:
    from samehand.cli.terminal import print_lines
    from samehand.io.output import check_output_path
    from samehand.io.selection import apply_selection, apply_zones
    from samehand.workflows.inspect import inspect

    check_output_path(args.output, [args.file, args.population], kind="picture")
    source = apply_selection(args.file, args.pages, get_regions_text(args))
    (source,) = apply_zones([source], args.zone)
    inspection = inspect(source, args.output, method=args.method, text=args.text)
    print_lines([*inspection.lines(CLI_TERMS), f"Picture: {args.output}"])
    return Refusal.exit_code if inspection.refusal else 0
