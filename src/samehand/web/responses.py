"""The JSON response of the web API."""

import json

from starlette.responses import JSONResponse


class AsciiJSONResponse(JSONResponse):
    """Escapes non-ASCII characters, so that file names with lone surrogates can be sent."""

    def render(self, content: object) -> bytes:
        return json.dumps(content).encode()
