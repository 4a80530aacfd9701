"""Both papers' methods from `calibrate` to `verify` and `evaluate`, on real scans."""

import csv
import json
import shutil

import pytest

import samehand
from samehand.cli.main import main
from samehand.io.manifest import read_manifest

CHARACTERS = "chinese_characters", ("c01", "c05", "c12", "c14", "c15")
WORDS = "arabic_words", ("ghaleez", "ghazaal", "mehras", "qashtah", "sakhar")
DATASETS = {"negative-samples": CHARACTERS, "plain-distance": CHARACTERS, "decision-fusion": WORDS}


class Study:
    """A small population of one method, and four held-out writers with a directory per document."""

    def __init__(self, method, data, directory):
        dataset, units = DATASETS[method]
        entries = [
            entry
            for entry in read_manifest(data / dataset / "manifest.csv", ["train"])
            if entry.text in units and entry.document <= "04"
        ]
        writers = sorted({entry.writer for entry in entries})
        self.directory, self.held_out_writers = directory, writers[12:16]
        self.manifest, self.population = directory / "manifest.csv", directory / "own.population"
        rows = [["path", "writer", "document", "text", "split"]]
        for entry in entries:
            if entry.writer in self.held_out_writers:
                sample = directory / entry.writer / entry.document
                sample.mkdir(parents=True, exist_ok=True)
                shutil.copy(entry.path, sample / (entry.text + entry.path.suffix))
            if entry.writer in writers[:16]:
                split = "test" if entry.writer in self.held_out_writers else "train"
                rows.append([entry.path, entry.writer, entry.document, entry.text, split])
        with self.manifest.open("w", newline="") as file:
            csv.writer(file).writerows(rows)
        self.method, self.options = method, ["--method", method, "--population", self.population]
        samehand.calibrate(self.manifest, self.population, split="train", method=method)

    def build_verify_arguments(self, questioned=0, known=0):
        first, second = (
            self.directory / self.held_out_writers[index] for index in (questioned, known)
        )
        return ["verify", first / "01", "--known", *(second / n for n in ("02", "03", "04"))]


@pytest.fixture(
    scope="module", params=[pytest.param(name, marks=pytest.mark.slow) for name in DATASETS]
)
def study(request, data, tmp_path_factory):
    return Study(request.param, data, tmp_path_factory.mktemp(request.param))


def run_json(capsys, *arguments):
    assert main([*map(str, arguments), "--json"]) == 0
    return json.loads(capsys.readouterr().out)


def test_verify_returns_bounded_lr_with_correct_sign(study, capsys):
    same, different = (
        [
            run_json(capsys, *study.build_verify_arguments(n, (n + shift) % 4), *study.options)
            for n in range(4)
        ]
        for shift in (0, 1)
    )
    for result in (*same, *different):
        assert result["bounds"][0] <= result["log10_lr"] <= result["bounds"][1]
    assert (
        sum(result["log10_lr"] for result in same)
        > 0
        > sum(result["log10_lr"] for result in different)
    )


def test_verify_without_population_uses_bundled_one_or_names_calibrate(study, capsys):
    status = main([*map(str, study.build_verify_arguments()), "--method", study.method])
    is_bundled = study.method != "plain-distance"
    assert status == (0 if is_bundled else 2)
    expected = "Likelihood ratio" if is_bundled else "samehand calibrate"
    assert expected in "".join(capsys.readouterr())


def test_evaluate_reports_metrics_per_unit(study, capsys):
    options = ["--split", "test", "--references", 3, "--units", 4, "--repeats", 3]
    evaluation = run_json(capsys, "evaluate", study.manifest, *study.options, *options)
    assert tuple(evaluation["units"]) == DATASETS[study.method][1]
    assert evaluation["eer"] < max(unit["eer"] for unit in evaluation["units"].values())
    assert evaluation["eer"] < 0.25


def test_case_report_lists_each_unit(study, tmp_path, capsys):
    run_json(
        capsys, *study.build_verify_arguments(), *study.options, "--report", tmp_path / "case.html"
    )
    page = (tmp_path / "case.html").read_text()
    assert all(unit in page for unit in DATASETS[study.method][1])


@pytest.mark.parametrize("study", ["decision-fusion"], indirect=True)
def test_false_accept_adds_decision_rule_to_verify_and_evaluate(study, capsys):
    arguments = [
        *study.build_verify_arguments(questioned=1),
        *study.options,
        "--false-accept",
        "0.05",
    ]
    assert main(list(map(str, arguments))) == 0
    output = capsys.readouterr().out
    assert all(words in output for words in ("threshold t =", "constant η =", "Operating curve"))
    assert run_json(capsys, *arguments)["decision"] == "reject"
    options = ["--split", "test", "--references", 3, "--false-accept", 0.05, "--order", 1]
    evaluation = run_json(capsys, "evaluate", study.manifest, *study.options, *options)["decisions"]
    assert [row["writer"] for row in evaluation["writers"]] == study.held_out_writers
