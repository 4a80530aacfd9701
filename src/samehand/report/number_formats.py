"""Number formats of the reports."""

import math

from samehand.diagnostics.phrases import format_percent


def format_significant(value: float, digits: int = 2) -> str:
    """To `digits` significant digits, with thousands separators and no exponent."""
    if value == 0:
        return "0"
    value = float(f"{value:.{digits}g}")
    decimals = max(digits - 1 - math.floor(math.log10(abs(value))), 0)
    text = f"{value:,.{decimals}f}"
    return (text.rstrip("0").rstrip(".") if decimals else text).replace("-", "−")


def format_optional_percent(fraction: float) -> str:
    return format_percent(fraction) if math.isfinite(fraction) else "–"


def format_fixed(value: float, decimals: int = 2) -> str:
    """With a Unicode minus sign; a dash if `value` is not finite."""
    return f"{value:z,.{decimals}f}".replace("-", "−") if math.isfinite(value) else "–"
