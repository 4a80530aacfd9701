"""The synthetic writing behind "Try an example"."""

from typing import Literal

from fastapi import APIRouter
from starlette.responses import Response

from samehand.io.source import Source
from samehand.population.archive import BUNDLED_DIRECTORY
from samehand.web.forms import InMemoryFormRoute

WRITERS_DIRECTORY = BUNDLED_DIRECTORY / "example_writers"
CLASS_SCRIPTS = {
    "scripts/Ada.png": "Ada/2",
    "scripts/Ben.png": "Ben/2",
    "scripts/Cleo.png": "Ada/3",
    "scripts/Dev-1.png": "Dev/2",
    "scripts/Dev-2.png": "Ben/3",
    "scripts/Eli.png": "Eli/2",
}
"""Ada wrote Cleo's script, and Ben the second page of Dev's."""
CLASS_KNOWN = {f"known/{name}.png": f"{name}/1" for name in ("Ada", "Ben", "Cleo", "Dev", "Eli")}
COLLECTION_PAGES = {
    f"letter-{number}.png": page
    for number, page in enumerate(
        ("Ada/1", "Ben/1", "Dev/1", "Ada/2", "Gus/1", "Dev/2", "Ben/2"), 1
    )
}
CALIBRATION_PAGES = {
    f"{path.parent.name}/{path.name}": f"{path.parent.name}/{path.stem}"
    for path in sorted(WRITERS_DIRECTORY.glob("*/[12].png"))
}
_UPLOADS = {"note.png": "Ben/3", "page-1.png": "Ada/1", "page-2.png": "Ben/2"}

router = APIRouter(route_class=InMemoryFormRoute)


def load_example(pages: dict[str, str]) -> list[Source]:
    """Each of the values of `pages` as an upload, named by its key."""
    return [
        Source((WRITERS_DIRECTORY / f"{page}.png").read_bytes(), name=name)
        for name, page in pages.items()
    ]


@router.get("/api/example-pages/{name}", include_in_schema=False)
def get_example_page(name: Literal["note.png", "page-1.png", "page-2.png"]) -> Response:
    return Response(load_example({name: _UPLOADS[name]})[0].picture, media_type="image/png")
