"""`samehand spot`: find the instances of a marked word or letter in other pages."""

import argparse

from samehand.cli.options import add_json_option, get_regions_text

_EXAMPLES = """\
examples:
  samehand spot note.jpg --region 310,220,520,300 --in letters/
  samehand spot note.jpg --word money --text "Leave the money here" --in a.pdf b.pdf --top 5

Matches are listed best first, whether or not the letters occur at all: look at them.
The score says how alike the letters are, not who wrote them.

Exit status: 0 searched; 2 a wrong call or an unreadable file; 3 no handwriting is marked."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "samehand spot FILE (--region BOX | --word WORD --text TEXT) --in PATH..."
    parser.epilog = _EXAMPLES
    add_argument = parser.add_argument
    add_argument("file", metavar="FILE", help="the image or PDF that has the example")
    add_argument(
        "--in",
        dest="within",
        nargs="+",
        action="extend",
        required=True,
        metavar="PATH",
        help="the images, PDFs or folders to search",
    )
    add_argument(
        "--region",
        action="append",
        default=[],
        metavar="BOX",
        help="the example: LEFT,TOP,RIGHT,BOTTOM in pixels, with 2: before it for page 2; may be "
        "repeated for more examples of the same letters. With --word, where the text is",
    )
    add_argument("--word", help="the example, as one word or character of --text")
    add_argument("--text", help="what FILE says")
    add_argument("--pages", metavar="LIST", help="the page of FILE that has the example")
    add_argument(
        "--top", type=int, default=10, metavar="N", help="how many matches to show. Default: 10"
    )
    add_json_option(parser)


def run_command(args: argparse.Namespace) -> int:
    from samehand.cli.terminal import print_result
    from samehand.io.selection import apply_selection
    from samehand.spotting.search import spot

    example = apply_selection(args.file, args.pages, get_regions_text(args))
    result = spot(example, args.within, word=args.word, text=args.text, top=args.top)
    return print_result(result, args.json, problems=result.problems)
