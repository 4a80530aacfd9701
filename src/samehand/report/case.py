"""The report of one case, whether it was compared or refused."""

from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import sha256

import numpy as np

from samehand.calibration.verbal_scale import PROPOSITION_LABELS
from samehand.io.pages import expand_source, read_pages
from samehand.io.source import Source, get_source_name
from samehand.methods.protocol import PieceMatch
from samehand.plain_text.decisions import format_decision
from samehand.report import case_charts
from samehand.report.data_uris import encode_image_uri
from samehand.report.details import CaseDetails
from samehand.report.finding import build_finding, get_support_direction
from samehand.report.repeat_command import format_command, format_pages
from samehand.report.templating import render_template
from samehand.report.versions import collect_versions
from samehand.scoring.correlated_fusion import (
    MAX_SENTENCE_LOG10_LR,
    SENTENCE_CORRELATION,
    compute_effective_sample_size,
)
from samehand.visualization.page_view import get_css_legend
from samehand.workflows.case import Case
from samehand.workflows.case_analysis import CaseAnalysis, analyze_case
from samehand.workflows.case_inputs import collect_input_records
from samehand.workflows.case_pages import MAX_SIDE_PX, Exhibit, render_exhibits

# These keep the report of a whole notebook short enough to read and to print.
MAX_PARTS_SHOWN = 60
MAX_MATCHES_SHOWN = 4
MAX_SIGNATURES_SHOWN = 12
# More images than this are single words or characters, not lines of them.
MAX_LINE_IMAGES = 7
# An image with a larger ratio of width to height takes a whole row.
MAX_TWO_COLUMN_ASPECT_RATIO = 4
SIGNATURE_COLUMN_COUNT = 3
UNIT_COLUMN_COUNT = 5


@dataclass(frozen=True)
class ExhibitGrid:
    """`is_tiled` is for many small images, which are shown at one height and side by side."""

    exhibits: list[Exhibit]
    scan_uris: dict[Exhibit, str]
    omitted_count: int
    repeated_count: int
    legend: list[tuple[str, str]]
    column_count: int
    is_tiled: bool


@dataclass(frozen=True)
class AnalysisSection:
    """`direction_counts` counts all parts, shown or not, by the proposition that they support."""

    title: str
    analysis: CaseAnalysis
    direction_counts: dict[str, int]
    best_matches: Sequence[PieceMatch]
    worst_matches: Sequence[PieceMatch]


def render_case_report(case: Case, details: CaseDetails | None = None) -> str:
    """One self-contained HTML page. The case's files are read again, for their images."""
    details = details or CaseDetails()
    return render_template(
        "case.html",
        details=details,
        reference=details.number,
        views=[build_case_context(case, set())],
        comparisons=[],
        contents=None,
        chart=None,
        format_pages=format_pages,
    )


def build_case_context(case: Case, shown_page_keys: set[object]) -> dict[str, object]:
    """The template values of one comparison.

    Pages in `shown_page_keys` are omitted, and the others are added to it.
    """
    result = case.result
    parts = dict(zip(("signature", "sentence"), case.parts, strict=False)) or {"": case}
    lr_chart = None
    if result.log10_lr is not None:
        interval = result.interval or (result.log10_lr, result.log10_lr)
        lr_chart = case_charts.draw_lr_chart(
            result.log10_lr, interval, result.bounds, PROPOSITION_LABELS[result.alternative]
        )
    return {
        "case": case,
        "decision_details": format_decision(result.rule_decision)[1:]
        if result.rule_decision
        else [],
        "command": format_command(case.request),
        "result": result,
        "finding": build_finding(result),
        "lr_chart": lr_chart,
        "charts": case_charts,
        "parts": parts,
        "max_parts_shown": MAX_PARTS_SHOWN,
        "fusion": {
            "correlation": SENTENCE_CORRELATION,
            "effective_sample_size": float(compute_effective_sample_size(2, SENTENCE_CORRELATION)),
            "max_log10_lr": MAX_SENTENCE_LOG10_LR,
        },
        "grids": {title: _arrange_exhibits(part, shown_page_keys) for title, part in parts.items()},
        "sections": [
            _build_section(title, analyze_case(part))
            for title, part in parts.items()
            if result.log10_lr is not None
            and part.result.log10_lr is not None
            and part.result.score is not None
        ],
        "inputs": [
            (title, record)
            for title, part in parts.items()
            for record in collect_input_records(part)
        ],
        "versions": collect_versions(case.method),
    }


def _arrange_exhibits(case: Case, shown_page_keys: set[object]) -> ExhibitGrid:
    exhibits, omitted_count = render_exhibits(case)
    if case.method.capabilities.compares_signatures:
        column_count, is_tiled = SIGNATURE_COLUMN_COUNT, True
    elif case.method.capabilities.compares_units and len(exhibits) > MAX_LINE_IMAGES:
        column_count, is_tiled = UNIT_COLUMN_COUNT, True
    else:
        shapes = (exhibit.image.shape[:2] for exhibit in exhibits)
        has_wide_image = any(
            width / height > MAX_TWO_COLUMN_ASPECT_RATIO for height, width in shapes
        )
        column_count, is_tiled = 1 if has_wide_image else 2, False
    keys = {
        each: (each.name, each.page, each.notes, sha256(each.image.tobytes()).digest())
        for each in exhibits
    }
    new_exhibits = [each for each in exhibits if keys[each] not in shown_page_keys]
    shown_page_keys.update(keys.values())
    return ExhibitGrid(
        new_exhibits,
        _encode_scans(case, new_exhibits),
        omitted_count,
        len(exhibits) - len(new_exhibits),
        get_css_legend(case.method),
        column_count,
        is_tiled,
    )


def _encode_scans(case: Case, exhibits: list[Exhibit]) -> dict[Exhibit, str]:
    """The unprocessed page of each exhibit, as a data URI."""
    files = {
        get_source_name(file): file
        for sample in (case.questioned, *case.known)
        for file in expand_source(sample.source)
    }

    def encode_scan(exhibit: Exhibit) -> str:
        source = Source(files[exhibit.name].picture, (exhibit.page or 1,), name=exhibit.name)
        return encode_image_uri(next(read_pages(source)).pixels, MAX_SIDE_PX)

    return {exhibit: encode_scan(exhibit) for exhibit in exhibits}


def _build_section(title: str, analysis: CaseAnalysis) -> AnalysisSection:
    directions = [
        get_support_direction(log10_lr) if np.isfinite(log10_lr) else "short"
        for log10_lr in analysis.part_log10_lrs
    ]
    counts = {name: directions.count(name) for name in ("same", "different", "guide", "short")}
    matches = analysis.matches
    if analysis.case.method.capabilities.compares_signatures:
        best, worst = matches[:MAX_SIGNATURES_SHOWN], matches[:0]
    else:
        best = matches[: min(MAX_MATCHES_SHOWN, (len(matches) + 1) // 2)]
        worst = matches[len(best) :][::-1][:MAX_MATCHES_SHOWN]
    return AnalysisSection(title, analysis, counts, best, worst)
