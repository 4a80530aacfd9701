import pytest

from samehand.diagnostics.diagnostic import Diagnostic
from samehand.report.case_list import IndexRow, render_case_list
from samehand.report.chart import Axis, Chart, make_lr_axis
from samehand.report.number_formats import format_fixed, format_significant
from samehand.report.templating import render_template
from samehand.workflows.result import Result


def test_case_list_links_reports_and_escapes_labels(extract_text):
    html = render_case_list(
        [
            IndexRow("<b>Ana", Result("free-text", (-3, 3), score=1.0, log10_lr=2.0), "a #1.html"),
            IndexRow(
                "Bo",
                Result(
                    "free-text", (-3, 3), reason=Diagnostic("stored.refusal", text="Too little.")
                ),
                "b.html",
            ),
            IndexRow("caf\udce9", "c.png does not exist"),
        ]
    )
    assert '<a href="a%20%231.html"><bdi>&lt;b&gt;Ana' in html
    assert "100 Moderately strong support for the same writer" in extract_text(html)
    assert "1compared0under a ratio of 11refused1could not be run" in extract_text(html)
    assert b"caf?" in html.encode()


def test_footer_escapes_case_number():
    html = render_template("base.html", reference='"; } </style>')
    assert html.count("</style>") == 1
    assert 'content: "\\000022 \\00003b ' in html


def test_chart_escapes_labels_and_projects_points():
    chart = Chart("<title>", Axis(0, 10), width=120, height=110)
    chart.draw_label(0, 0, "<b>")
    chart.draw_line([0, 5, 99], [0, 0.5, 1])
    svg = chart.__html__()
    assert 'points="10,106 60,56 110,6"' in svg
    assert "<b>" not in svg and "<title>" not in svg


def test_lr_axis_spans_range_and_one():
    assert [text for _, text in make_lr_axis(-1.2, 1.5).ticks] == [
        "1/100",
        "1/10",
        "1",
        "10",
        "100",
    ]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (format_significant(1249), "1,200"),
        (format_significant(0.0004), "0.0004"),
        (format_fixed(-0.001), "0.00"),
    ],
)
def test_number_formats_round_and_group_digits(text, expected):
    assert text == expected
