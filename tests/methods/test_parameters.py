"""The papers' open choices, from `calibrate` into the population and its scores."""

import json
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import samehand
from samehand.cli.main import main
from samehand.evaluation.renewal import renew_population
from samehand.methods.registry import get_method
from samehand.scoring.negatives import (
    WeightExponents,
    compute_distance_ratios,
    compute_squared_distances,
)
from tests.methods.test_paper_methods import DRAW, POPULATION
from tests.synthetic_words import render_word

EQUAL_WEIGHTS = {"known_exponent": 0, "questioned_exponent": 0, "rarity_slope": 0}


def test_zero_exponents_give_equal_weights():
    questioned, known, centres = np.random.default_rng(0).normal(size=(3, 8, 6))
    actual = compute_distance_ratios(questioned, known, centres, 12, WeightExponents(0, 0, 0))
    mean_distances = compute_squared_distances(questioned, centres).mean(axis=1, keepdims=True)
    assert actual == pytest.approx(compute_squared_distances(questioned, known) / mean_distances)


def test_scores_follow_statistics_and_not_method_defaults():
    default = get_method("negative-samples")
    configured = get_method("negative-samples", parameters={"centre_count": "5", **EQUAL_WEIGHTS})
    statistics = configured.fit_statistics(POPULATION)
    assert statistics["centre_counts"].tolist() == [5] * 5
    expected, actual, reweighted = (
        method.score_pairs(DRAW.questioned[:3], DRAW.known[:3], fitted).values
        for method, fitted in (
            (configured, statistics),
            (default, statistics),
            (default, {**statistics, "weight_exponents": np.array(WeightExponents())}),
        )
    )
    assert actual == pytest.approx(expected)
    assert reweighted != pytest.approx(expected)


@pytest.mark.parametrize(
    ("method", "arguments", "expected_text"),
    [
        ("negative-samples", ["centre_count"], "write NAME=VALUE"),
        ("negative-samples", ["centres=3"], "Choose from centre_count"),
        ("negative-samples", ["centre_count=2.5"], "an integer from 1 to 1000"),
        ("negative-samples", ["centre_count=0"], "an integer from 1 to 1000"),
        ("negative-samples", ["rarity_slope=nan"], "a number from -5 to 5"),
        ("negative-samples", ["rarity_slope=steep"], "a number from -5 to 5"),
        ("plain-distance", ["centre_count=3"], "has no parameters"),
    ],
)
def test_invalid_parameter_is_refused_before_reading(method, arguments, expected_text, capsys):
    command = ["calibrate", "absent.csv", "-o", "out", "--method", method, "--parameter"]
    assert main([*command, *arguments]) == 2
    assert expected_text in capsys.readouterr().err


def test_parameters_are_stored_and_survive_renewal(tmp_path, capsys):
    rows = ["path,writer,document,text"]
    for writer, document in np.ndindex(10, 2):
        name = f"{writer}-{document}.png"
        style = ("first", "second")[writer % 2]
        Image.fromarray(render_word("river", style, 2 * writer + document)).save(tmp_path / name)
        rows.append(f"{name},{writer},{document},river")
    manifest, path = tmp_path / "manifest.csv", tmp_path / "own.population"
    manifest.write_text("\n".join(rows))
    command = ["calibrate", str(manifest), "-o", str(path), "--method", "negative-samples"]
    assert main([*command, "--parameter", "centre_count=3", "--json"]) == 0
    population = samehand.load_population(path)
    assert json.loads(capsys.readouterr().out)["parameters"] == population.parameters
    outdated = replace(population, model_version="0")
    renewed = renew_population(outdated, get_method("negative-samples"), open_scans=False)
    for each in (population, renewed.population):
        assert each.parameters["centre_count"] == 3
        assert each.statistics["centre_counts"].tolist() == [3]
