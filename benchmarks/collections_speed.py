"""Indexing, search and grouping cost, and crash recovery. Run it on an idle machine.

python -m benchmarks.collections_speed [index] [million] [group] [kills]

`million` needs 3 GB of temporary disk space. Its filler, and that of `group`, is synthetic.
"""

import argparse
import json
import os
import resource
import sqlite3
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image

import samehand
from benchmarks.collections import compute_pairwise_f1
from benchmarks.tables import Row, print_table
from samehand.collection.cohort_cache import load_cohort_stats, refresh_cohort_stats
from samehand.collection.database import open_collection, write_transaction
from samehand.collection.pages import load_features
from samehand.collection.reading import get_current_versions
from samehand.collection.searching import search_sample
from samehand.evaluation.population_loading import open_population
from samehand.evaluation.samples import prepare_sample
from samehand.features.writer_model import TEXT_VARIANCE, WRITER_EMBEDDING, read_bundled_arrays
from samehand.imaging.ink import Ink
from samehand.imaging.ink_serialization import pack_ink
from samehand.io.manifest import read_manifest
from samehand.methods.free_text.method import METHOD
from training.datasets import get_manifest_path

COMMAND = (sys.executable, "-m", "samehand")
KILL_COUNT = 20
FILLER_NOISE = 0.03
FILLER_PAGES_PER_WRITER, FILLER_MIXTURE_SIZE = 4, 4
REAL_PAGE_COUNT = 60
FILLER_BATCH_SIZE = 10_000
FILLER_ID_OFFSET = 1000
TIMING_REPEATS = 5
POLL_INTERVAL_S = 0.02


def get_children_cpu_s() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def measure_indexing(directory: Path, _: argparse.Namespace) -> Iterator[Row]:
    """The whole command in a new process, on each page saved at two qualities."""
    scans = directory / "scans"
    scans.mkdir()
    for entry in read_manifest(get_manifest_path("french_pages")):
        page = Image.open(entry.path).convert("RGB")
        for quality in (85, 90):
            page.save(scans / f"{entry.path.stem}-{quality}.jpg", quality=quality)
    started = time.process_time()
    for path in scans.iterdir():
        Image.open(path).load()
    decoding_s = time.process_time() - started
    wall_times_s, cpu_times_s = [], []
    environment = {name: value for name, value in os.environ.items() if name != "SAMEHAND_WORKERS"}
    for cores in (1, 2):
        allowed = sorted(os.sched_getaffinity(0))[:cores]
        started, before = time.perf_counter(), get_children_cpu_s()
        subprocess.run(
            [*COMMAND, "index", directory / f"{cores}.db", scans],
            env=environment,
            preexec_fn=lambda allowed=allowed: os.sched_setaffinity(0, allowed),
            check=True,
            capture_output=True,
        )
        wall_times_s.append(time.perf_counter() - started)
        cpu_times_s.append(get_children_cpu_s() - before)
    count = len(list(scans.iterdir()))
    value = f"{cpu_times_s[0] / decoding_s:.1f} ({cpu_times_s[0] / count:.2f} s a page)"
    yield f"`index` of {count} full pages: CPU time over decoding's", value, "at most 10"
    one_core_s, two_cores_s = wall_times_s
    value = f"{one_core_s / two_cores_s:.2f} ({one_core_s:.0f} s, {two_cores_s:.0f} s)"
    yield "Speed on two cores over that on one", value, "at least 1.7"
    size = (directory / "1.db").stat().st_size / count
    yield "Size of the collection", f"{size / 1000:.0f} kB a page", ""


def fill_collection(collection: Path, count: int) -> None:
    """Fill to `count` pages with noisy pages of synthetic writers, each a mixture of the cohort."""
    population = open_population(None, METHOD)
    real_ids = [page.id for page in samehand.list_pages(collection) if not page.refusal]
    (cohort,) = read_bundled_arrays("cohort")
    placeholder_ink = pack_ink(Ink(np.eye(8, dtype=bool)))
    rng = np.random.default_rng(0)
    with open_collection(collection) as db:
        db.execute("PRAGMA synchronous = OFF")
        real = load_features(db, real_ids)
        for start in range(len(real_ids), count, FILLER_BATCH_SIZE):
            ids = list(
                range(
                    start + FILLER_ID_OFFSET,
                    min(start + FILLER_BATCH_SIZE, count) + FILLER_ID_OFFSET,
                )
            )
            filler = real.take(rng.integers(len(real), size=len(ids)))
            embeddings = filler.vectors[:, WRITER_EMBEDDING]
            shape = -(-len(ids) // FILLER_PAGES_PER_WRITER), FILLER_MIXTURE_SIZE
            writers = cohort[rng.integers(len(cohort), size=shape)].sum(axis=1, dtype=np.float32)
            writers /= np.linalg.norm(writers, axis=1, keepdims=True)
            embeddings[:] = writers.repeat(FILLER_PAGES_PER_WRITER, axis=0)[: len(ids)]
            embeddings += FILLER_NOISE * rng.standard_normal(embeddings.shape, np.float32)
            # Pages that differ by less than their text explains would be suspected copies.
            text_variance = 0.75 * FILLER_NOISE**2 * embeddings.shape[1]
            filler.vectors[:, TEXT_VARIANCE] = text_variance * filler.letter_counts
            rows = zip(ids, filler.letter_counts.tolist(), map(bytes, filler.vectors), strict=True)
            with write_transaction(db):
                files = ((page, f"synthetic-{page:08}") for page in ids)
                db.executemany("INSERT INTO files VALUES (?1, ?2, ?2, 1)", files)
                pages = ((page, *get_current_versions()) for page in ids)
                db.executemany(
                    """INSERT INTO pages (id, file, number, model_version, cleaning_version)
                    VALUES (?1, ?1, 1, ?2, ?3)""",
                    pages,
                )
                db.executemany(
                    "INSERT INTO inks VALUES (?, 0, ?)", ((page, placeholder_ink) for page in ids)
                )
                db.executemany("INSERT INTO vectors VALUES (?, ?, ?)", rows)
        refresh_cohort_stats(db, population)


def measure_min_seconds(job: Callable[[], object]) -> float:
    """Of CPU time."""
    times = []
    for _ in range(TIMING_REPEATS):
        started = time.process_time()
        job()
        times.append(time.process_time() - started)
    return min(times)


def get_peak_memory_gib() -> float:
    status = Path("/proc/self/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) / 2**20


def run_in_new_process(function: Callable[..., None], *arguments: Path) -> dict:
    """The JSON that `function` prints, with one thread, so that CPU time is not spent waiting."""
    code = f"import sys, {__spec__.name} as this; this.{function.__name__}(*sys.argv[1:])"
    limits = dict.fromkeys(("SAMEHAND_WORKERS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
    command = [sys.executable, "-c", code, *arguments]
    return json.loads(subprocess.check_output(command, env=os.environ | limits))


def time_searches(collection: str, questioned: str) -> None:
    """Runs in a separate process, so that the peak memory is that of the search."""
    result = samehand.search(collection, questioned)
    timings = {"cold": time.process_time(), "writer": result.matches[0].writer}
    population = open_population(None, METHOD)
    sample = prepare_sample(questioned, METHOD, population)
    timings["read"] = measure_min_seconds(lambda: search_sample(collection, sample, 10, population))
    timings["whole"] = measure_min_seconds(lambda: samehand.search(collection, questioned))
    timings["gib"] = get_peak_memory_gib()
    with open_collection(collection) as db:
        shape = load_cohort_stats(db, population).components.shape
    vectors = np.full(shape, 0.5, np.float32)
    timings["product"] = measure_min_seconds(lambda: vectors @ vectors[0])
    print(json.dumps(timings))


def measure_large_search(directory: Path, args: argparse.Namespace) -> Iterator[Row]:
    """Ten real writers are among the filler, and the search is for another page by one of them."""
    questioned, *others = read_manifest(get_manifest_path("icdar2013"), ["test"])[:40]
    collection = directory / "million.db"
    for entry in others:
        samehand.index(collection, entry.path, writer=entry.writer)
    fill_collection(collection, args.vectors)
    timings = run_in_new_process(time_searches, collection, questioned.path)
    assert timings["writer"] == questioned.writer
    product = timings["product"]
    name = f"`search` among {args.vectors:,} vectors (synthetic filler), warm"
    value = f"{timings['read'] / product:.2f} ({timings['read']:.3f} s against {product:.3f} s)"
    yield f"{name}, over one matrix-vector product", value, "at most 2"
    value = f"{timings['whole'] / product:.2f} ({timings['whole']:.3f} s)"
    yield "The same, with reading and describing the questioned scan", value, ""
    yield "Its peak memory", f"{timings['gib']:.2f} GiB", "under 2 GiB"
    value = f"{timings['cold'] / timings['whole']:.1f} ({timings['cold']:.1f} s)"
    yield "The first search of a process, with its imports, over a warm one", value, "at most 8"


def time_grouping(collection: str) -> None:
    """The F1 of the real pages counts each synthetic page in their groups as another writer's."""
    result = samehand.group(collection)
    timings = {"cpu_s": time.process_time(), "gib": get_peak_memory_gib()}
    writers = np.array([page.writer or page.path for page in result.pages])
    is_real = np.array([page.writer is not None for page in result.pages])
    rows = np.isin(result.groups, result.groups[is_real])
    print(json.dumps(timings | {"f1": compute_pairwise_f1(result.groups[rows], writers[rows])}))


def measure_large_grouping(directory: Path, args: argparse.Namespace) -> Iterator[Row]:
    entries = read_manifest(get_manifest_path("icdar2013"), [args.split])
    entries = [entry for entry in entries if entry.text.startswith("english")][:REAL_PAGE_COUNT]
    for entry in entries:
        samehand.index(directory / "real.db", entry.path, writer=entry.writer)
    times = []
    for count in (len(entries), args.pages // 10, args.pages):
        collection = (directory / "real.db").copy(directory / f"group-{count}.db")
        fill_collection(collection, count)
        timings = run_in_new_process(time_grouping, collection)
        times.append(timings["cpu_s"])
        value = f"{timings['cpu_s']:.0f} s, {timings['gib']:.2f} GiB, {timings['f1']:.3f}"
        name = f"`group` of {count:,} pages: CPU time, memory, F1 on the {len(entries)} real ones"
        yield name, value, "under 2 GiB"
    yield "Ten times the pages: the time grows by", f"{times[2] / times[1]:.1f}", "at most 15"


def dump_collection(collection: Path) -> list[str]:
    with closing(sqlite3.connect(collection)) as db:
        assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        return [line for line in db.iterdump() if "revision" not in line]


def measure_crash_recovery(directory: Path, _: argparse.Namespace) -> Iterator[Row]:
    """Every run is killed at a random moment of its start or, more often, of its writing."""
    scans = [entry.path for entry in read_manifest(get_manifest_path("icdar2013"), ["test"])[:100]]
    uninterrupted, interrupted = directory / "whole.db", directory / "broken.db"
    started = time.perf_counter()
    subprocess.run([*COMMAND, "index", uninterrupted, *scans], check=True, capture_output=True)
    page_s = (time.perf_counter() - started) / len(scans)
    rng = np.random.default_rng(0)
    page_counts = [0]
    for kill_index in range(KILL_COUNT):
        with subprocess.Popen(
            [*COMMAND, "index", interrupted, *scans], stdout=subprocess.PIPE
        ) as run:
            while run.poll() is None and (
                not interrupted.exists()
                or (kill_index % 5 and len(samehand.list_pages(interrupted)) == page_counts[-1])
            ):
                time.sleep(POLL_INTERVAL_S)
            time.sleep(rng.uniform(0, 2 * page_s))
            assert run.poll() is None, "the run ended before it could be killed"
            run.kill()
        page_counts.append(len(samehand.list_pages(interrupted)))
        dump_collection(interrupted)
    assert page_counts == sorted(page_counts), "a page that had been stored was lost"
    subprocess.run([*COMMAND, "index", interrupted, *scans], check=True, capture_output=True)
    stored = f"0 to {page_counts[-1]} of {len(scans)} pages stored"
    value = f"{len(page_counts) - 1} of {KILL_COUNT}, with {stored}"
    yield "`index` killed at random moments: the file opens", value, "each time"
    is_equal = dump_collection(interrupted) == dump_collection(uninterrupted)
    yield "The finished run equals an unbroken one, row for row", "yes" if is_equal else "no", "yes"


def main() -> None:
    parts = {
        "index": measure_indexing,
        "million": measure_large_search,
        "group": measure_large_grouping,
        "kills": measure_crash_recovery,
    }
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(parts)}; by default all")
    parser.add_argument("--vectors", type=int, default=1_000_000)
    parser.add_argument("--pages", type=int, default=100_000, help="for `group`")
    parser.add_argument("--split", default="test", help="of the real pages in `group`")
    args = parser.parse_args()
    with TemporaryDirectory() as directory:
        print_table(
            row for name in args.parts or parts for row in parts[name](Path(directory), args)
        )


if __name__ == "__main__":
    main()
