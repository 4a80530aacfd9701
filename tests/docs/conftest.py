"""The files that the manual's examples name, all synthetic."""

import shutil
from itertools import count

import numpy as np
import pytest
from PIL import Image

from tests.synthetic_words import generate_writer_style, render_word, write_words
from training.alignment.texts import TEXTS as FIXED_TEXTS
from training.example import FIRST_STYLE, PAGES, SECOND_STYLE, generate_synthetic_page

TEXTS = [text for _, text in PAGES.values()]
LINE = "The money for the roof"
WORDS = ("lemon", "garden", "river", "candle", "mother")
DOCUMENTS = {
    "note.jpg": [FIRST_STYLE],
    "letter.pdf": [FIRST_STYLE] * 2,
    "form.png": [FIRST_STYLE],
    "script.pdf": [FIRST_STYLE, SECOND_STYLE],
    "exams.pdf": [FIRST_STYLE, FIRST_STYLE, SECOND_STYLE, SECOND_STYLE],
    "known/ann/1.png": [FIRST_STYLE],
    "known/bo-1.png": [SECOND_STYLE],
    "known/bo-2.png": [SECOND_STYLE],
    "scans/diary.pdf": [FIRST_STYLE] * 4,
    "scans/card.png": [SECOND_STYLE],
    "essays/1.png": [SECOND_STYLE],
    "scripts/1.png": [FIRST_STYLE],
    "scripts/2.png": [SECOND_STYLE],
    "suspects/1.png": [SECOND_STYLE],
}


def save_pages(path, first, *others):
    path.parent.mkdir(parents=True, exist_ok=True)
    first.save(path, **({"save_all": True, "append_images": others} if others else {}))


def write_pages(directory):
    seeds, rng = count(), np.random.default_rng(0)
    documents, rows = dict(DOCUMENTS), ["path,writer,split"]
    for writer in range(10):
        style = generate_writer_style(writer, rng)
        for name in (f"writers/{writer}/a.png", f"writers/{writer}/b.png"):
            documents[name] = [style]
            rows.append(f"{name},{writer},test")
    (directory / "manifest.csv").write_text("\n".join(rows))
    for name, styles in documents.items():
        numbered = zip(styles, seeds, strict=False)
        pages = [generate_synthetic_page(TEXTS[seed % 4], style, seed) for style, seed in numbered]
        save_pages(directory / name, *(page.convert("L") for page in pages))
    for name in ("line.png", "known-line.png"):
        save_pages(directory / name, generate_synthetic_page(LINE, FIRST_STYLE, next(seeds)))
    for name in ("enrolled/ann/day-1.png", "claim.png"):
        sentence = generate_synthetic_page(FIXED_TEXTS["PHR"], SECOND_STYLE, next(seeds))
        save_pages(directory / name, sentence)


def write_units(directory):
    write_words(directory / "words", WORDS, 6)
    header, *rows = (directory / "words/manifest.csv").read_text().splitlines()
    for name, selected_rows in (("words", rows), ("characters", rows), ("signatures", rows[::5])):
        (directory / f"{name}.csv").write_text(
            "\n".join([header, *(f"words/{row}" for row in selected_rows)])
        )
    for seed, name in enumerate(("questioned", "known-1", "known-2")):
        shutil.copytree(directory / "words" / "w0" / f"d{seed}", directory / name)
    for seed, name in enumerate(("signature.png", "specimens/1.png", "specimens/2.png")):
        save_pages(directory / name, Image.fromarray(render_word("Marianne", seed=seed)))
    cheque = Image.new("L", (1800, 800), 255)
    cheque.paste(Image.open(directory / "signature.png"), (950, 540))
    save_pages(directory / "cheque.png", cheque)


@pytest.fixture(scope="session")
def example_files(tmp_path_factory):
    directory = tmp_path_factory.mktemp("reader")
    write_pages(directory)
    write_units(directory)
    return directory


@pytest.fixture
def example_directory(example_files, tmp_path, monkeypatch):
    shutil.copytree(example_files, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
