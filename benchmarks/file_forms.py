"""The change in log10 LR under each file encoding, relative to a lossless PNG.

Bounds would hide a change in a strong ratio, so the change before the bounds is given too.
"""

import argparse
import math
from collections.abc import Iterator

import numpy as np
from PIL import Image

import samehand
from benchmarks.file_encodings import LOSSLESS, LOSSY, encode_image
from benchmarks.pdfs import PdfPage, build_pdf
from benchmarks.tables import print_table
from samehand.io.manifest import read_manifest
from training.datasets import get_manifest_path
from training.example import EXAMPLE_DIRECTORY, PAGES, generate_page_paths, render_strokes

DATASETS = ("csafe", "icdar2013", "icfhr2012_arabic")


def generate_cases(count: int) -> Iterator[tuple[Image.Image, str]]:
    """A grey page and a known file, alternating between target and non-target trials."""
    for index in range(count):
        entries = read_manifest(get_manifest_path(DATASETS[index % len(DATASETS)]), ["test"])
        entries = [
            entry for entry in entries if entry.text != "PHR" and not entry.text.startswith("greek")
        ]
        files = {}
        for entry in entries:
            files.setdefault(entry.writer, []).append(entry.path)
        writers = [paths for paths in files.values() if len(paths) > 1]
        target_paths, nontarget_paths = (
            writers[index % len(writers)],
            writers[(index + 1) % len(writers)],
        )
        page = Image.fromarray(np.asarray(Image.open(target_paths[0]).convert("L")))
        yield page, str((nontarget_paths if index % 2 else target_paths)[-1])


def compute_log10_lrs(file: bytes, known: str) -> np.ndarray:
    """Bounded and unbounded; infinite for a refusal."""
    result = samehand.verify(file, known=[known])
    return np.array(
        [math.inf] * 2 if result.reason else [result.log10_lr, result.unbounded_log10_lr]
    )


def measure_stylus_change() -> np.ndarray:
    """Synthetic pen paths as a PDF's annotation, against the same paths as an image."""
    style, text = PAGES["questioned"]
    rng = np.random.default_rng(0)
    paths = generate_page_paths(text, style, rng)
    image = render_strokes(paths, style.pen_px, rng)
    page = PdfPage(image, strokes=[np.c_[path.real, path.imag] for path in paths], has_scan=False)
    known = str(EXAMPLE_DIRECTORY / "known-1.png")
    return np.abs(
        compute_log10_lrs(build_pdf([page]), known)
        - compute_log10_lrs(encode_image(image, "PNG"), known)
    )


def generate_rows(baselines: list[tuple[Image.Image, str, np.ndarray]]) -> Iterator[tuple]:
    for encoders, target in ((LOSSLESS, 0.1), (LOSSY, 0.3)):
        for name, encode in encoders.items():
            changes = [
                np.abs(compute_log10_lrs(encode(page), known) - ratio)
                for page, known, ratio in baselines
            ]
            yield name, *(f"{change:.2f}" for change in np.max(changes, axis=0)), target
    yield (
        "PDF, synthetic stylus annotation",
        *(f"{change:.2f}" for change in measure_stylus_change()),
        0.3,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=6)
    baselines = [
        (page, known, compute_log10_lrs(encode_image(page, "PNG"), known))
        for page, known in generate_cases(parser.parse_args().cases)
    ]
    print_table(
        generate_rows(baselines),
        "Form",
        "Largest change in log10 ratio",
        "Before the bounds",
        "Target",
    )
    print("Clean log10 ratios:", ", ".join(f"{ratio[0]:.2f}" for *_, ratio in baselines))


if __name__ == "__main__":
    main()
