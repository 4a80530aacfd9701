"""Files from release 0.1.0 open whole without their scans, whatever the current model."""

import json
import shutil
import sqlite3
import zipfile
import zlib
from contextlib import closing
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest

import samehand
from samehand.collection.database import open_collection
from samehand.collection.pages import load_ink
from samehand.imaging.ink_serialization import unpack_ink
from samehand.methods.registry import get_method
from samehand.population.archive import save_population
from tests.fixtures.scans import METHOD_DATASETS, draw_page
from tests.formats.commands import FORMAT_1, get_case, run_json

EXPECTED_PAGES = [
    ("blank.png", 1, None, True),
    ("booklet.tif", 1, "Ben", False),
    ("booklet.tif", 2, "Ben", True),
    ("booklet.tif", 3, "Ben", False),
    ("first.png", 1, "Zoë", False),
    ("second.png", 1, "Zoë", False),
    ("short.png", 1, None, True),
    ("unlabelled.png", 1, None, False),
]
"""File name, page number, writer, and whether the page is refused."""


def read_entries(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def decode_mask(packed):
    """An oracle for format 1 that shares no code with `unpack_ink`."""
    header, _, bits = zlib.decompress(packed).partition(b"\n")
    height, width = json.loads(header)["shape"]
    return np.unpackbits(np.frombuffer(bits, np.uint8), count=height * width).reshape(height, width)


@pytest.mark.parametrize("method", METHOD_DATASETS)
def test_population_round_trip_keeps_every_entry(method, tmp_path):
    path = FORMAT_1 / f"{method}.population"
    save_population(samehand.load_population(path), tmp_path / path.name)
    assert read_entries(tmp_path / path.name) == read_entries(path)


@pytest.mark.parametrize("method", METHOD_DATASETS)
def test_renewed_population_keeps_labels_and_inks(get_method_outputs, scan_directory, method):
    outputs = get_method_outputs(method)
    renewed = samehand.load_population(scan_directory / f"{method}.population")
    members, source_inks = renewed.members, renewed.source_inks
    with np.load(FORMAT_1 / f"{method}.population") as archive:
        stored = dict(archive)
    header = json.loads(stored["samehand-population.json"])
    assert not any(Path(path).exists() for path in stored["originals/paths"])
    assert renewed.model_version == get_method(method).model_version
    assert (renewed.writers, renewed.documents) == (12, header["documents"])
    assert renewed.order == header["order"]
    for key, column in {
        "members/writers": members.writers,
        "members/documents": members.documents,
        "members/forgeries": members.forgeries,
        "features/units": members.features.units,
        "originals/texts": source_inks.texts,
        "originals/sets": source_inks.sets,
        "originals/paths": source_inks.paths,
    }.items():
        assert column.tolist() == stored[key].tolist(), key
    for packed, (start, stop) in zip(
        source_inks.inks, pairwise(stored["inks/starts"]), strict=True
    ):
        expected = decode_mask(stored["inks/bytes"][start:stop].tobytes())
        assert np.array_equal(unpack_ink(packed).mask, expected)
    assert outputs["verify"]["outcome"] == "compared"


def test_verify_renews_population_without_changing_file(scan_directory, tmp_path):
    original = FORMAT_1 / "plain-distance.population"
    path = Path(shutil.copy(original, tmp_path))
    result = run_json("verify", *get_case(scan_directory, "plain-distance"), "--population", path)
    assert result["outcome"] == "compared"
    assert path.read_bytes() == original.read_bytes()


def test_renewed_collection_keeps_pages_labels_and_inks(tmp_path):
    path = shutil.copy(FORMAT_1 / "collection.db", tmp_path)
    with closing(sqlite3.connect(path)) as db:
        query = """SELECT path, number, ink FROM inks JOIN pages ON pages.id = page
            JOIN files ON files.id = file"""
        inks = {(name, number): ink for name, number, ink in db.execute(query)}
    assert len(inks) >= 5 and not any(Path(name).exists() for name, _ in inks)

    matches = samehand.search(path, draw_page(0, 2)).to_dict()["matches"]
    assert (len(matches), matches[0]["writer"]) == (5, "Zoë")
    pages = samehand.list_pages(path)
    actual = [(Path(page.path).name, page.page, page.writer, bool(page.refusal)) for page in pages]
    assert actual == EXPECTED_PAGES
    with open_collection(path) as db:
        for page in pages:
            if packed := inks.get((page.path, page.page)):
                assert np.array_equal(load_ink(db, page).mask, decode_mask(packed))
