"""`samehand embed`: write each page's writer embedding to a file."""

import argparse

from samehand.cli.options import add_json_option, add_selection_options, get_regions_text

_EXAMPLES = """\
examples:
  samehand embed scans/ -o scans.npz
  samehand embed export/alto/ --zone MainZone -o wills.npz

numpy.load reads the file: embeddings, paths, pages, regions, sha256, norms, letter_counts
and model_version. A cosine between embeddings is no likelihood ratio.

Exit status: 0 written; 2 a wrong call or an unreadable file; 3 every page was refused."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = _EXAMPLES
    parser.add_argument("paths", nargs="+", metavar="PATH", help="images, PDFs and folders")
    parser.add_argument(
        "-o", "--output", required=True, metavar="FILE.npz", help="the file to write"
    )
    add_selection_options(parser, "each file")
    add_json_option(parser)


def run_command(args: argparse.Namespace) -> int:
    from samehand.cli.terminal import print_result
    from samehand.io.selection import apply_selection, apply_zones
    from samehand.workflows.embed import embed

    sources = [apply_selection(path, args.pages, get_regions_text(args)) for path in args.paths]
    result = embed(apply_zones(sources, args.zone), args.output)
    return print_result(result, args.json, {"Embeddings": args.output}, result.problems)
