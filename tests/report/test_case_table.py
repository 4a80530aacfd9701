import re
import shlex
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

import samehand
from samehand.calibration.verbal_scale import format_lr
from samehand.cases.case_file import CaseFile
from samehand.cases.records import Details, Exhibit, LogEntry
from samehand.cases.table import CLOSED_SET_ASSUMPTION, format_subject_support
from samehand.cli.main import main
from samehand.io.source import Source
from samehand.population.archive import BUNDLED_DIRECTORY
from samehand.report.case_table import render_table_report, render_table_summary
from samehand.report.details import CaseDetails
from samehand.report.repeat_command import format_command
from samehand.workflows.request import Request

EXAMPLE = BUNDLED_DIRECTORY / "example"
CASE_FIXTURE = Path(__file__).parents[1] / "fixtures/case_format_1/case.samehand"


@pytest.fixture(scope="module")
def table():
    return samehand.verify_subjects(
        {"Note": EXAMPLE / "questioned.png", "Letter": EXAMPLE / "known-2.png"},
        {"<i>Ann": EXAMPLE / "known-1.png", "Bo": EXAMPLE / "other.png"},
    )


def test_report_states_every_comparison(table, tmp_path, extract_text):
    samehand.write_report(table, tmp_path / "report.html")
    html = (tmp_path / "report.html").read_text(encoding="utf-8")
    text = extract_text(html)
    findings = text[: text.index("Comparison 1 of 5")]
    for each in table.subjects:
        support = format_subject_support(each.log10_lr_against_others)
        ratio = f"{format_lr(each.result.log10_lr)} {each.result.verbal.capitalize()}"
        assert re.search(".*?".join(map(re.escape, (each.name, ratio, support))), findings)
        assert f"{each.questioned} against {each.name}" in text
        assert format_command(each.case.request) in text
    assert CLOSED_SET_ASSUMPTION in findings
    assert f"Note and Letter {format_lr(table.questioned_pairs[0].result.log10_lr)}" in findings
    assert "<i>Ann" not in html
    assert html.count("writing, as scanned") == 4
    assert html.count("<h2>Comparison chart</h2>") == 1
    assert "least alike pieces" not in html


def test_summary_states_every_ratio_without_images(table, extract_text):
    html = render_table_summary(table, CaseDetails("17/b"))
    for each in (*table.subjects, *table.questioned_pairs):
        assert each.result.verbal.capitalize() in extract_text(html)
    assert "17/b" in extract_text(html)
    assert "<img" not in html


def test_case_file_report_has_exhibits_opinion_and_log(tmp_path, extract_text):
    path = Path(shutil.copy(CASE_FIXTURE, tmp_path))
    case_file = CaseFile(path)
    exhibit = next(each for each in case_file.read_contents().exhibits if not each.is_removed)
    case_file.update_record(Exhibit, exhibit.id, lambda _: {"number": "Q-7", "date": "May 1999"})
    case_file.update_record(Details, "details", lambda _: {"opinion": "<b>So.", "reviewer": "Vo"})
    table = samehand.verify_case_file(path)
    stopped = LogEntry(**dict(table.contents.log[-1]) | {"comparisons": [], "questioned_pairs": []})
    table = replace(table, contents=replace(table.contents, log=[*table.contents.log, stopped]))
    text = extract_text(render_table_report(table))
    for expected in ("Q-7", "May 1999", "<b>So.", "Reviewer NameVo", "Not finished"):
        assert expected in text
    assert text.index("Finding") < text.index("The examiner’s opinion") < text.index("<b>So.")
    assert all(entry.time.replace("T", " ") in text for entry in table.contents.log)

    content = path.read_bytes()
    with pytest.raises(samehand.UsageError):
        samehand.write_report(table, path)
    assert path.read_bytes() == content


def test_command_writes_plain_report_and_summary(tmp_path, extract_text):
    report, summary = tmp_path / "report.html", tmp_path / "summary.html"
    assert main(["verify", "--example", "--report", str(report), "--summary", str(report)]) == 2
    assert main(["verify", "--example", "--report", str(report), "--summary", str(summary)]) == 0
    report_text, summary_text = (extract_text(p.read_text("utf-8")) for p in (report, summary))
    assert "Comparison chart" in report_text
    assert "Comparison 1 of" not in report_text
    error_count = re.search(r"(None|[\d,]+) of [\d,]+ [\w-]+ pairs \w+ wrongly", report_text)[0]
    assert error_count in summary_text


def test_repeat_command_has_each_zone_once(tmp_path):
    path = tmp_path / "page.xml"
    path.write_text('<alto xmlns="http://www.loc.gov/standards/alto/ns-v4#"></alto>')
    zones = ("MainZone", "MarginTextZone")
    layout, image = Source(path, zones=zones), Source(EXAMPLE / "other.png", zones=zones)
    arguments = shlex.split(format_command(Request(layout, (layout,))))
    assert arguments[5:] == ["--zone", zones[0], "--zone", zones[1]]
    assert "--zone" not in format_command(Request(image, (image,)))
