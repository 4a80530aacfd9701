"""Synthetic words and signatures in the bundled example's writer styles, and in variants."""

from dataclasses import replace
from functools import cache
from itertools import product

import cv2
import numpy as np

from training.example import FIRST_STYLE, SECOND_STYLE, generate_word_paths, render_strokes

WRITER_STYLES = {"first": FIRST_STYLE, "second": SECOND_STYLE}


@cache
def render_word(text, style="first", seed=0, pen_px=4.0):
    """Return a greyscale image, which differs for each `seed`."""
    rng = np.random.default_rng([seed, *text.encode()])
    paths = [path.conj() * 36 for path in generate_word_paths(text, WRITER_STYLES[style], rng)]
    points = np.concatenate(paths)
    shift = 30 + 30j - points.real.min() - 1j * points.imag.min()
    page = np.asarray(render_strokes([path + shift for path in paths], pen_px, rng).convert("L"))
    return page[:, : int(np.ptp(points.real)) + 60].copy()


def generate_writer_style(writer, rng):
    overrides = {"slant": rng.uniform(-0.3, 0.5), "width": rng.uniform(0.8, 1.3)}
    return replace((FIRST_STYLE, SECOND_STYLE)[writer % 2], seed=writer, **overrides)


def write_words(directory, texts, document_count, writer_prefix="w"):
    """Write twelve synthetic writers' words as `w0/d0/word.png` etc., with `manifest.csv`."""
    rng, rows = np.random.default_rng(0), ["path,writer,document,text"]
    for writer in range(12):
        style = generate_writer_style(writer, rng)
        for document, text in product(range(document_count), texts):
            image = np.full((150, 330), 255, np.uint8)
            for path in generate_word_paths(text, style, rng):
                points = np.c_[40 + 24 * path.real, 90 - 24 * path.imag].round().astype(np.int32)
                cv2.polylines(image, [points], False, 30, 3, cv2.LINE_AA)
            name = f"w{writer}/d{document}/{text}.png"
            (directory / name).parent.mkdir(parents=True, exist_ok=True)
            cv2.imwrite(str(directory / name), image)
            rows.append(f"{name},{writer_prefix}{writer},d{document},{text}")
    (directory / "manifest.csv").write_text("\n".join(rows))
