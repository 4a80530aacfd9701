import hashlib
import re
import shutil

import numpy as np
import pytest

import samehand
from samehand.calibration.verbal_scale import format_lr, format_lr_range
from samehand.diagnostics.phrases import format_percent
from samehand.errors import FileError
from samehand.plain_text.decisions import format_decision
from samehand.population.archive import BUNDLED_DIRECTORY
from samehand.report.case import render_case_report
from samehand.report.details import CaseDetails
from samehand.report.repeat_command import format_command
from samehand.report.terms import REPORT_TERMS
from samehand.workflows.case_analysis import find_case_stratum

EXAMPLE = BUNDLED_DIRECTORY / "example"
SECTIONS = [
    "Finding",
    "The samples",
    "Where the score lies",
    "How often evidence this strong misled",
    "Uncertainty and bounds",
    "The population",
    "Line by line",
    "The most and least alike pieces",
    "Slant, proportions and spacing",
    "What the method does not cover",
    "Reading a likelihood ratio",
    "Record",
]


def extract_headings(html):
    return re.findall(r"<h2>(.*?)</h2>", html)


@pytest.fixture(scope="module", params=["questioned.png", "other.png"])
def case_report(request):
    case = samehand.examine(EXAMPLE / request.param, [EXAMPLE / "known-1.png"])
    return case, render_case_report(case, CaseDetails("17/b", "R. Okoye", "Seen in daylight."))


def test_case_report_has_all_sections_and_is_self_contained(case_report):
    _, html = case_report
    assert extract_headings(html) == SECTIONS
    assert all(source.startswith("data:image/") for source in re.findall(r'src="(.*?)"', html))
    assert not re.search(r"<script|<link|href=|url\(|@import", html)


def test_case_report_states_result_hashes_and_command(case_report, extract_text):
    case, html = case_report
    result, text = case.result, extract_text(html)
    opening = text[: text.index("The samples")]
    assert f"Likelihood ratio {format_lr(result.log10_lr)}: {result.verbal}" in opening
    for expected in (
        *result.propositions,
        result.statement,
        "17/b",
        "R. Okoye",
        "Seen in daylight.",
    ):
        assert expected in opening
    digest = hashlib.sha256((EXAMPLE / "known-1.png").read_bytes()).hexdigest()
    for expected in (
        format_lr_range(result.bounds),
        digest,
        case.population.sha256,
        format_command(case.request),
    ):
        assert expected in text


def test_case_report_counts_misleading_pairs_like_the_case(case_report, extract_text):
    case, html = case_report
    text, stratum, log10_lr = extract_text(html), find_case_stratum(case), case.result.log10_lr
    misled = stratum.count_exceedances(log10_lr)[log10_lr >= 0]
    assert stratum.condition == ("Latin", "different")
    assert f"{misled.exceeding_count or 'None'} of {misled.pair_count:,}" in text
    assert f"at most {format_percent(misled.upper_limit)}" in text
    assert "written on different days" in text


def test_refused_case_report_has_reason_images_and_hashes_without_lr(extract_text):
    blank = np.full((500, 700), 255, np.uint8)
    case = samehand.examine(blank, [EXAMPLE / "known-1.png"])
    html = render_case_report(case)
    assert extract_headings(html) == ["Finding", "The samples", SECTIONS[-3], "Record"]
    assert case.result.reason.reword(REPORT_TERMS) in extract_text(html)
    assert html.count("<img") == 4
    assert "its SHA-256 is of its pixels" in html
    assert len(re.findall(r"<code>[0-9a-f]{64}</code>", html)) == 3


def test_case_report_rejects_changed_file(tmp_path):
    path = shutil.copy(EXAMPLE / "questioned.png", tmp_path)
    case = samehand.examine(path, [path])
    shutil.copy(EXAMPLE / "other.png", path)
    with pytest.raises(FileError) as caught:
        render_case_report(case)
    assert caught.value.code == "request.file_changed"


@pytest.mark.parametrize("method", ["same-text", "negative-samples", "decision-fusion"])
def test_unit_method_report_lists_each_unit(
    method, word_directory, get_population_path, extract_text
):
    case = samehand.examine(
        word_directory / "w0/d0",
        [word_directory / "w0/d1", word_directory / "w0/d2"],
        method=method,
        population=None if method == "same-text" else get_population_path(method),
        false_accept=0.1,
    )
    html = render_case_report(case)
    expected = [name.replace("Line by line", "Unit by unit") for name in SECTIONS]
    expected[9:9] = ["How the decision was reached"] * (method == "decision-fusion")
    assert extract_headings(html) == expected
    assert format_decision(case.result.rule_decision)[0] in extract_text(html)
    assert sorted(re.findall(r'alt="Unit (\w+)"', html)) == ["garden", "lemon", "river"]


def test_signature_report_states_imitation_and_shows_each_known(word_directory, extract_text):
    known = [word_directory / f"w0/d{number}/garden.png" for number in (1, 2, 3)]
    case = samehand.examine(word_directory / "w0/d0/garden.png", known, method="signature")
    html = render_case_report(case)
    assert "imitated by another writer or disguised by the known writer" in extract_text(html)
    assert f"the ratio is {format_lr(case.result.log10_lr_unrelated)}:" in extract_text(html)
    assert html.count('alt="The piece of known writing set beside it"') == 3


def test_fused_report_has_signature_and_sentence_sections(word_directory):
    case = samehand.examine(
        word_directory / "w0/d0/garden.png",
        [word_directory / "w0/d1/garden.png"],
        method="signature",
        sentence=word_directory / "w0/d2",
        known_sentence=[word_directory / "w0/d3"],
    )
    sections = extract_headings(render_case_report(case))
    assert {"Where the score lies (signature)", "Where the score lies (sentence)"} <= set(sections)
