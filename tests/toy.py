"""A toy method on tiny synthetic scans, so that the machinery is tested apart from any model.

A scan encodes its vector as the x coordinates of eight dots, above a unique stroke.
"""

import csv
from dataclasses import dataclass

import cv2
import numpy as np
from PIL import Image

from samehand.errors import Refusal
from samehand.features.vectors import Features
from samehand.imaging.ink import Ink
from samehand.io.pages import read_pages
from samehand.methods.protocol import Capabilities
from samehand.scoring.scores import Scores

DOT_COUNT = 8


def render_toy_scan(writer, sample, noise=3.0):
    style = np.random.default_rng(writer).uniform(20, 100, DOT_COUNT)
    rng = np.random.default_rng([writer, sample])
    pixels = np.full((150, 140), 255, np.uint8)
    for row, x in enumerate(rng.normal(style, noise).clip(1, 130)):
        pixels[4 * row + 2, round(x)] = 0
    cv2.polylines(pixels, [rng.integers((4, 44), (136, 146), (3, 2), np.int32)], False, 0, 2)
    return Image.fromarray(pixels)


def write_manifest(directory, rows):
    """Saves the scans of rows of (writer, document, text, forgery), and returns the manifest."""
    directory.mkdir(parents=True, exist_ok=True)
    with (directory / "manifest.csv").open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(["path", "writer", "document", "text", "forgery"])
        for writer, document, text, forgery in rows:
            name = f"{writer}-{document}{text}.png"
            sample = 1000 * document + sum(text.encode())
            render_toy_scan(writer, sample, 12.0 if forgery else 3.0).save(directory / name)
            table.writerow([name, f"w{writer}", document, text, forgery])
    return directory / "manifest.csv"


def build_page_rows(writers, documents=2):
    return [(writer, document, "", 0) for writer in writers for document in range(documents)]


@dataclass(frozen=True)
class ToyMethod:
    name: str = "toy"
    model_version: str = "1"
    capabilities: Capabilities = Capabilities()  # noqa: RUF009

    def preprocess_source(self, source):
        for page in read_pages(source):
            if page.pixels.min() > 127:
                raise Refusal("case.no_handwriting", name=page.name)
            unit = (source.text or "") if self.capabilities.compares_units else ""
            yield Ink(page.pixels < 128, np.eye(2, 3), page.name, page.sha256, page.number, unit)

    def extract_features(self, inks):
        vectors = [
            ink.mask[2 : 4 * DOT_COUNT : 4].argmax(axis=1) * int(self.model_version) for ink in inks
        ]
        units = np.array([ink.unit for ink in inks])
        return Features(np.array(vectors, np.float32), units, np.full(len(inks), 50, np.float32))

    def fit_statistics(self, population):
        spread = population.features.vectors.astype(float).std(axis=0)
        return {"spread": spread, "rows": population.features.vectors}

    def check_sample(self, inks, features, statistics):
        return []

    def score_pairs(self, questioned, known, statistics):
        first, second = (
            np.array([sample.vectors.mean(axis=0, dtype=float) for sample in side])
            for side in (questioned, known)
        )
        distances = np.linalg.norm((first[:, None] - second) / statistics["spread"], axis=2)
        rows = np.add.outer(list(map(len, questioned)), list(map(len, known)))
        return Scores(-distances, np.log(rows)[..., None])


@dataclass(frozen=True)
class LeakCheckingMethod(ToyMethod):
    """Fails any test in which a sample is scored by statistics that were fitted to it."""

    def score_pairs(self, questioned, known, statistics):
        fitted = {row.tobytes() for row in statistics["rows"]}
        rows = Features.concatenate([*questioned, *known]).vectors
        assert fitted.isdisjoint(row.tobytes() for row in rows)
        return super().score_pairs(questioned, known, statistics)
