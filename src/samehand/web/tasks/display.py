"""Results as the screens show them: messages in the app's terms, and words for every ratio."""

import csv
import io
from collections.abc import Iterable, Sequence
from typing import Any

from starlette.responses import Response

from samehand.calibration.verbal_scale import format_lr, format_verbal_support
from samehand.diagnostics.diagnostic import Diagnostic
from samehand.io.output import escape_csv_cell
from samehand.report.finding import get_support_direction
from samehand.web.items import build_download_headers
from samehand.web.terms import WEB_TERMS


def prepare_display(value: Any) -> Any:
    """A copy of a JSON value. Beside each key `log10_lr...` it has a key `ratio...`."""
    if isinstance(value, Diagnostic):
        return value.reword(WEB_TERMS)
    if isinstance(value, list | tuple):
        return [prepare_display(item) for item in value]
    if not isinstance(value, dict):
        return value
    ratios = {
        key.replace("log10_lr", "ratio"): _describe_ratio(item)
        for key, item in value.items()
        if key.startswith("log10_lr") and isinstance(item, float)
    }
    return {key: prepare_display(item) for key, item in value.items()} | ratios


def _describe_ratio(log10_lr: float) -> dict[str, str]:
    return {
        "number": format_lr(log10_lr),
        "words": format_verbal_support(log10_lr),
        "direction": get_support_direction(log10_lr),
    }


def format_csv(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows([header, *(map(escape_csv_cell, row) for row in rows)])
    return text.getvalue()


def build_csv_response(text: str, file_name: str) -> Response:
    """Without a byte-order mark, Excel reads UTF-8 in the system's code page."""
    content = text.encode("utf-8-sig", errors="replace")
    return Response(content, headers=build_download_headers(file_name), media_type="text/csv")
