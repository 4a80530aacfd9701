import json

import pytest

from samehand.cli.main import main


def test_simulate_defaults_reproduce_published_rate(capsys):
    assert main(["simulate", "--miss", "0.01"]) == 0
    out = capsys.readouterr().out
    assert "0.0669 (" in out
    assert "at correlation 0, 5 word(s) are enough" in out
    assert "at correlation 0.3, none of these lengths is enough" in out


def test_simulate_json_reflects_options(capsys):
    options = "--words 1 --correlation 0 --word-detection 0.8 --false-accept 0.05 --json"
    assert main(["simulate", *options.split()]) == 0
    (row,) = json.loads(capsys.readouterr().out)["sentences"]
    assert (row["constant"], row["miss"]) == pytest.approx((0.5, 0.6))


@pytest.mark.parametrize("option", ["--words", "--miss", "--false-accept", "--correlation"])
def test_simulate_out_of_range_option_prints_one_line(capsys, option):
    assert main(["simulate", option, "40"]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert option in line
