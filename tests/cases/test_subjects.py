import json

import pytest

import samehand
from samehand.calibration.verbal_scale import IMITATION
from samehand.cases.case_file import CaseFile
from samehand.cases.creation import add_sides
from samehand.cases.subjects import verify_subjects
from samehand.cases.table import check_closed_set, compute_log10_lrs_against_others
from samehand.cli.main import main
from samehand.io.source import Source
from samehand.workflows import sample_cache
from samehand.workflows.result import Result
from training.example import EXAMPLE_DIRECTORY

NOTE, ANN_1, ANN_2, BO = (
    str(EXAMPLE_DIRECTORY / f"{name}.png") for name in ("questioned", "known-1", "known-2", "other")
)


def build_results(*log10_lrs, **fields):
    return [Result("free-text", (-4, 4), log10_lr=value, **fields) for value in log10_lrs]


def test_subjects_and_case_file_give_the_fields_of_plain_verify(tmp_path, capsys):
    arguments = ["--subject", "Ann", ANN_1, "--subject", "Bo Li", BO, "--subject", "Ann", ANN_2]
    assert main(["verify", NOTE, *arguments, "--json"]) == 0
    ann, bo = json.loads(capsys.readouterr().out)["subjects"]
    assert (ann["name"], bo["name"]) == ("Ann", "Bo Li")
    assert samehand.verify(NOTE, [ANN_1, ANN_2]).to_dict().items() <= ann.items()
    assert bo["log10_lr_against_others"] < 0 < ann["log10_lr_against_others"]

    case_file = CaseFile.create(tmp_path / "renamed.bin")
    add_sides(case_file, "questioned", {"Note": [Source(NOTE)]})
    add_sides(case_file, "subject", {"Ann": [Source(ANN_1), Source(ANN_2)], "Nobody": []})
    assert main(["verify", str(case_file.location)]) == 0
    assert ann["verbal"] in capsys.readouterr().out
    assert case_file.read_contents().log[0].comparisons[0].log10_lr == ann["log10_lr"]
    assert main(["verify", str(case_file.location), "--pages", "1"]) == 2


def test_several_items_are_paired_and_each_file_is_read_once(monkeypatch):
    read_names, read_sample = [], sample_cache.read_sample

    def record_reading(source, method):
        read_names.append(source.picture)
        return read_sample(source, method)

    monkeypatch.setattr(sample_cache, "read_sample", record_reading)
    table = verify_subjects({"note": NOTE, "letter": ANN_2}, {"Ann": ANN_1, "Bo": [BO]})
    assert sorted(read_names) == sorted([NOTE, ANN_1, ANN_2, BO])
    supports = [(each.questioned, each.name, each.result.log10_lr > 0) for each in table.subjects]
    assert supports == [
        (item, subject, subject == "Ann")
        for item in ("note", "letter")
        for subject in ("Ann", "Bo")
    ]
    (pair,) = table.questioned_pairs
    assert (pair.questioned, pair.name, pair.result.log10_lr > 0) == ("note", "letter", True)


@pytest.mark.parametrize(
    "arguments", [["--subject", "Ann"], ["--subject", "Ann", ANN_1, "--known", BO]]
)
def test_malformed_subject_is_a_usage_error(arguments, capsys):
    assert main(["verify", NOTE, *arguments]) == 2
    assert "--subject" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("log10_lrs", "expected"),
    [((3, 3), [0, 0]), ((3, -3), [4, -4]), ((3, 1, 1), [2, -1.7033, -1.7033])],
)
def test_ratio_against_others_divides_by_their_mean_within_bounds(log10_lrs, expected):
    values = compute_log10_lrs_against_others(build_results(*log10_lrs))
    assert values == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    ("results", "code"),
    [
        (build_results(0.5, -4), "others_unsupported"),
        (build_results(3, None), "others_refused"),
        (build_results(3, -3, alternative=IMITATION), "others_imitation"),
    ],
)
def test_ratio_against_others_is_withheld_where_it_would_mislead(results, code):
    assert check_closed_set(results).code == f"workspace.case.{code}"
