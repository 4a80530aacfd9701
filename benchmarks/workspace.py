"""Crash safety of the workspace, and the cost of adding a sample: `python -m benchmarks.workspace`.

Needs Linux or macOS, and the `test` extra.
"""

import io
import multiprocessing
import random
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, field
from itertools import chain, count
from multiprocessing.connection import Connection
from pathlib import Path
from unittest.mock import patch

import httpx
from PIL import Image

from benchmarks.tables import Row, print_table
from samehand.cases.case_file import CaseFile
from samehand.cases.creation import add_sides, add_source
from samehand.cases.running import run_case_file
from samehand.collection.database import check_integrity, open_collection
from samehand.collection.listing import list_pages
from samehand.io import pages
from samehand.io.source import Source
from samehand.web.app import create_app
from samehand.web.features import FEATURE_MODULES
from samehand.web.server import create_listener, create_server, get_listener_url
from samehand.workflows import sample_cache
from training.example import EXAMPLE_DIRECTORY, FIRST_STYLE, PAGES, generate_synthetic_page

KILL_COUNT = 20
MAX_KILL_DELAY_S = 1.0
"""From the first page that a server indexes, so that a kill interrupts editing and indexing."""
KNOWN_SAMPLE_COUNT = 6


@dataclass
class Confirmations:
    """What the server has answered as saved."""

    notes: list[str] = field(default_factory=list)
    exhibits: list[str] = field(default_factory=list)
    case_names: list[str] = field(default_factory=list)
    pages: list[str] = field(default_factory=list)


def _serve_workspace(directory: Path, connection: Connection) -> None:
    app = create_app(workspace_directory=directory)
    with create_listener(0) as listener:
        connection.send((get_listener_url(listener), app.state.token))
        create_server(app).run([listener])


@contextmanager
def start_server(directory: Path) -> Iterator[tuple[httpx.Client, Callable[[], None]]]:
    """A client of a new server process, and the function that kills that process."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["samehand.web.app", *FEATURE_MODULES])
    receiver, sender = context.Pipe(duplex=False)
    process = context.Process(target=_serve_workspace, args=(directory, sender))
    process.start()
    sender.close()
    try:
        address, token = receiver.recv()
        headers = {"Authorization": f"token {token}"}
        with httpx.Client(
            base_url=address, headers=headers, timeout=300, trust_env=False
        ) as client:
            yield client, process.kill
    finally:
        process.kill()
        process.join()


def _encode_line(number: int) -> bytes:
    """A small scan whose content is unique to `number`."""
    buffer = io.BytesIO()
    line = Image.open(EXAMPLE_DIRECTORY / "questioned.png").convert("L").crop((0, 60, 1400, 280))
    line.save(buffer, "JPEG", comment=str(number))
    return buffer.getvalue()


def _edit_cases(
    client: httpx.Client, case_id: str, numbers: Iterator[int], confirmed: Confirmations
) -> None:
    for number in numbers:
        name = f"edit {number}"
        edit = {"kind": "details", "id": "details", "field": "notes", "base": "", "value": name}
        client.post(f"/api/cases/{case_id}/edits", json=edit).raise_for_status()
        confirmed.notes.append(name)
        files = {"files": (name, _encode_line(number))}
        url = f"/api/cases/{case_id}/exhibits"
        client.post(url, data={"side_id": "known"}, files=files).raise_for_status()
        confirmed.exhibits.append(name)
        item_id = client.post("/api/cases").json()["item"]["id"]
        client.patch(f"/api/items/{item_id}", json={"name": name}).raise_for_status()
        confirmed.case_names.append(name)


def _index_pages(
    client: httpx.Client,
    collection_id: str,
    numbers: Iterator[int],
    confirmed: Confirmations,
    ready: threading.Event,
) -> None:
    url = f"/api/collections/{collection_id}"
    try:
        for number in numbers:
            files = {"files": (f"{number}.jpg", _encode_line(number))}
            client.post(f"{url}/uploads", files=files).raise_for_status()
            job = client.post(f"{url}/index", json={}).json()
            while job["state"] in ("queued", "running"):
                time.sleep(0.05)
                job = client.get(f"/api/jobs/{job['id']}").json()
            if job["state"] != "finished":
                raise RuntimeError(job["error"])
            confirmed.pages.append(f"{number}.jpg")
            ready.set()
    finally:
        ready.set()


def find_losses(directory: Path, case_id: str, confirmed: Confirmations) -> list[str]:
    """What was confirmed and is missing. Raises if any stored file does not open whole."""
    workspace = create_app(workspace_directory=directory).state.workspace
    items = workspace.list_items("case")
    for item in items:
        CaseFile(item.location).check_integrity()
    contents = CaseFile(workspace.get_item(case_id).location).read_contents()
    (collection,) = workspace.list_items("collection")
    with open_collection(collection.location) as db:
        check_integrity(db)
    stored = Confirmations(
        contents.details.notes.split("\n"),
        [exhibit.name for exhibit in contents.exhibits],
        [item.name for item in items],
        [page.name for page in list_pages(collection.location)],
    )
    return [
        f"{kind}: {name}"
        for kind, names in vars(confirmed).items()
        for name in set(names) - set(vars(stored)[kind])
    ]


def kill_repeatedly(directory: Path, kill_count: int) -> tuple[Confirmations, list[str]]:
    """Kill a server at random moments of editing and indexing. Returns what was lost, too."""
    rng, numbers, confirmed = random.Random(0), count(), Confirmations()
    case_id, collection_id, losses = None, None, []
    for _ in range(kill_count):
        with start_server(directory) as (client, kill_server), ThreadPoolExecutor(2) as pool:
            if case_id is None:
                case_id = client.post("/api/cases").json()["item"]["id"]
                client.patch(f"/api/items/{case_id}", json={"name": "Edited"}).raise_for_status()
                collection = {"kind": "collection", "name": "Indexed"}
                collection_id = client.post("/api/items", json=collection).json()["id"]
            ready = threading.Event()
            indexing = pool.submit(_index_pages, client, collection_id, numbers, confirmed, ready)
            editing = pool.submit(_edit_cases, client, case_id, numbers, confirmed)
            ready.wait()
            time.sleep(rng.uniform(0, MAX_KILL_DELAY_S))
            kill_server()
            for future in (indexing, editing):
                with suppress(httpx.TransportError):
                    future.result()
        losses += find_losses(directory, case_id, confirmed)
    return confirmed, sorted(set(losses))


def measure_crashes(directory: Path) -> Iterator[Row]:
    confirmed, losses = kill_repeatedly(directory, KILL_COUNT)
    counts = ", ".join(f"{len(names)} {kind}" for kind, names in vars(confirmed).items())
    yield f"Confirmed as saved over {KILL_COUNT} kills", counts.replace("_", " "), ""
    yield "Of those, lost", str(len(losses)), "0"


def measure_added_sample(directory: Path) -> Iterator[Row]:
    sources = []
    for seed in range(KNOWN_SAMPLE_COUNT + 2):
        sources.append(Source(path := directory / f"{seed}.png"))
        generate_synthetic_page([*PAGES.values()][seed % 4][1], FIRST_STYLE, seed).save(path)
    case_file, cache = CaseFile.create(directory / "case.samehand"), sample_cache.SampleCache()
    add_sides(case_file, "questioned", {"Note": sources[:1]})
    add_sides(case_file, "subject", {"Ann": sources[1:-1]})

    def measure_run() -> str:
        decode_patch = patch.object(pages, "_open_document", wraps=pages._open_document)
        with decode_patch as open_document:
            start = time.process_time()
            run_case_file(lambda: nullcontext(case_file), lambda _: None, cache)
        names = {call.args[2] for call in open_document.call_args_list}
        return f"{len(names)} read, {time.process_time() - start:.1f} s of CPU"

    yield f"Comparing a case of {KNOWN_SAMPLE_COUNT + 1} files", measure_run(), ""
    add_source(case_file, case_file.read_contents().subjects[0].id, sources[-1])
    yield "Comparing it again with one more", measure_run(), "1 read"


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        print_table(chain(measure_added_sample(Path(name)), measure_crashes(Path(name))))


if __name__ == "__main__":
    main()
