"""The report of an evaluation: the performance of a method and a population on a dataset."""

from pathlib import Path

from samehand.calibration.verbal_scale import ALTERNATIVE_LABELS
from samehand.io.pages import compute_file_sha256
from samehand.plain_text.metrics import format_decision_rates
from samehand.report.chart import Chart
from samehand.report.number_formats import format_significant
from samehand.report.repeat_command import format_evaluate_command
from samehand.report.templating import render_template
from samehand.report.validation_charts import (
    draw_amount_chart,
    draw_cross_entropy_chart,
    draw_det_chart,
    draw_pav_chart,
    draw_tippett_chart,
)
from samehand.report.versions import collect_versions
from samehand.workflows.evaluation_analysis import (
    AlternativeAnalysis,
    AmountBin,
    analyze_evaluation,
)
from samehand.workflows.evaluation_result import Evaluation


def render_validation_report(evaluation: Evaluation) -> str:
    """One self-contained HTML page."""
    method, manifest = evaluation.runner.method, Path(evaluation.manifest)
    amount_label, analyses = analyze_evaluation(evaluation)
    return render_template(
        "validation.html",
        evaluation=evaluation,
        decision_rates=format_decision_rates(evaluation.decisions) if evaluation.decisions else [],
        sections=[(analysis, _draw_charts(analysis, amount_label)) for analysis in analyses],
        amount_label=amount_label,
        format_bin_label=_format_bin_label,
        by_unit=method.capabilities.compares_units,
        unused_scans=[*evaluation.problems, *evaluation.writing.refusals],
        manifest_sha256=compute_file_sha256(manifest) if manifest.is_file() else None,
        versions=collect_versions(method),
        command=format_evaluate_command(evaluation),
    )


def _draw_charts(analysis: AlternativeAnalysis, amount_label: str) -> dict[str, Chart]:
    trials, figures, bins = analysis.plotted_trials, analysis.figures, analysis.bins
    nontarget_label = ALTERNATIVE_LABELS[analysis.alternative]
    charts = {
        "det": draw_det_chart(trials, figures.eer, nontarget_label),
        "tippett": draw_tippett_chart(trials, figures.bounds, nontarget_label),
        "pav": draw_pav_chart(trials, figures.bounds),
        "cross_entropy": draw_cross_entropy_chart(trials),
    }
    if len(bins) > 1:
        eers = [amount_bin.eer for amount_bin in bins]
        charts["amount"] = draw_amount_chart([*map(_format_bin_label, bins)], eers, amount_label)
    return charts


def _format_bin_label(amount_bin: AmountBin) -> str:
    if amount_bin.letter_count_range is None:
        return str(amount_bin.unit_count)
    return "–".join(dict.fromkeys(map(format_significant, amount_bin.letter_count_range)))
