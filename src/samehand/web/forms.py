"""Multipart parsing that never writes an upload to a temporary file."""

import sys
from collections.abc import Callable, Coroutine
from contextlib import aclosing
from typing import Any

from fastapi import Request, Response
from fastapi.routing import APIRoute
from python_multipart.multipart import parse_options_header
from starlette.datastructures import FormData
from starlette.exceptions import HTTPException
from starlette.formparsers import MultiPartException, MultiPartParser


class _InMemoryParser(MultiPartParser):
    # Starlette moves a larger upload to a temporary file, and has no setting for one app.
    spool_max_size = sys.maxsize


class _InMemoryRequest(Request):
    async def form(self, **limits: Any) -> FormData:  # type: ignore[override]
        media_type, _ = parse_options_header(self.headers.get("content-type"))
        if media_type != b"multipart/form-data":
            return await super().form(**limits)
        try:
            async with aclosing(self.stream()) as stream:
                return await _InMemoryParser(self.headers, stream, **limits).parse()
        except MultiPartException as error:
            raise HTTPException(400, error.message) from error


class InMemoryFormRoute(APIRoute):
    """The `route_class` of every router, so that uploads stay in memory."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle_request = super().get_route_handler()

        async def handle_in_memory(request: Request) -> Response:
            return await handle_request(_InMemoryRequest(request.scope, request.receive))

        return handle_in_memory
