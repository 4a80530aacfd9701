"""The choices that a paper leaves open, as fields of a method that `calibrate` may set."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, is_dataclass, replace
from typing import Any

from samehand.errors import UsageError

type ParameterValues = Mapping[str, float | str]

_METADATA_KEY = "parameter"


@dataclass(frozen=True)
class Parameter:
    """A parameter has the type of its `default`, and is in `choices` or else within `limits`."""

    default: float | str
    limits: tuple[float, float] = (0, 0)
    choices: tuple[str, ...] = ()

    def parse_value(self, name: str, value: float | str) -> float | str:
        """`value`, which may be text from a command line, as the type of `default`."""
        if self.choices:
            if value not in self.choices:
                raise UsageError(
                    "parameter.invalid_choice", name=name, value=str(value), choices=self.choices
                )
            return value
        minimum, maximum = self.limits
        is_integer = isinstance(self.default, int)
        code = "parameter.invalid_integer" if is_integer else "parameter.invalid_number"
        error = UsageError(code, name=name, value=str(value), minimum=minimum, maximum=maximum)
        try:
            number = float(value)
        except TypeError, ValueError:
            raise error from None
        if not minimum <= number <= maximum or (is_integer and not number.is_integer()):
            raise error
        return int(number) if is_integer else number


def declare_parameter(
    default: float | str, *, limits: tuple[float, float] = (0, 0), choices: tuple[str, ...] = ()
) -> Any:
    """A dataclass field. It may act only in `fit_statistics`, which stores what scoring needs."""
    return field(default=default, metadata={_METADATA_KEY: Parameter(default, limits, choices)})


def list_parameters(method: object) -> dict[str, Parameter]:
    return {
        each.name: each.metadata[_METADATA_KEY]
        for each in (fields(method) if is_dataclass(method) else ())
        if _METADATA_KEY in each.metadata
    }


def get_parameter_values(method: object) -> dict[str, float | str]:
    return {name: getattr(method, name) for name in list_parameters(method)}


def apply_parameters[M](method: M, values: ParameterValues) -> M:
    """A copy of `method` with `values`. Raises `UsageError` for an invalid name or value."""
    if not values:
        return method
    parameters, method_name = list_parameters(method), method.name  # type: ignore[attr-defined]
    if not parameters:
        raise UsageError("parameter.unsupported", method=method_name)
    for name in values:
        if name not in parameters:
            raise UsageError(
                "parameter.unknown", name=name, method=method_name, names=list(parameters)
            )
    parsed = {name: parameters[name].parse_value(name, value) for name, value in values.items()}
    return replace(method, **parsed)  # type: ignore[type-var]
