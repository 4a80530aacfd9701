"""Bounds the memory that request bodies occupy, without letting a stalled one block others."""

import asyncio

from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from samehand.diagnostics.diagnostic import Diagnostic
from samehand.web import limits


class UploadBudget:
    """ASGI middleware that counts the body bytes received by all unfinished requests.

    Past `max_bytes` only the oldest request is read further, so that one can always finish.
    """

    def __init__(self, app: ASGIApp, max_bytes: int) -> None:
        self.app = app
        self.max_bytes = max_bytes
        self._byte_counts: dict[object, int] = {}
        self._released = asyncio.Event()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["method"] == "GET":
            return await self.app(scope, receive, send)
        request_key, has_more_body = object(), True

        async def receive_within_budget() -> Message:
            nonlocal has_more_body
            if not has_more_body:  # A streamed response is listening for a disconnect.
                return await receive()
            while not self._can_receive(request_key):
                self._released.clear()
                await self._released.wait()
            try:
                message = await asyncio.wait_for(receive(), limits.UPLOAD_IDLE_TIMEOUT_S)
            except TimeoutError as error:
                detail = Diagnostic(
                    "request.upload_timeout", timeout_s=limits.UPLOAD_IDLE_TIMEOUT_S
                )
                raise HTTPException(408, detail) from error
            self._byte_counts[request_key] += len(message.get("body", b""))
            has_more_body = message.get("more_body", False)
            return message

        self._byte_counts[request_key] = 0
        try:
            await self.app(scope, receive_within_budget, send)
        finally:
            del self._byte_counts[request_key]
            self._released.set()

    def _can_receive(self, request_key: object) -> bool:
        is_oldest = request_key is next(iter(self._byte_counts))
        return is_oldest or sum(self._byte_counts.values()) < self.max_bytes
