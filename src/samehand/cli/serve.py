"""`samehand serve`: the web app."""

import argparse
import sys
from contextlib import ExitStack

from samehand.errors import UsageError
from samehand.web.limits import DEFAULT_UPLOAD_MIB

DEFAULT_PORT = 8420
_EPILOG = """\
The app listens on 127.0.0.1 only, so no other computer can reach it. Uploaded writing is
held in memory until you name its case or collection, which stores it in the workspace.
Held and stored writing needs the token in the address that is printed at each start.
/openapi.json describes its JSON API. Ctrl+C stops it."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = _EPILOG
    add_argument = parser.add_argument
    add_argument(
        "--port", type=int, default=DEFAULT_PORT, help=f"0 for any. Default: {DEFAULT_PORT}"
    )
    add_argument("--open", action="store_true", help="also open the app in your browser")
    add_argument(
        "--workspace",
        metavar="DIR",
        help="where named cases and collections are stored. Default: your data directory",
    )
    add_argument(
        "--population",
        action="append",
        default=[],
        metavar="FILE",
        help="offer a file from `calibrate` beside the bundled populations; may be repeated",
    )
    add_argument(
        "--collection",
        action="append",
        default=[],
        metavar="FILE",
        help="offer a collection to add to, search and group, made if need be; may be repeated",
    )
    add_argument(
        "--max-upload-mib",
        type=int,
        default=DEFAULT_UPLOAD_MIB,
        metavar="N",
        help=f"the most that one request may send. Default: {DEFAULT_UPLOAD_MIB}",
    )


def run_command(args: argparse.Namespace) -> int:
    if args.max_upload_mib < 1:
        raise UsageError("command.invalid_upload_limit", size_mib=args.max_upload_mib)

    from samehand.cli.terminal import print_lines
    from samehand.evaluation.population_loading import open_population
    from samehand.methods.registry import get_method
    from samehand.population.archive import load_population
    from samehand.web.app import create_app
    from samehand.web.server import create_listener, create_server, get_listener_url, open_browser

    loaded = [load_population(path, path) for path in args.population]
    populations = [
        open_population(population, get_method(population.method)) for population in loaded
    ]
    app = create_app(populations, args.max_upload_mib * 2**20, args.collection, args.workspace)
    if args.workspace:
        app.state.workspace.create_private_directory()
    with create_listener(args.port) as listener, ExitStack() as stack:
        url = f"{get_listener_url(listener)}?token={app.state.token}"
        print_lines([f"samehand is at {url} (Ctrl+C stops it)"])
        sys.stdout.flush()
        if args.open:
            stack.enter_context(open_browser(url))
        create_server(app).run([listener])
    return 0
