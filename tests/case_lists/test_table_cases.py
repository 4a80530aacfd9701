import csv
import re

import pytest
from PIL import Image

import samehand
from samehand.diagnostics.diagnostic import Diagnostic
from samehand.report.templating import render_template
from tests.io.assertions import assert_raises_code
from tests.toy import ToyMethod, build_page_rows, render_toy_scan, write_manifest


def test_verify_cases_continues_after_failed_row(tmp_path, monkeypatch):
    monkeypatch.setenv("SAMEHAND_WORKERS", "1")
    calibration = samehand.calibrate(
        write_manifest(tmp_path / "lab", build_page_rows(range(10))), method=ToyMethod()
    )
    options = {"method": ToyMethod(), "population": calibration.population}
    for name, writer, sample in [("a", 50, 1), ("b", 50, 2), ("c", 51, 1)]:
        render_toy_scan(writer, sample).save(tmp_path / f"{name}.png")
    pages = [render_toy_scan(51, 0), Image.new("L", (140, 150), 255)]
    render_toy_scan(50, 0).save(tmp_path / "exams.tif", save_all=True, append_images=pages)
    (tmp_path / "cases.csv").write_text(
        "Case;Questioned;Known;Pages\n"
        "=1;exams.tif;a.png|b.png;1\n"
        "2;exams.tif;a.png;2\n"
        "3;exams.tif;gone.png;1\n"
        "4;exams.tif;c.png;9\n"
        "5;exams.tif;c.png;3\n"
    )
    case_list = samehand.verify_cases(
        tmp_path / "cases.csv", csv=tmp_path / "summary.csv", **options
    )
    with (tmp_path / "summary.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["outcome"] for row in rows] == ["compared", "compared", "error", "error", "refused"]
    expected = samehand.verify(
        render_toy_scan(50, 0), [tmp_path / "a.png", tmp_path / "b.png"], **options
    )
    assert (rows[0]["case_number"], float(rows[0]["score"])) == ("'=1", expected.score)
    assert float(rows[1]["log10_lr"]) < 0
    codes = ["file.not_found", "selection.page_out_of_range"]
    assert [problem.code for problem in case_list.problems] == codes
    assert case_list.problems[0].parameters["context"].endswith("line 4")
    serialized = case_list.to_dict()
    assert [entry["code"] for entry in serialized["diagnostics"]] == codes
    refusal_code = case_list.cases[4].result.reason.code
    assert [case["reason_code"] for case in serialized["cases"]] == [
        None,
        None,
        *codes,
        refusal_code,
    ]
    with assert_raises_code(samehand.UsageError, "output.is_input"):
        samehand.verify_cases(tmp_path / "cases.csv", csv=tmp_path / "cases.csv", **options)


@pytest.fixture
def table_runner(tmp_path, monkeypatch):
    """Runs a table with the toy method. Each report is a stub that states its case number."""
    monkeypatch.setenv("SAMEHAND_WORKERS", "1")
    calibration = samehand.calibrate(
        write_manifest(tmp_path / "lab", build_page_rows(range(10))), method=ToyMethod()
    )
    render_toy_scan(50, 0).save(
        tmp_path / "exams.tif", save_all=True, append_images=[render_toy_scan(51, 0)]
    )
    render_toy_scan(50, 1).save(tmp_path / "a.png")

    def render_stub(case, details):
        if details.number == "interrupt":
            raise KeyboardInterrupt
        return render_template("base.html", reference=details.number)

    monkeypatch.setattr("samehand.report.case.render_case_report", render_stub)

    def run_cases(content, **options):
        (tmp_path / "cases.csv").write_text(content)
        return samehand.verify_cases(
            tmp_path / "cases.csv", method=ToyMethod(), population=calibration.population, **options
        ).cases

    return run_cases


def test_page_column_selects_pages(table_runner):
    scores = [
        table_runner(f"questioned,known,{column}\nexams.tif,a.png,{value}")[0].result.score
        for column, value in [("pages", "2"), ("Page", "2.0"), ("question", "2")]
    ]
    assert scores[0] == scores[1] != scores[2]


@pytest.mark.parametrize(
    ("column", "remedy"),
    [
        ("page range", Diagnostic("table.rename_column", column="pages")),
        ("pages (known)", Diagnostic("table.rename_column", column="known_pages")),
        ("KnownRegion", Diagnostic("table.rename_column", column="known_region")),
        ("known 2", Diagnostic("table.merge_columns", column="known")),
        ("method", Diagnostic("table.use_option", option="method")),
        ("sentence_page", Diagnostic("table.use_sentence_file")),
    ],
)
def test_column_that_would_be_ignored_is_an_error(tmp_path, column, remedy):
    (tmp_path / "cases.csv").write_text(f"questioned,known,{column}\na.png,b.png,1")
    with assert_raises_code(samehand.FileError, "table.ignored_value", remedy=remedy):
        samehand.verify_cases(tmp_path / "cases.csv")


def test_alias_beside_its_column_is_an_error(tmp_path):
    (tmp_path / "cases.csv").write_text("questioned,known,page,pages\na.png,b.png,1")
    with assert_raises_code(samehand.FileError, "table.duplicate_column", column="pages"):
        samehand.verify_cases(tmp_path / "cases.csv")


@pytest.mark.parametrize("is_interrupted", [False, True])
def test_second_run_leaves_no_stale_report(table_runner, tmp_path, is_interrupted):
    directory, summary = tmp_path / "reports", tmp_path / "summary.csv"
    header = "case,questioned,known\n"
    table_runner(header + "Earlier,exams.tif,a.png\n" * 5, report=directory, csv=summary)
    assert "Earlier" in (directory / "case-001.html").read_text()
    (directory / "case-005.html").write_text("<p>A file of the user</p>")
    (directory / "case-2024.html").write_text(render_template("base.html"))

    table = header + "Fails,exams.tif,missing.png\nLater,exams.tif,a.png\n"
    if is_interrupted:
        with pytest.raises(KeyboardInterrupt):
            table_runner(table + "interrupt,exams.tif,a.png", report=directory, csv=summary)
    else:
        table_runner(table, report=directory, csv=summary)
    names = {path.stem for path in directory.iterdir()}
    assert names == {"index", "case-002", "case-005", "case-2024"}
    assert not any("Earlier" in path.read_text() for path in (summary, *directory.iterdir()))


def test_index_lists_the_lowest_ratio_first(table_runner, tmp_path):
    table = "case,questioned,known,pages\n" + "".join(
        f"{name},exams.tif,a.png,{page}\n" for name, page in [("Own", 1), ("Bad", 9), ("Other", 2)]
    )
    cases = table_runner(table, report=tmp_path / "reports")
    index = (tmp_path / "reports" / "index.html").read_text()
    assert [case.label for case in cases] == ["Own", "Bad", "Other"]
    assert re.findall("<bdi>(.*?)</bdi>", index) == ["Other", "Bad", "Own"]
    assert '<a href="case-003.html"><bdi>Other' in index
    assert "chance alone would give" in index
