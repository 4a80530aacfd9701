"""Renders the app's pages in their shared layout."""

from jinja2 import Environment, PackageLoader, StrictUndefined
from starlette.responses import HTMLResponse

from samehand import __version__

NAVIGATION = (
    ("/", "Compare"),
    ("/classes", "Class check"),
    ("/collections", "Collections"),
    ("/hands", "Hands"),
    ("/populations", "Populations"),
    ("/workspace", "Workspace"),
)

_templates = Environment(
    loader=PackageLoader("samehand.web"), autoescape=True, undefined=StrictUndefined
)


def render_page(template: str, current_path: str, **context: object) -> HTMLResponse:
    """Render `template`, which extends `layout.html`; `current_path` marks the active link."""
    html = _templates.get_template(template).render(
        navigation=NAVIGATION, address=current_path, version=__version__, **context
    )
    return HTMLResponse(html.encode(errors="replace"))
