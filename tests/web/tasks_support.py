"""What the tests of classes, collections and populations share."""

import os
import time
from pathlib import Path

from samehand.web.tasks.examples import WRITERS_DIRECTORY

MARKUP = "<img src=x onerror=alert(1)>"
_WIDTHS_PX = {"narrow": 390, "wide": 1200}


def read_example_page(page):
    return (WRITERS_DIRECTORY / f"{page}.png").read_bytes()


def build_payload(name, content):
    return {"name": name, "mimeType": "application/octet-stream", "buffer": content}


def write_example_files(directory, pages_by_path):
    for name, page in pages_by_path.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_bytes(read_example_page(page))
    return directory


def submit_dialog(page, label, value):
    field = page.get_by_role("dialog").get_by_label(label)
    field.fill(value)
    field.press("Enter")


def wait_for_job(client, response):
    job = response.raise_for_status().json()
    while job["state"] in ("queued", "running"):
        time.sleep(0.05)
        job = client.get(f"/api/jobs/{job['id']}").json()
    return job


def check_layout(page, name):
    """Nothing overflows a phone or a desktop. `SAMEHAND_SCREENSHOTS` names a directory for both."""
    for label, width_px in _WIDTHS_PX.items():
        page.set_viewport_size({"width": width_px, "height": 900})
        if directory := os.environ.get("SAMEHAND_SCREENSHOTS"):
            height_px = min(page.evaluate("document.documentElement.scrollHeight"), 2200)
            clip = {"x": 0, "y": 0, "width": width_px, "height": height_px}
            page.screenshot(path=Path(directory, f"{name}-{label}.png"), full_page=True, clip=clip)
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), (name, label)
