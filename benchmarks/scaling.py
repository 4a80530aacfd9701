"""Time and memory of `verify` in a new process, as pixels and pages grow. Needs Linux or macOS."""

import argparse
import io
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.file_encodings import encode_heic, encode_image
from benchmarks.pdfs import PdfPage, build_pdf
from benchmarks.tables import print_table
from samehand.io.manifest import read_manifest
from training.datasets import DATA_DIRECTORY, get_manifest_path
from training.example import EXAMPLE_DIRECTORY

A4_PX = (2480, 3508)
KNOWN = EXAMPLE_DIRECTORY / "known-1.png"
ENCODERS: dict[str, Callable[[Image.Image], bytes]] = {
    "JPEG": lambda page: encode_image(page, "JPEG", quality=90),
    "PNG": lambda page: encode_image(page, "PNG", compress_level=1),
    "TIFF": lambda page: encode_image(page, "TIFF", compression="packbits"),
    "PDF": lambda page: build_pdf([PdfPage(page, dpi=(page.width / 8.27,) * 2)]),
    "WebP": lambda page: encode_image(page, "WEBP", method=0),
    "HEIC": lambda page: encode_heic(page, tile_size=512),
}
SLOW_FORMATS = ("WebP", "HEIC")


def write_scan(path: Path, file_format: str, enlargement: float) -> None:
    source = read_manifest(get_manifest_path("french_pages"))[0].path
    size = round(A4_PX[0] * enlargement), round(A4_PX[1] * enlargement)
    page = Image.open(source).convert("RGB").resize(size, Image.Resampling.BILINEAR)
    path.write_bytes(ENCODERS[file_format](page))


def write_multipage_pdf(path: Path, count: int) -> None:
    """`count` pages that cycle through one writer's scans, with a different crop in each cycle."""
    scans = [
        Image.open(p).convert("L") for p in sorted(DATA_DIRECTORY.glob("csafe/w0001_*_p[LW]*"))[:5]
    ]

    def generate_pages() -> Iterator[PdfPage]:
        for index in range(count):
            scan, crop_index = scans[index % len(scans)], index // len(scans)
            yield PdfPage(scan.crop((crop_index % 10, crop_index // 10, *scan.size)), jpeg=True)

    path.write_bytes(build_pdf(generate_pages()))


def write_canvas(path: Path, page_count: int) -> None:
    """One page of `page_count` A4 heights, with writing at the top and a stroke at the bottom."""
    import pikepdf

    scan = Image.open(EXAMPLE_DIRECTORY / "questioned.png").convert("L")
    height_px = page_count * A4_PX[1]
    stroke = np.array([[200, height_px - 100], [400, height_px - 100]])
    canvas = PdfPage(Image.new("1", (A4_PX[0], height_px)), strokes=[stroke], has_scan=False)
    with (
        pikepdf.open(io.BytesIO(build_pdf([canvas]))) as document,
        pikepdf.open(io.BytesIO(build_pdf([PdfPage(scan)]))) as overlay,
    ):
        box_pt = np.array([0, height_px - scan.height, scan.width, height_px]) * 72 / 300
        document.pages[0].add_overlay(overlay.pages[0], pikepdf.Rectangle(*box_pt.tolist()))
        document.save(path)


def measure_verify(write: Callable[..., None], *arguments: object) -> tuple[float, float, int]:
    """CPU seconds, peak MiB and exit status of verifying a file."""
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory) / "questioned"
        # A child's peak memory starts from its parent's, so the file is written by another process.
        with ProcessPoolExecutor(1) as executor:
            executor.submit(write, path, *arguments).result()
        command = [sys.executable, "-m", "samehand", "verify", path, "--known", KNOWN]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
            _, status, usage = os.wait4(process.pid, 0)
    mib = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return usage.ru_utime + usage.ru_stime, mib, os.waitstatus_to_exitcode(status)


def format_row(
    name: str, cost: tuple[float, float, int], base_seconds: float, growth: float
) -> tuple:
    seconds, mib, status = cost
    time = f"{seconds:.1f} s, {seconds / base_seconds:.1f} times"
    return name, time, f"{mib:.0f} MiB", status, f"at most {growth:g} times, under 1,536 MiB"


def generate_rows(full: bool) -> Iterator[tuple]:
    for file_format in ENCODERS:
        if full or file_format not in SLOW_FORMATS:
            baseline = measure_verify(write_scan, file_format, 1)
            yield format_row(f"{file_format}, A4 colour, 300 dpi", baseline, baseline[0], 1)
            if file_format == "JPEG":
                larger = measure_verify(write_scan, file_format, 10**0.5)
                yield format_row("JPEG, ten times the pixels", larger, baseline[0], 10)
            yield format_row(
                f"{file_format}, 1200 dpi",
                measure_verify(write_scan, file_format, 4),
                baseline[0],
                16,
            )
    baseline = measure_verify(write_canvas, 1)
    for count in (7, 17):
        yield format_row(
            f"PDF, one page {count} A4 long",
            measure_verify(write_canvas, count),
            baseline[0],
            count,
        )
    baseline = measure_verify(write_multipage_pdf, 5)
    yield format_row("PDF, 5 pages", baseline, baseline[0], 1)
    for count in (50, 500) if full else (50,):
        yield format_row(
            f"PDF, {count} pages",
            measure_verify(write_multipage_pdf, count),
            baseline[0],
            count / 5,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--full", action="store_true", help="add 500 pages, WebP and HEIC")
    rows = generate_rows(parser.parse_args().full)
    print_table(rows, "Questioned file", "CPU time", "Peak memory", "Exit", "Target")


if __name__ == "__main__":
    main()
