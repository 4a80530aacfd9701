"""A collection's screens in Chromium: `python -m benchmarks.collection_screens [lists] [uploads]`.

`lists` uses 10,000 copies of one synthetic page. `uploads` adds sixty 26 MB TIFFs, and needs 7 GB
of temporary disk space. Needs the `test` extra, and Chromium on PATH.
"""

import argparse
import shutil
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
from PIL import Image
from playwright.sync_api import Locator, Page, expect, sync_playwright

import samehand
from benchmarks.tables import Row, print_table
from benchmarks.workspace import start_server
from samehand.collection.database import open_collection, write_transaction
from samehand.web.tasks.examples import WRITERS_DIRECTORY

PAGE_COUNT = 10_000
GROUP_SIZE = 5
TIFF_COUNT = 60
A4_SIZE_PX = (2480, 3508)
TIMEOUT_MS = 3_600_000


def build_large_collection(path: Path) -> None:
    samehand.index(path, WRITERS_DIRECTORY / "Ada" / "1.png")
    with open_collection(path) as db, write_transaction(db):
        for row_id in range(2, PAGE_COUNT + 1):
            group_id = row_id // GROUP_SIZE
            name = f"box-{row_id // 100:03}/{row_id:05}.png"
            db.execute("INSERT INTO files VALUES (?, ?, ?, 1)", (row_id, name, f"{row_id:064x}"))
            db.execute(
                """INSERT INTO pages (id, file, number, model_version, cleaning_version, writer)
                SELECT ?1, ?1, 1, model_version, cleaning_version, ?2 FROM pages WHERE id = 1""",
                (row_id, f"Writer {group_id}"),
            )
            for table, columns in ("vectors", "amount, vector"), ("inks", "cleaning_version, ink"):
                statement = f"INSERT INTO {table} SELECT ?, {columns} FROM {table} WHERE page = 1"
                db.execute(statement, (row_id,))
            db.execute("INSERT OR IGNORE INTO groups (id) VALUES (?)", (group_id,))
            db.execute("INSERT INTO memberships VALUES (?, ?, 0, 2.5, NULL)", (row_id, group_id))


def measure_lists(directory: Path, client: httpx.Client, page: Page) -> Iterator[Row]:
    build_large_collection(path := directory / "large.db")
    response = client.post("/api/items/import?file_name=large.db", content=path.read_bytes())
    url = str(client.base_url.join(response.raise_for_status().json()["url"]))
    pages, groups = page.locator("page-list"), page.locator("group-list")

    def time_step(label: str, action: Callable[[], object], outcome: Locator) -> Row:
        start = time.perf_counter()
        action()
        outcome.wait_for()
        return f"{PAGE_COUNT:,} pages: {label}", f"{time.perf_counter() - start:.2f} s", "1 s"

    def enter_text(field: Locator, text: str) -> Callable[[], None]:
        return lambda: (field.fill(text), field.press("Enter"))[1]

    yield time_step("open the list", lambda: page.goto(url), pages.get_by_text("00002.png"))
    position = enter_text(pages.get_by_label("Position in the list"), "200")
    yield time_step("go to its end", position, pages.get_by_text("10000.png"))
    query = enter_text(pages.get_by_label("Find a name or a writer"), "05000")
    yield time_step("find a name", query, pages.get_by_text("these 1 of 1 page"))
    label = enter_text(pages.get_by_label("Writer of box-050/05000.png"), "Ann")
    yield time_step("change a label", label, page.get_by_text("Labelled 1 page"))
    tab = page.get_by_role("link", name="Groups")
    yield time_step("open the groups", tab.click, groups.get_by_text("00005.png"))
    name = enter_text(groups.get_by_label("Name of group 1", exact=True), "Clerk")
    yield time_step("name a group", name, groups.get_by_text("Settled by you"))


def measure_uploads(directory: Path, client: httpx.Client, page: Page) -> Iterator[Row]:
    sources = sorted(WRITERS_DIRECTORY.glob("*/*.png"))
    for number in range(TIFF_COUNT):
        sheet = Image.new("RGB", A4_SIZE_PX, "white")
        sheet.paste(Image.open(sources[number % len(sources)]).convert("RGB"), (200, 200 + number))
        (directory / "scans" / str(number)).mkdir(parents=True)
        sheet.save(directory / "scans" / str(number) / "0001.tif")
    item = client.post("/api/items", json={"kind": "collection", "name": "TIFFs"}).json()
    page.goto(str(client.base_url.join(item["url"])))
    page.get_by_label("Pages to add: choose a folder").set_input_files(directory / "scans")
    start = time.perf_counter()
    page.get_by_role("button", name="Add to the collection").click()
    page.get_by_role("button", name="Stop").wait_for()
    yield f"{TIFF_COUNT} TIFFs of 26 MB: upload", f"{time.perf_counter() - start:.0f} s", ""
    page.reload()
    expect(page.locator("#index-result")).to_contain_text("added", timeout=TIMEOUT_MS)
    stored_count = client.get(f"/api{item['url']}").json()["usable"]
    yield "Pages stored after a reload during indexing", str(stored_count), str(TIFF_COUNT)


MEASURES = {"lists": measure_lists, "uploads": measure_uploads}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measures", nargs="*", choices=MEASURES)
    for name in parser.parse_args().measures or MEASURES:
        with (
            TemporaryDirectory() as directory,
            start_server(Path(directory)) as (client, _),
            sync_playwright() as playwright,
        ):
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            page = browser.new_page(
                extra_http_headers={"Authorization": client.headers["Authorization"]}
            )
            page.set_default_timeout(TIMEOUT_MS)
            print_table(MEASURES[name](Path(directory), client, page))


if __name__ == "__main__":
    main()
