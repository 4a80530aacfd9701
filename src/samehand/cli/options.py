"""Options that several commands share."""

import argparse

from samehand.cli.terms import CLI_TERMS
from samehand.errors import UsageError
from samehand.methods.registry import DEFAULT_METHOD, METHODS


def add_method_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--method",
        choices=METHODS,
        default=DEFAULT_METHOD,
        metavar="NAME",
        help="; ".join(f"{name} ({summary})" for name, summary in METHODS.items())
        + f". Default: {DEFAULT_METHOD}",
    )


def add_population_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--population", metavar="FILE", help="a file from `calibrate`, in place of the bundled one"
    )


def add_selection_options(parser: argparse.ArgumentParser, subject: str) -> None:
    """`--pages` and `--region`; `get_regions_text` joins the regions."""
    parser.add_argument("--pages", metavar="LIST", help=f"use only these pages of {subject}: 1,3-5")
    parser.add_argument(
        "--region",
        action="append",
        default=[],
        metavar="BOX",
        help=f"use only this part of {subject}: LEFT,TOP,RIGHT,BOTTOM in pixels, with 2: before "
        "it for page 2 alone; may be repeated",
    )
    add_zone_option(parser)


def add_zone_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--zone",
        action="append",
        default=[],
        metavar="NAME",
        help="in PAGE XML and ALTO files, use only zones of this type, such as MainZone; may be "
        "repeated",
    )


def get_regions_text(args: argparse.Namespace) -> str:
    return "+".join(args.region)


def add_text_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--text",
        help="what the images say, so that they can be cut into words or characters; the images "
        "in a folder are named after what they show instead",
    )


def add_json_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print the result as JSON")


def add_false_accept_option(parser: argparse.ArgumentParser, help_text: str) -> None:
    parser.add_argument("--false-accept", type=_parse_rate_argument, metavar="RATE", help=help_text)


def _parse_rate_argument(text: str) -> float:
    from samehand.calibration.threshold import parse_rate

    try:
        return parse_rate(text)
    except UsageError as error:
        raise argparse.ArgumentTypeError(error.diagnostic.reword(CLI_TERMS)) from None


def add_labelled_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--split",
        action="append",
        default=[],
        metavar="NAME",
        help="use only the manifest's rows in this split; may be repeated",
    )
    parser.add_argument(
        "--order",
        type=int,
        metavar="N",
        help="the order of the Bahadur-Lazarsfeld expansion, for decision-fusion",
    )
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="for the random draws")
    add_zone_option(parser)
