"""The methods by name. Each is imported on first use."""

from importlib import import_module
from typing import TYPE_CHECKING

from samehand.errors import UsageError

if TYPE_CHECKING:
    from samehand.methods.parameters import ParameterValues
    from samehand.methods.protocol import Method


DEFAULT_METHOD = "free-text"
METHODS = {
    "free-text": "running text; the samples need not say the same",
    "same-text": "the same words or characters on both sides",
    "negative-samples": "Wang and Ding's method for Chinese characters",
    "decision-fusion": "Zois and Anastassopoulos's method for words",
    "signature": "signatures, weighed against imitation or disguise",
    "plain-distance": "the baseline that negative-samples is measured against",
}


def get_method(
    name: str | Method, order: int | None = None, parameters: ParameterValues | None = None
) -> Method:
    """`order` is that of the Bahadur-Lazarsfeld expansion in `decision-fusion`."""
    method = _import_method(name) if isinstance(name, str) else name
    if parameters:
        from samehand.methods.parameters import apply_parameters

        method = apply_parameters(method, parameters)
    if order is None:
        return method
    if not method.capabilities.has_order:
        raise UsageError("method.order_unsupported")
    from dataclasses import replace

    return replace(method, order=order)  # type: ignore[type-var]


def _import_method(name: str) -> Method:
    if name not in METHODS:
        raise UsageError("method.unknown", name=name, methods=list(METHODS))
    if name == "plain-distance":
        return import_module("samehand.methods.negative_samples.method").BASELINE
    return import_module(f"samehand.methods.{name.replace('-', '_')}.method").METHOD
