"""Exceptions as HTTP status codes and JSON bodies."""

from typing import Any

from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException

from samehand.diagnostics.diagnostic import Diagnostic
from samehand.errors import Refusal, SamehandError
from samehand.web.terms import WEB_TERMS


class ErrorBody(BaseModel):
    error: str = Field(description="One line that names the cause and the remedy.")
    code: str = Field(description="Stable, unlike the sentence.")
    parameters: dict[str, Any] = Field(description="The values in the sentence.")


def serialize_error(diagnostic: Diagnostic) -> dict[str, Any]:
    """The fields of `ErrorBody`."""
    return {"error": diagnostic.reword(WEB_TERMS), **diagnostic.to_dict()}


def classify_error(error: Exception) -> tuple[int, Diagnostic]:
    """The HTTP status code and the diagnostic of `error`."""
    match error:
        case Refusal():
            return 422, error.diagnostic
        case SamehandError():
            return 400, error.diagnostic
        case RequestValidationError():
            first = error.errors()[0]
            field = ".".join(map(str, first["loc"][1:])) or "The request"
            return 400, Diagnostic("request.invalid_field", field=field, detail=first["msg"])
        case HTTPException(detail=Diagnostic() as diagnostic):
            return error.status_code, diagnostic
        case HTTPException():
            return error.status_code, Diagnostic("request.http_error", detail=error.detail)
    return 500, Diagnostic("request.internal_error")
