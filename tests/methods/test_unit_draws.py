from itertools import product

import numpy as np
import pytest

from samehand.errors import UsageError
from samehand.features.vectors import Features, LabelledFeatures
from samehand.methods.units.draws import draw_calibration_trials, draw_trials


def make_dataset(rows, forged=()):
    writers, documents, units = map(np.array, zip(*rows, strict=True))
    features = Features(np.arange(len(rows), dtype=np.float32)[:, None], units, np.ones(len(rows)))
    return LabelledFeatures(features, writers, documents, np.isin(np.arange(len(rows)), forged))


DATASET = make_dataset(list(product("ABC", "123456", "天地人和")))


def test_draw_contains_requested_units_and_references():
    draws = list(draw_trials(DATASET, references=2, units=3, repeats=8))
    assert len({draw.units for draw in draws}) > 1
    for draw in draws:
        assert draw.same.shape == (12, 3)
        assert draw.same.sum() == 12
        assert all(sorted(sample.units) == sorted(draw.units * 2) for sample in draw.known)
        assert all(tuple(sample.units) == draw.units for sample in draw.questioned)
        assert all(len(set(DATASET.documents[rows])) == 1 for rows in draw.questioned_rows)


@pytest.mark.parametrize("references", [1, 2, 4])
def test_known_and_questioned_documents_are_disjoint(references):
    rng = np.random.default_rng(0)
    pages = make_dataset([row for row in product("AB", "123", "xxxyyy") if rng.random() < 0.8])
    for draw in draw_trials(pages, references=references):
        assert draw.same.any()
        for row, column in np.argwhere(draw.same):
            sides = draw.questioned_rows[row], draw.known_rows[column]
            assert not set(pages.documents[sides[0]]) & set(pages.documents[sides[1]])


def test_single_image_documents_are_combined_into_samples():
    dataset = make_dataset(
        [(writer, unit + n, unit) for writer, unit, n in product("AB", "xy", "123")]
    )
    (draw,) = draw_trials(dataset, units=2, repeats=1)
    assert [sample.units.tolist() for sample in draw.questioned] == [["x", "y"]] * 4


def test_draw_excludes_writer_without_selected_unit():
    partial = DATASET.take((DATASET.writers != "C") | (DATASET.features.units != "天"))
    for draw in draw_trials(partial, units=2, repeats=20):
        assert ("C" in draw.known_writers) == ("天" not in draw.units)


def test_draw_excludes_forgeries_and_unlisted_units():
    with_forgery = make_dataset(list(product("AB", "123", "xy")), forged=[0])
    for draw in draw_trials(with_forgery, only=["x"]):
        rows = np.concatenate([*draw.questioned_rows, *draw.known_rows])
        assert sorted(rows) == [2, 4, 6, 8, 10]


def test_draw_trials_is_deterministic_per_seed():
    def draw_known_rows(seed):
        return [
            np.concatenate(draw.known_rows).tolist() for draw in draw_trials(DATASET, seed=seed)
        ]

    assert draw_known_rows(1) == draw_known_rows(1) != draw_known_rows(2)


@pytest.mark.parametrize(
    ("options", "code"),
    [
        ({"references": 6}, "simulation.too_many_references"),
        ({"units": 5}, "simulation.too_many_units"),
        ({"units": 0}, "simulation.invalid_draw_count"),
    ],
)
def test_draw_trials_rejects_infeasible_counts(options, code):
    with pytest.raises(UsageError) as caught:
        draw_trials(DATASET, **options)
    assert caught.value.code == code


def test_calibration_draws_span_unit_and_reference_counts():
    draws = list(draw_calibration_trials(DATASET))
    assert {len(draw.units) for draw in draws} == {1, 2, 3, 4}
    assert {len(draw.known[0]) // len(draw.units) for draw in draws} == {1, 2, 3, 4, 5}
