"""Renders the templates. Values are escaped, and diagnostics are given in `REPORT_TERMS`."""

import math
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import cache
from itertools import groupby

from jinja2 import Environment, PackageLoader, StrictUndefined

from samehand import __version__
from samehand.calibration import verbal_scale
from samehand.calibration.verbal_scale import format_lr, format_lr_range
from samehand.diagnostics.diagnostic import Diagnostic
from samehand.diagnostics.phrases import format_count
from samehand.io.source import Region
from samehand.report.data_uris import encode_image_uri, encode_mask_uri
from samehand.report.number_formats import format_fixed, format_optional_percent, format_significant
from samehand.report.terms import REPORT_TERMS


def render_template(template: str, **context: object) -> str:
    """One self-contained HTML page, from a template that extends `base.html`."""
    created_at = datetime.now(UTC).strftime("%Y-%m-%d %H:%M UTC")
    html = _get_environment().get_template(template).render(created_at=created_at, **context)
    # An undecodable file name contains lone surrogates, which UTF-8 cannot encode.
    return html.encode(errors="replace").decode()


def _escape_css_string(text: str) -> str:
    """Escape `text` for a CSS string, where HTML escapes do not apply."""
    return "".join(
        character if character.isalnum() else f"\\{ord(character):06x} " for character in text
    )


def _format_region(region: Region) -> str:
    return f"polygon within {replace(region, polygon=())}" if region.polygon else str(region)


def _group_by_indentation(lines: Sequence[str]) -> list[tuple[bool, str]]:
    """Runs of lines, each with whether they are indented."""
    runs = groupby(lines, key=lambda line: line.startswith(" "))
    return [(indented, "\n".join(run)) for indented, run in runs]


def _reword_diagnostic(value: object) -> object:
    return value.reword(REPORT_TERMS) if isinstance(value, Diagnostic) else value


@cache
def _get_environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("samehand.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
        finalize=_reword_diagnostic,
    )
    environment.globals.update(version=__version__, verbal_scale=verbal_scale, terms=REPORT_TERMS)
    environment.filters.update(
        encode_image_uri=encode_image_uri,
        encode_mask_uri=encode_mask_uri,
        is_finite=math.isfinite,
        group_by_indentation=_group_by_indentation,
        format_count=format_count,
        escape_css_string=_escape_css_string,
        format_fixed=format_fixed,
        format_region=_format_region,
        format_percent=format_optional_percent,
        format_lr=format_lr,
        format_lr_range=format_lr_range,
        format_significant=format_significant,
    )
    return environment
