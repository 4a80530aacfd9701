"""Time and memory of `verify`: `python -m benchmarks.speed`. Needs Linux or macOS."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import median

from benchmarks.tables import print_table
from samehand.runtime.process_settings import configure_process

RUN_COUNT = 5
BASELINE_SCRIPT = """
import sys, numpy, cv2, onnxruntime
from PIL import Image
for path in sys.argv[1:]:
    Image.open(path).load()
"""


def measure_new_process(*arguments: object) -> tuple[float, float, float]:
    """Median wall seconds, median CPU seconds and peak MiB of Python with these `arguments`."""
    seconds, cpu_seconds, peaks = [], [], []
    for _ in range(RUN_COUNT):
        start = time.perf_counter()
        command = [sys.executable, *map(str, arguments)]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
            _, status, usage = os.wait4(process.pid, 0)
        if status:
            raise SystemExit(f"{command} failed")
        seconds.append(time.perf_counter() - start)
        cpu_seconds.append(usage.ru_utime + usage.ru_stime)
        peaks.append(usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10))
    return median(seconds), median(cpu_seconds), max(peaks)


def _measure_cpu_seconds(job: Callable[[Path], object], pages: list[Path]) -> float:
    """The mean for one page. Results are discarded, because new allocations would add time."""
    start = time.process_time()
    for page in pages:
        job(page)
    return (time.process_time() - start) / len(pages)


def _write_pages(directory: Path) -> list[Path]:
    from benchmarks.casework import write_full_pages

    return write_full_pages(directory, 12)


def _measure_reading(pages: list[Path]) -> tuple[float, float, float]:
    """CPU seconds for each page: from file to checked sample, in the writer network, to decode."""
    from PIL import Image

    from samehand.evaluation.population_loading import open_population
    from samehand.evaluation.samples import prepare_sample
    from samehand.features.writer_model import load_bundled_model
    from samehand.methods.free_text.method import METHOD
    from samehand.runtime.onnx_session import load_onnx_session

    population = open_population(None, METHOD)
    prepare_sample(pages[0], METHOD, population)
    session = load_onnx_session(load_bundled_model().network_file)
    run_network, network_times_s = session.run, []

    def run_timed(*arguments: object) -> object:
        start = time.thread_time()
        outputs = run_network(*arguments)
        network_times_s.append(time.thread_time() - start)
        return outputs

    session.run = run_timed
    reading_s = _measure_cpu_seconds(lambda page: prepare_sample(page, METHOD, population), pages)
    network_s = sum(network_times_s) / len(pages)
    return reading_s, network_s, _measure_cpu_seconds(lambda page: Image.open(page).load(), pages)


def generate_rows() -> Iterator[tuple[str, ...]]:
    # A child's peak memory starts from its parent's, so this process itself stays small.
    executor = ProcessPoolExecutor(1, initializer=configure_process)  # As the command is.
    with tempfile.TemporaryDirectory() as directory, executor as worker:
        pages = worker.submit(_write_pages, Path(directory)).result()
        reading_s, network_s, decoding_s = worker.submit(_measure_reading, pages).result()
        by_size = sorted(pages, key=lambda page: page.stat().st_size)
        for title, (first, second) in (("typical", by_size[5:7]), ("fullest", by_size[-2:])):
            command = "-m", "samehand", "verify", first, "--known", second
            seconds, cpu_s, mib = measure_new_process(*command)
            baseline_s, baseline_cpu_s, _ = measure_new_process(
                "-c", BASELINE_SCRIPT, first, second
            )
            yield (
                f"`verify` in a new process, two {title} pages",
                f"{seconds:.2f} s ({cpu_s:.2f} s of CPU), {mib:.0f} MiB",
                f"{baseline_s:.2f} s ({baseline_cpu_s:.2f} s of CPU) to import and decode",
                f"{seconds / baseline_s:.1f} ({cpu_s / baseline_cpu_s:.1f})",
            )
    for title, cpu_s in (
        ("One page, CPU time", reading_s),
        ("The same without the writer network", reading_s - network_s),
    ):
        yield title, f"{cpu_s:.3f} s", f"{decoding_s:.3f} s to decode", f"{cpu_s / decoding_s:.1f}"
    seconds, baseline_s = (
        measure_new_process("-m", "samehand", "--help")[0],
        measure_new_process("-c", "")[0],
    )
    yield (
        "`--help`",
        f"{seconds:.3f} s",
        f"{baseline_s:.3f} s to start Python",
        f"{seconds / baseline_s:.1f}",
    )


if __name__ == "__main__":
    print_table(generate_rows(), "Measure", "Value", "Baseline", "Ratio")
