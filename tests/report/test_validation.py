import json
import re
import shlex
from html import unescape

import numpy as np
import pytest

import samehand
from samehand.cli.main import main
from samehand.diagnostics.phrases import format_percent
from samehand.report.validation import render_validation_report
from samehand.workflows.evaluation_analysis import find_worst_trials


@pytest.fixture(scope="module")
def evaluation(word_directory, get_population_path):
    method = "negative-samples"
    return samehand.evaluate(
        word_directory / "manifest.csv",
        method=method,
        population=get_population_path(method),
        units=2,
        repeats=2,
    )


@pytest.fixture(scope="module")
def html(evaluation):
    return render_validation_report(evaluation)


def test_validation_report_contains_metrics_and_charts(evaluation, html, extract_text):
    text = extract_text(html)
    assert f"{format_percent(evaluation.eer)}equal error rate" in text
    assert f"{evaluation.cllr:.3f}Cllr" in text
    assert "fitted without its own writers" in text
    assert re.findall(r'role="img" aria-label="(.*?)"', html) == [
        "DET curve",
        "Tippett plot",
        "PAV plot",
        "Empirical cross-entropy",
        "Equal error rate against the amount of writing",
    ]
    assert not re.search(r'points="[^"]*(nan|inf)', html)


def test_validation_report_escapes_writer_labels(html):
    assert "&lt;i&gt;w" in html and "<i>w" not in html


@pytest.mark.parametrize(("is_target", "select_extreme"), [(True, np.min), (False, np.max)])
def test_find_worst_trials_returns_extremes_of_distinct_writer_pairs(
    evaluation, is_target, select_extreme
):
    finding = evaluation.findings[evaluation.alternative]
    pairs = find_worst_trials(evaluation, finding, is_target)
    assert pairs[0].log10_lr == select_extreme(
        finding.log10_lr[evaluation.trials.same == is_target]
    )
    assert all((pair.questioned.writer == pair.known.writer) == is_target for pair in pairs)
    assert len({frozenset((pair.questioned.writer, pair.known.writer)) for pair in pairs}) == 4


def test_validation_report_command_reproduces_cllr(evaluation, html, capsys):
    command = unescape(html.split('<pre id="command">')[1].split("</pre>")[0])
    assert main([*shlex.split(command)[1:], "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["cllr"] == evaluation.cllr
