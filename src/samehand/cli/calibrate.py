"""`samehand calibrate`: fit a population to a labelled dataset."""

import argparse

from samehand.cli.options import add_json_option, add_labelled_options, add_method_option
from samehand.errors import UsageError

_EXAMPLES = """\
examples:
  samehand calibrate writers/ -o lab.population
  samehand calibrate words.csv --split train --split calibration \\
      --method decision-fusion -o words.population
  samehand calibrate --renew old.population -o new.population

It takes at least 10 writers with two documents each; 30 or more are advised. Give the
file to any command with --population. It holds the writers' ink: guard it like the scans."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "samehand calibrate MANIFEST... -o FILE [options]"
    parser.epilog = _EXAMPLES
    add_argument = parser.add_argument
    add_argument(
        "manifests", nargs="*", metavar="MANIFEST", help="tables of scans, or folders of writers"
    )
    add_argument(
        "-o", "--output", required=True, metavar="FILE", help="the population file to write"
    )
    add_method_option(parser)
    add_labelled_options(parser)
    add_argument(
        "--parameter",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="a choice that the method's paper leaves open, such as centre_count=20 for "
        "negative-samples; may be repeated",
    )
    add_argument("--renew", metavar="FILE", help="make this population again with today's model")
    add_json_option(parser)


def _parse_parameters(texts: list[str]) -> dict[str, str]:
    parameters = {}
    for text in texts:
        name, separator, value = text.partition("=")
        if not separator:
            raise UsageError("parameter.malformed", text=text)
        parameters[name.strip().replace("-", "_")] = value.strip()
    return parameters


def run_command(args: argparse.Namespace) -> int:
    if bool(args.renew) == bool(args.manifests):
        raise UsageError("command.calibrate_input")
    parameters = _parse_parameters(args.parameter)
    if args.renew and parameters:
        raise UsageError("parameter.with_renewal")

    from samehand.cli.terminal import print_result
    from samehand.workflows.calibrate import calibrate, renew

    if args.renew:
        result = renew(args.renew, args.output)
    else:
        options = {name: getattr(args, name) for name in ("split", "method", "order", "seed")}
        result = calibrate(
            args.manifests, args.output, parameters=parameters, zones=args.zone, **options
        )
    return print_result(result, args.json, problems=result.problems)
