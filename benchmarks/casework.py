"""Report overhead, web app latency, and behaviour under concurrent load.

    python -m benchmarks.casework speed
    python -m benchmarks.casework load

Both use the 300-dpi colour pages of `french_pages`, saved as JPEG, and a real `samehand serve`.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import httpx
import psutil
from PIL import Image

from benchmarks.tables import Row, print_table
from samehand.io.manifest import read_manifest
from training.datasets import get_manifest_path

COMMAND = (sys.executable, "-m", "samehand")
CLIENT_COUNT = 8
# Resident memory varies by one page's size with each request; a leak shows as a rising median.
MAX_MEMORY_GROWTH = 0.1
MIN_FULL_PAGE_PIXELS = 7_000_000
REQUEST_TIMEOUT_S = 900


def write_full_pages(directory: Path, count: int) -> list[Path]:
    """One page from each of `count` writers, as JPEG, and beside it as a PDF."""
    by_writer = {
        entry.writer: entry.path for entry in read_manifest(get_manifest_path("french_pages"))
    }
    paths = []
    for original in by_writer.values():
        with Image.open(original) as image:
            if image.width * image.height < MIN_FULL_PAGE_PIXELS:
                continue
            paths.append(directory / f"page-{len(paths) + 1}.jpg")
            image.convert("RGB").save(paths[-1], quality=90)
            image.convert("RGB").save(paths[-1].with_suffix(".pdf"), resolution=300, quality=90)
        if len(paths) == count:
            break
    return paths


@contextmanager
def start_server() -> Iterator[tuple[httpx.Client, psutil.Process]]:
    with subprocess.Popen([*COMMAND, "serve", "--port", "0"], stdout=subprocess.PIPE) as server:
        try:
            address = next(word for word in server.stdout.readline().split() if b"://" in word)
            with httpx.Client(
                base_url=address.decode(), timeout=REQUEST_TIMEOUT_S, trust_env=False
            ) as client:
                yield client, psutil.Process(server.pid)
        finally:
            server.terminate()


def post_case(client: httpx.Client, route: str, questioned: Path, known: Path) -> dict:
    """The result from either route. Raises if the response is an error or lacks its report."""
    files = {
        side: (path.name, path.read_bytes())
        for side, path in (("questioned", questioned), ("known", known))
    }
    response = client.post(f"/api/{route}", files=files).raise_for_status()
    if route == "verify":
        return response.json()
    events = {
        key: value for line in response.iter_lines() for key, value in json.loads(line).items()
    }
    if not events.get("report", "").endswith("</html>"):
        raise httpx.HTTPError(events.get("error", "no report"))
    return events["result"]


def measure_seconds(job: Callable[[], object]) -> float:
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def measure_speed(directory: Path, run_count: int) -> list[Row]:
    pages = write_full_pages(directory, 2 * run_count)
    run = partial(subprocess.run, check=True, stdout=subprocess.DEVNULL)
    times = []
    with start_server() as (client, _):
        post_case(client, "report", *pages[:2])
        for questioned, known in zip(pages[::2], pages[1::2], strict=True):
            verify = [*COMMAND, "verify", questioned, "--known", known]
            jobs = (
                partial(run, verify),
                partial(run, [*verify, "--report", directory / "report.html"]),
                partial(post_case, client, "verify", questioned, known),
                partial(post_case, client, "report", questioned, known),
            )
            times.append([measure_seconds(job) for job in jobs])
    cli_s, cli_report_s, web_s, web_report_s = map(statistics.median, zip(*times, strict=True))
    return [
        (f"`verify`, two full pages, median of {run_count} cases", f"{cli_s:.2f} s", ""),
        ("The same with `--report`", f"{cli_report_s:.2f} s", ""),
        (
            "Time that the report adds",
            f"{cli_report_s / cli_s - 1:.2f} times `verify`",
            "at most 1.5",
        ),
        ("Warm web comparison", f"{web_s:.2f} s", f"under {cli_s:.2f} s"),
        ("The same with its report", f"{web_report_s:.2f} s", f"under {cli_report_s:.2f} s"),
    ]


def measure_load(directory: Path, request_count: int) -> list[Row]:
    """Three requests in four contain a PDF, and one in ten requests a report."""
    first, second, third = write_full_pages(directory, 3)
    cases = [
        (first, second),
        (first.with_suffix(".pdf"), third),
        (second, third.with_suffix(".pdf")),
        (third.with_suffix(".pdf"), first.with_suffix(".pdf")),
    ]
    with start_server() as (client, server):
        expected_results = [post_case(client, "verify", *case) for case in cases]
        rss_mib = []

        def is_response_correct(number: int) -> bool:
            route, case_index = "verify" if number % 10 else "report", (number + number // 20) % 4
            try:
                return post_case(client, route, *cases[case_index]) == expected_results[case_index]
            except httpx.HTTPError as error:
                print(f"request {number}: {error}", file=sys.stderr)
                return False
            finally:
                rss_mib.append(server.memory_info().rss / 2**20)

        start = time.perf_counter()
        with ThreadPoolExecutor(CLIENT_COUNT) as clients:
            correct_count = sum(clients.map(is_response_correct, range(request_count)))
        rate = request_count / (time.perf_counter() - start)
    quarter = request_count // 4
    early_mib, late_mib = (
        statistics.median(rss_mib[quarter_index * quarter :][:quarter]) for quarter_index in (1, 3)
    )
    compared_count = sum(result["outcome"] == "compared" for result in expected_results)
    return [
        ("Distinct cases that are compared, not refused", f"{compared_count} of {len(cases)}", ""),
        (
            f"Of {request_count} requests from {CLIENT_COUNT} clients: lost or changed",
            f"{request_count - correct_count}",
            "0",
        ),
        ("Requests a second", f"{rate:.1f}", ""),
        (
            "Server memory: second quarter, last quarter",
            f"{early_mib:.0f} MiB, {late_mib:.0f} MiB",
            "",
        ),
        ("Its growth", f"{late_mib / early_mib - 1:+.1%}", f"at most {MAX_MEMORY_GROWTH:.0%}"),
        ("Its highest reading", f"{max(rss_mib):.0f} MiB", ""),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("part", choices=("speed", "load"))
    parser.add_argument("--runs", type=int, default=5, help="cases to time")
    parser.add_argument("--requests", type=int, default=200, help="under load")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        rows = (
            measure_speed(directory, args.runs)
            if args.part == "speed"
            else measure_load(directory, args.requests)
        )
    print_table(rows)


if __name__ == "__main__":
    main()
