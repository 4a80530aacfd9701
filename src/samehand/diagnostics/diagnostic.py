"""A refusal, warning or error: a sentence that carries its code and parameters."""

import os
from collections.abc import Iterable, Mapping, Sequence
from string import Formatter
from typing import Any, Self

from samehand.diagnostics.messages import get_message
from samehand.diagnostics.phrases import format_count, format_names, format_percent
from samehand.diagnostics.terms import API_TERMS, Terms


class Diagnostic(str):
    """The message in `API_TERMS`. Programs match `code`, which is stable, and never the text.

    Attributes:
        code: `topic.name`, as in `samehand.diagnostics.messages`.
        parameters: the values in the message: JSON values, or further diagnostics. The optional
            `context` says which file or row it is about, and precedes the message.
    """

    code: str
    parameters: Mapping[str, Any]

    def __new__(cls, code: str, /, **parameters: object) -> Self:
        values = {name: _convert_parameter(value) for name, value in parameters.items()}
        diagnostic = super().__new__(cls, _format_message(code, values, API_TERMS))
        diagnostic.code, diagnostic.parameters = code, values
        return diagnostic

    def __getnewargs_ex__(self) -> tuple[tuple[str], dict[str, Any]]:
        return (self.code,), dict(self.parameters)

    def with_context(self, context: str) -> Diagnostic:
        """The same diagnostic, prefixed by the file or row that it is about."""
        inner = self.parameters.get("context")
        context = f"{context}: {inner}" if inner else context
        return Diagnostic(self.code, **{**self.parameters, "context": context})

    def reword(self, terms: Terms) -> str:
        """The message in the terms of one interface."""
        return _format_message(self.code, self.parameters, terms)

    def to_dict(self) -> dict[str, Any]:
        return {"code": self.code, "parameters": dict(self.parameters)}


def serialize_diagnostics(
    reason: Diagnostic | None = None,
    warnings: Iterable[Diagnostic] = (),
    problems: Iterable[Diagnostic] = (),
) -> list[dict[str, Any]]:
    """The value of a result's JSON key `diagnostics`, in the order of the sentences."""
    groups = {"refusal": [reason] if reason else [], "warning": warnings, "error": problems}
    return [{"kind": kind, **each.to_dict()} for kind, group in groups.items() for each in group]


def _convert_parameter(value: Any) -> Any:
    """`value` as JSON can hold it."""
    if hasattr(value, "tolist"):  # A NumPy array or scalar.
        value = value.tolist()
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, list | tuple):
        return [_convert_parameter(item) for item in value]
    return os.fsdecode(value) if isinstance(value, os.PathLike) else str(value)


def _format_message(code: str, parameters: Mapping[str, Any], terms: Terms) -> str:
    cause, remedy = get_message(code)
    template = f"{cause} {terms.remedies.get(code, remedy)}".rstrip()
    if "context" in parameters:
        template = "{context}: " + template
    return _MessageFormatter(terms).vformat(template, (), parameters)


class _MessageFormatter(Formatter):
    """The template syntax that `samehand.diagnostics.messages` describes."""

    def __init__(self, terms: Terms) -> None:
        self._terms = terms
        self._controls = {
            "@option": terms.format_option,
            "@command": terms.format_command,
            "@method": terms.format_method,
        }

    def get_value(self, key: int | str, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
        return self._controls.get(str(key)) or kwargs[str(key)]

    def format_field(self, value: Any, format_spec: str) -> str:
        if callable(value):
            return value(format_spec)
        if isinstance(value, Diagnostic):
            return value.reword(self._terms)
        if isinstance(value, list):
            items = [self.format_field(item, "") for item in value]
            return format_names(items) if format_spec == "names" else ", ".join(items)
        if format_spec.startswith("count "):
            return format_count(value, format_spec.removeprefix("count "))
        return format_percent(value) if format_spec == "percent" else format(value, format_spec)
