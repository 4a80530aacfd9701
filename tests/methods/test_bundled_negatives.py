"""`negative-samples` with its bundled population, on test writers."""

from dataclasses import replace

import cv2
import numpy as np

import samehand
from samehand.evaluation.population_loading import open_population
from samehand.io.manifest import read_manifest
from samehand.io.source import Source
from samehand.methods.negative_samples.method import METHOD
from samehand.methods.units.stroke_width import STROKE_WIDTH_MIN_LOG10_LR
from training.unit_data import SPELLINGS
from training.units.sheets import SHEET_LABELS

NUMERALS = "零一二三四五六七八九十百千万亿"


def read_numerals(data, writer_index, document):
    entries = read_manifest(data / "chinese_characters", ["test"])
    writer = sorted({entry.writer for entry in entries})[writer_index]
    return Source(
        tuple(
            Source(entry.path.read_bytes(), name=f"{SPELLINGS[entry.text]}.jpg")
            for entry in entries
            if (entry.writer, entry.document) == (writer, document)
        )
    )


def test_population_covers_sheet_characters_and_numerals():
    population = open_population(None, METHOD)
    labels = set("".join(SHEET_LABELS.values()))
    units = population.statistics["units"]
    assert len(labels) == 400
    assert labels | set(NUMERALS) <= set(units.tolist())
    assert set(units[population.statistics["tablet_units"]].tolist()) == labels - set(NUMERALS)


def test_verify_separates_writers_without_population(data):
    known = read_numerals(data, 0, "01")
    same, different = (
        samehand.verify(read_numerals(data, index, "02"), known, method="negative-samples")
        for index in (0, 1)
    )
    assert different.log10_lr < -0.5
    assert same.log10_lr > 1


def test_heavier_pen_sets_lr_floor(data):
    inks = METHOD.preprocess_source(read_numerals(data, 0, "01"))
    kernel = np.ones((13, 13), np.uint8)
    heavy = [replace(ink, mask=cv2.dilate(ink.mask.view(np.uint8), kernel) > 0) for ink in inks]
    samples = [METHOD.extract_features(side) for side in (inks, heavy)]
    scores = METHOD.score_pairs(samples, samples[:1], open_population(None, METHOD).statistics)
    assert scores.floor.ravel().tolist() == [-np.inf, STROKE_WIDTH_MIN_LOG10_LR]
