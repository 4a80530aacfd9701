from base64 import b64decode
from dataclasses import replace

import cv2
import numpy as np
import pytest
from jinja2 import ChoiceLoader, DictLoader

from samehand.cases.case_file import CaseFile
from samehand.cases.charts import CHART_ID, read_chart, update_chart
from samehand.cases.records import Chart
from samehand.charts.columns import build_columns
from samehand.charts.content import ChartContent, Cut, Row
from samehand.charts.images import render_cuts
from samehand.charts.instances import ChartPages
from samehand.charts.proposal import propose_rows
from samehand.errors import FileError, UsageError
from samehand.io.source import Source
from samehand.report import templating
from samehand.report.comparison_chart import build_printed_chart
from tests.labelled_pages import KNOWN_TEXT, QUESTIONED_TEXT, generate_labelled_page

PAGES = {
    "1": generate_labelled_page(QUESTIONED_TEXT),
    "2": generate_labelled_page(KNOWN_TEXT, seed=1),
    "3": generate_labelled_page(KNOWN_TEXT, "second"),
}
COLUMNS = build_columns(
    {"Note": [PAGES["1"].to_source("note.png", text=QUESTIONED_TEXT)]},
    {"Ann": [PAGES["2"].to_source("ann.png")], "<b>Bo</b>": [PAGES["3"].to_source("bo.png")]},
)


@pytest.fixture(scope="module")
def pages():
    return ChartPages(COLUMNS)


def list_words(row):
    return [(cut.exhibit_id, PAGES[cut.exhibit_id].get_word(cut)) for cut in row.cuts]


def render_chart(chart):
    source = (
        '{% from "comparison_chart.html" import render_comparison_chart %}'
        "{{ render_comparison_chart(chart) }}"
    )
    environment = templating._get_environment()
    loader = ChoiceLoader([DictLoader({"page.html": source}), environment.loader])
    return environment.overlay(loader=loader).get_template("page.html").render(chart=chart)


def test_proposal_shows_shared_words_once_and_for_both_writers(pages):
    rows = propose_rows(pages)
    words = {list_words(row)[0][1]: list_words(row) for row in rows}
    shared = {"water", "lemon", "garden"}
    assert shared <= words.keys()
    assert all({label for _, label in words[word]} == {word} for word in shared)
    assert any({exhibit_id for exhibit_id, _ in words[word]} == set(PAGES) for word in shared)
    assert not {"please", "shutters", "closed"} & words.keys()
    assert not shared & {list_words(row)[0][1] for row in propose_rows(pages, rows)}


def test_typed_row_takes_every_transcribed_instance_and_spots_the_rest(pages):
    row = pages.build_typed_row("the")
    assert row.label == "the"
    assert list_words(row)[:3] == [("1", "the"), ("1", "the"), ("2", "the")]
    assert [cut.score is None for cut in row.cuts[:3]] == [True, True, False]
    with pytest.raises(UsageError, match="pear"):
        pages.build_typed_row("pear")


def test_search_for_more_does_not_return_a_rejected_instance(pages):
    row = pages.build_marked_row(COLUMNS[0].exhibits[0], PAGES["1"].get_region("lemon"))
    rejected = next(cut for cut in row.cuts if cut.exhibit_id == "2")
    more = pages.find_more_cuts(row.update_cut(rejected.id, {"is_rejected": True}), COLUMNS[1])
    assert len(more) == 3
    assert "lemon" not in map(PAGES["2"].get_word, more)


def test_cut_image_has_the_original_colour_pixels_turned_upright():
    upright = np.dstack([PAGES["1"].pixels] * 2 + [np.maximum(PAGES["1"].pixels, 130)])
    columns = build_columns({"Note": [Source(np.rot90(upright).copy())]}, {})
    word, width = PAGES["1"].get_region("lemon"), upright.shape[1]
    turned = replace(
        word, left=word.top, top=width - word.right, right=word.bottom, bottom=width - word.left
    )
    cut, _ = ChartPages(columns).mark_example(columns[0].exhibits[0], turned)
    (image,) = render_cuts([cut.model_copy(update={"size_px": 8})], columns).values()
    encoded = np.frombuffer(b64decode(image.uri.partition(",")[2]), np.uint8)
    expected = upright[word.top - 2 : word.bottom + 2, word.left - 2 : word.right + 2]
    assert np.array_equal(cv2.imdecode(encoded, cv2.IMREAD_COLOR_RGB), expected)


def test_report_omits_and_counts_what_the_examiner_left_out(pages):
    exhibit = COLUMNS[0].exhibits[0]
    kept, removed = (
        pages.build_marked_row(exhibit, PAGES["1"].get_region(word)) for word in ("lemon", "water")
    )
    kept = kept.update_cut(kept.cuts[1].id, {"is_rejected": True})
    kept = kept.model_copy(update={"note": "<script>", "finding": "difference"})
    chart = ChartContent(rows=[kept, removed.model_copy(update={"is_removed": True})])

    html = render_chart(build_printed_chart(COLUMNS, chart))

    assert html.count("<img") == len(kept.cuts) - 1
    assert "removed 1 row." in html and "rejected 1 instance." in html
    assert "note.png, p. 1" in html and "Difference" in html
    assert "<script>" not in html and "<b>Bo" not in html
    assert build_printed_chart(COLUMNS, ChartContent()) is None


def test_report_says_that_an_automatic_chart_is_unchecked():
    assert "no examiner has checked" in render_chart(build_printed_chart(COLUMNS))


def test_case_file_keeps_the_chart_and_refuses_a_damaged_one(tmp_path):
    case_file = CaseFile.create(tmp_path / "case.samehand")
    assert read_chart(case_file.read_contents()) is None
    cut = Cut(exhibit_id="a", page=1, left=1, top=2, right=3, bottom=4, size_px=10)
    rows = [Row(cuts=[cut], label=label) for label in "ab"]
    for row in rows:
        update_chart(case_file, lambda chart, row=row: chart.add_rows([row]))
    update_chart(case_file, lambda chart: chart.swap_rows(rows[0].id, rows[1].id))
    assert read_chart(CaseFile(case_file.location).read_contents()).rows == rows[::-1]

    damaged = {"rows": [{"cuts": [{**cut.model_dump(), "right": 0}]}]}
    case_file.update_record(Chart, CHART_ID, lambda _: {"content": damaged})
    with pytest.raises(FileError, match="chart is damaged"):
        read_chart(case_file.read_contents())
