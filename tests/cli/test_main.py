"""The commands as users run them, on the bundled model and its synthetic example."""

import csv
import json
import logging
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import samehand
from samehand.cli.main import COMMANDS, main
from samehand.methods.free_text import preprocessing
from samehand.population.archive import BUNDLED_DIRECTORY
from samehand.visualization.page_overlay import LEGEND
from samehand.visualization.page_view import OTHER_WRITER_LEGEND_ENTRY


@pytest.fixture
def run_cli(tmp_path, monkeypatch, capsys):
    """Runs a command line in a copy of the example; returns its status, stdout and stderr."""
    shutil.copytree(BUNDLED_DIRECTORY / "example", tmp_path, dirs_exist_ok=True)
    Image.new("L", (600, 400), 255).save(tmp_path / "blank.png")
    monkeypatch.chdir(tmp_path)

    def run_command(line):
        try:
            status = main(line.split(" "))
        except SystemExit as system_exit:
            status = system_exit.code
        return status, *capsys.readouterr()

    return run_command


def collect_imported_modules(*arguments):
    command = [sys.executable, "-X", "importtime", "-m", "samehand", *arguments]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    return set(re.findall(r"\|\s+(\w+)[\w.]*$", log, re.MULTILINE))


def test_help_and_verify_skip_unneeded_imports():
    assert "numpy" not in collect_imported_modules("verify", "--help")
    slow_imports = {
        "scipy",
        "sklearn",
        "jinja2",
        "rich",
        "pypdfium2",
        "pillow_heif",
        "pikepdf",
        "simplejpeg",
        "tifffile",
        "joblib",
        "torch",
    }
    modules = collect_imported_modules("verify", "--example")
    assert "onnxruntime" in modules and modules.isdisjoint(slow_imports)


@pytest.mark.parametrize("command", COMMANDS)
def test_help_prints_usage(run_cli, command):
    status, output, _ = run_cli(f"{command} --help")
    assert status == 0 and output.startswith(f"usage: samehand {command}")


@pytest.mark.parametrize("command", COMMANDS)
def test_help_lists_verbose_option(run_cli, command):
    assert "--verbose" in run_cli(f"{command} --help")[1]


def test_verbose_logs_escaped_records_to_stderr_only(run_cli, monkeypatch):
    def log_file_name(args):
        logging.getLogger("samehand.io").debug("Opened %s", "a\x1b[2J\n.png")
        return 0

    monkeypatch.setattr("samehand.cli.simulate.run_command", log_file_name)
    assert run_cli("simulate --verbose") == (0, "", "samehand.io: Opened a\\x1b[2J\\x0a.png\n")
    assert run_cli("simulate") == (0, "", "")


def test_verbose_traces_verify_and_keeps_json_valid(run_cli):
    status, output, errors = run_cli("verify --example --json --verbose")
    assert (status, json.loads(output)["outcome"]) == (0, "compared")
    assert len({line.split(":")[0] for line in errors.splitlines()}) > 1


def test_public_names_are_callable_and_in_stub():
    stub = Path(samehand.__file__).with_suffix(".pyi").read_text()
    assert set(re.findall(r" as (\w+)", stub)) == set(samehand.__all__)
    assert all(callable(getattr(samehand, name)) for name in samehand.__all__)


def test_verify_compare_and_api_return_equal_scores(run_cli):
    status, output, _ = run_cli("verify questioned.png --known known-1.png --json")
    result = samehand.verify("questioned.png", known=["known-1.png"])
    assert (status, json.loads(output)) == (0, result.to_dict())
    status, output, errors = run_cli(
        "compare questioned.png --against known-1.png other.png blank.png gone.png --csv t.csv"
    )
    assert status == 2 and "gone.png" in errors and "chance alone" in output
    with Path("t.csv").open(newline="") as file:
        same, other, blank = csv.DictReader(file)
    assert (float(same["score"]), float(same["log10_lr"])) == (result.score, result.log10_lr)
    assert float(other["log10_lr"]) < 0 < result.log10_lr
    assert (blank["outcome"], blank["score"]) == ("refused", "")


def test_verify_refusal_exits_3_and_writes_report(run_cli):
    status, output, _ = run_cli(
        "verify blank.png --known other.png --report case.html --examiner Ann"
    )
    assert status == 3 and output.startswith("Refused: ")
    assert "Ann" in Path("case.html").read_text(encoding="utf-8")


def test_verify_cases_writes_reports_and_index(run_cli):
    Path("cases.csv").write_text("questioned,known\nblank.png,other.png\nblank.png,gone.png\n")
    status, _, errors = run_cli("verify --cases cases.csv --report reports")
    assert status == 2 and "line 3" in errors
    assert {path.name for path in Path("reports").iterdir()} == {"index.html", "case-001.html"}


def test_inspect_draws_used_ink_and_refuses_blank_page(run_cli):
    assert run_cli("inspect other.png --region 0,0,500,9999 -o ink.png")[0] == 0
    used = (np.asarray(Image.open("ink.png")) == LEGEND[0][1]).all(axis=2)
    assert used[:, :500].sum() > 2000 and not used[:, 505:].any()
    status, output, _ = run_cli("inspect blank.png -o ink.png")
    assert status == 3 and "blank" in output


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("verify gone\x1b[2J.png --known other.png", r"gone\\x1b\[2J.png"),
        ("verify --known other.png questioned.png", "QUESTIONED first"),
        ("verify other.png --known blank.png --region 1,2", "not a region"),
        ("verify other.png --known blank.png --population other.png", "not a population"),
        ("verify other.png --known blank.png --report blank.png", "one of the inputs"),
        ("verify other.png --known blank.png --method plain-distance", "samehand calibrate"),
        ("verify other.png --cases cases.csv", "belongs to one case"),
        ("inspect other.png -o other.png", "one of the inputs"),
        ("compare other.png --csv t.csv", "no pair"),
        ("evaluate gone.csv", "gone.csv"),
        ("calibrate -o lab", "either MANIFEST"),
    ],
)
def test_invalid_arguments_print_one_line_and_exit_2(run_cli, line, message):
    status, output, errors = run_cli(line)
    assert (status, output, errors.count("\n")) == (2, "", 1)
    assert re.search(message, errors)


def test_inspect_highlights_lines_of_excluded_writer(monkeypatch):
    def crop_upper_half(ink):
        rows = np.arange(len(ink.mask))[:, None]
        return replace(ink, mask=ink.mask & (rows < len(ink.mask) // 2))

    monkeypatch.setattr(preprocessing, "filter_dominant_writer", crop_upper_half)
    image = samehand.inspect(BUNDLED_DIRECTORY / "example" / "other.png").picture
    used, other = (
        np.nonzero((image == colour).all(axis=2))[0]
        for colour in (LEGEND[0][1], OTHER_WRITER_LEGEND_ENTRY[1])
    )
    assert len(other) > 2000 and np.percentile(used, 80) < np.percentile(other, 20)
