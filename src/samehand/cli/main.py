"""The `samehand` command. Only the module of the selected command is imported."""

import argparse
import os
import sys
from importlib import import_module

from samehand import __version__
from samehand.diagnostics.diagnostic import Diagnostic
from samehand.errors import SamehandError

COMMANDS = {
    "verify": "weigh questioned writing against known writing",
    "compare": "compare every pair of many files, into a table",
    "inspect": "show which ink is used, and what is left out",
    "evaluate": "measure error rates on labelled writing",
    "calibrate": "make a population file from labelled writing",
    "index": "add pages to a collection",
    "search": "rank a collection's pages against questioned writing",
    "group": "sort a collection's pages by hand",
    "hands": "find where the hand changes",
    "spot": "find a marked word or letter in other pages",
    "embed": "write pages' embeddings to a file, for research",
    "simulate": "see how fusing words lowers error, to choose a sentence's length",
    "serve": "run the web app on this computer",
}
_EPILOG = """\
Start with:  samehand verify questioned.png --known a.png b.png
Options:     samehand COMMAND --help

Exit status: 0 compared, whichever way the evidence points; 2 a wrong call or an
unreadable file; 3 refused."""
_INTERRUPTED_EXIT_CODE = 130


def _build_parser(command_name: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="samehand",
        description="Did the same person write these? Likelihood ratios for scanned handwriting.",
        epilog=_EPILOG,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"samehand {__version__}")
    commands = parser.add_subparsers(metavar="COMMAND", required=True, title="commands")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(
            name,
            help=summary,
            description=f"{summary[0].upper()}{summary[1:]}.",
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        if name == command_name:
            module = import_module(f"samehand.cli.{name}")
            module.add_arguments(command)
            command.add_argument(
                "--verbose", action="store_true", help="log each step to standard error"
            )
            command.set_defaults(run_command=module.run_command)
    return parser


def parse_arguments(arguments: list[str]) -> argparse.Namespace:
    parser = _build_parser(arguments[0])
    args, unknown_arguments = parser.parse_known_args(arguments)
    if unknown_arguments and arguments[0] == "verify" and not unknown_arguments[0].startswith("-"):
        parser.exit(2, f"samehand: put --known before the known writing, {unknown_arguments[0]}.\n")
    return parser.parse_args(arguments) if unknown_arguments else args


def main(arguments: list[str] | None = None) -> int:
    """Run one command, and return its exit status."""
    arguments = sys.argv[1:] if arguments is None else arguments
    if not arguments:
        _build_parser(None).print_help(sys.stderr)
        return SamehandError.exit_code
    args = parse_arguments(arguments)

    from samehand.cli.terminal import configure_streams, print_error, show_progress_bars
    from samehand.runtime.process_settings import configure_process

    configure_process()
    configure_streams(verbose=args.verbose)
    try:
        with show_progress_bars():
            status = args.run_command(args)
        sys.stdout.flush()
    except SamehandError as error:
        print_error(error.diagnostic)
        return error.exit_code
    except MemoryError:
        print_error(Diagnostic("command.out_of_memory"))
        return SamehandError.exit_code
    except KeyboardInterrupt:
        return _INTERRUPTED_EXIT_CODE
    except BrokenPipeError:  # The reader closed the pipe, as `head` does.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    return status
