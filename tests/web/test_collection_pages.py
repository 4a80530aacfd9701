import csv
import sqlite3
import time
from contextlib import closing

from PIL import Image
from playwright.sync_api import expect

import samehand
from benchmarks.workspace import start_server
from samehand.web.app import create_app
from tests.web.conftest import TOKEN, create_client
from tests.web.tasks_support import (
    MARKUP,
    build_payload,
    check_layout,
    read_example_page,
    submit_dialog,
    wait_for_job,
    write_example_files,
)


def download_table(page):
    with page.expect_download() as download:
        page.get_by_role("link", name="Save the table").click()
    with download.value.path().open(encoding="utf-8-sig", newline="") as file:
        return {row["path"]: row for row in csv.DictReader(file)}


def test_collection_lasts_from_a_folder_to_named_groups(page, restartable, tmp_path):
    pages = {"Ada/0001.png": "Ada/1", "Ben/0001.png": "Ben/1", "Ben/0002.png": "Ben/2"}
    scans = write_example_files(tmp_path / "scans", pages | {"Dev/0001.png": "Dev/1"})
    (scans / "Dev/bad.png").write_text("text")
    Image.new("L", (600, 400), 255).save(scans / "Dev/blank.png")
    page.goto(f"{restartable.address}collection?token={TOKEN}")
    expect(page.get_by_text("None yet.")).to_be_visible()
    check_layout(page, "collections")
    page.get_by_role("button", name="New collection").click()
    submit_dialog(page, "Name", "Letters")
    page.get_by_label("Pages to add: choose a folder").set_input_files(scans)
    page.get_by_label("Each folder is named after its writer").check()
    check_layout(page, "collection-add")
    page.get_by_role("button", name="Add to the collection").click()
    expect(page.get_by_role("button", name="Stop")).to_be_visible()
    page.reload()
    expect(page.locator("#index-result")).to_contain_text("4 pages added")
    expect(page.locator("#index-result .problem")).to_contain_text("Dev/bad.png")
    expect(page.get_by_label("Writer of Ben/0001.png")).to_have_value("Ben")

    page.get_by_label("Pages to add: choose files").set_input_files(
        build_payload("Ada/0001.png", read_example_page("Ada/1"))
    )
    page.get_by_label("optional, if one known person").fill(MARKUP)
    page.get_by_role("button", name="Add to the collection").click()
    expect(page.locator("#index-result")).to_contain_text("0 pages added")
    expect(page.get_by_label("Writer of Ada/0001.png")).to_have_value("Ada")
    check_layout(page, "collection-relabel")
    page.get_by_role("button", name="Relabel as").click()
    expect(page.get_by_label("Writer of Ada/0001.png")).to_have_value(MARKUP)
    page.get_by_label("Writer of Ada/0001.png").fill("=Ada")
    page.get_by_label("Select Dev/0001.png").check()
    check_layout(page, "collection-pages")
    page.get_by_role("button", name="Clear labels").click()
    expect(page.get_by_label("Writer of Dev/0001.png")).to_have_value("")

    page.get_by_role("link", name="Groups").click()
    page.get_by_role("button", name="Sort by hand").click()
    expect(page.get_by_role("region", name="Group 1")).to_contain_text("for the same writer")
    check_layout(page, "collection-groups")
    page.get_by_label("Select Group 2 to merge").check()
    page.get_by_label("Select Group 3 to merge").check()
    page.get_by_role("button", name="Merge the groups").click()
    expect(page.get_by_role("heading", name="2 groups")).to_be_visible()
    page.locator("group-list").get_by_label("Select Ben/0002.png").check()
    check_layout(page, "collection-move")
    page.get_by_role("button", name="Move here: Group 2").click()
    expect(page.get_by_role("region", name="Group 1")).to_contain_text("3 pages")
    page.get_by_label("Name of group 1").fill("Clerk")
    page.keyboard.press("Enter")
    expect(page.get_by_role("region", name="Clerk")).to_be_visible()

    restartable.start()
    page.reload()
    page.get_by_role("button", name="Sort by hand").click()
    expect(page.get_by_role("region", name="Report")).to_be_visible()
    table = download_table(page)
    assert {path: (row["group_name"], row["writer"]) for path, row in table.items()} == {
        "Ada/0001.png": ("Clerk", "'=Ada"),
        "Ben/0001.png": ("", "Ben"),
        "Ben/0002.png": ("Clerk", "Ben"),
        "Dev/0001.png": ("Clerk", ""),
        "Dev/blank.png": ("", "Dev"),
    }
    assert table["Dev/blank.png"]["refusal"]
    page.get_by_role("button", name="Open Ben/0001.png").click()
    expect(page.get_by_role("dialog").get_by_role("img")).to_have_js_property("naturalWidth", 1900)
    page.get_by_role("button", name="Done").click()
    collection_url = page.url
    page.get_by_role("button", name="Compare in full: Ben/0002.png").click()
    page.wait_for_url("**/cases/*")
    expect(page.get_by_text("Dev/0001.png").first).to_be_visible()

    page.goto(collection_url)
    page.get_by_role("link", name="Search").click()
    page.get_by_role("button", name="Try an example").click()
    result = page.get_by_role("region", name="Search result")
    expect(result.get_by_role("heading", level=2)).to_contain_text("Ben/000")
    check_layout(page, "collection-search")
    page.reload()
    page.get_by_role("button", name="Compare in full: Ben", exact=True).click()
    page.wait_for_url("**/cases/*")
    expect(page.get_by_text("support for the same writer").first).to_be_visible()

    page.goto(collection_url.replace("#groups", "#pages"))
    page.get_by_label("Find a name or a writer").fill("ben")
    page.get_by_label("Select these 2 of 2 pages").check()
    page.get_by_role("button", name="Erase").click()
    page.get_by_role("button", name="Erase for good").click()
    expect(page.locator("#counts")).to_contain_text("2 pages to search")


def test_hands_example_names_the_change_and_outlasts_a_reload(page, server):
    page.goto(f"{server}hands")
    page.get_by_role("button", name="Try an example").click()
    result = page.get_by_role("region", name="Result")
    expect(result.get_by_role("heading")).to_contain_text("page 2")
    check_layout(page, "hands")
    page.reload()
    expect(result).to_contain_text("support for different writers")
    expect(page.frame_locator("iframe").locator(".segment img")).to_have_count(2)


def test_kill_during_indexing_keeps_listed_pages_and_queued_files(tmp_path):
    names = [f"{writer}/1.png" for writer in ("Ada", "Ben", "Dev", "Eli")]
    with start_server(tmp_path) as (client, kill_server):
        item = client.post("/api/items", json={"kind": "collection", "name": "Letters"}).json()
        url = f"/api/collections/{item['id']}"
        for name in names:  # Each label makes a batch of its own.
            files = {"files": (name, read_example_page(name[:-4]))}
            client.post(f"{url}/uploads", data={"writer": name[:3]}, files=files)
        job_id = client.post(f"{url}/index").json()["id"]
        while not (listed := client.get(f"{url}/pages").json()["rows"]):
            assert not client.get(f"/api/jobs/{job_id}").json()["error"]
            time.sleep(0.1)
        kill_server()
    with start_server(tmp_path) as (client, _):
        assert client.get(f"{url}/pages").json()["rows"][: len(listed)] == listed
        assert wait_for_job(client, client.post(f"{url}/index"))["state"] == "finished"
        rows = client.get(f"{url}/pages").json()["rows"]
        assert [(row["name"], row["writer"]) for row in rows] == [
            (name, name[:3]) for name in names
        ]
        assert client.get(url).json()["waiting"] == 0


def test_exported_collection_imports_unless_it_has_a_foreign_trigger(client, tmp_path):
    item = client.post("/api/items", json={"kind": "collection"}).json()
    (path := tmp_path / "a.db").write_bytes(client.get(f"/api/items/{item['id']}/export").content)

    def import_file():
        return client.post("/api/items/import?file_name=a.db", content=path.read_bytes()).json()

    assert import_file()["kind"] == "collection"
    with closing(sqlite3.connect(path)) as db:
        db.execute("CREATE TRIGGER t AFTER UPDATE ON revision BEGIN DELETE FROM pages; END")
    assert import_file()["code"] == "collection.wrong_format"
    path.write_bytes(b"")
    assert "code" in import_file()


def test_collection_api_matches_python_and_opens_only_served_files(serve_app, example, tmp_path):
    offered, private = str(tmp_path / "offered.db"), tmp_path / "private.db"
    with (
        serve_app(create_app(collection_files=[offered])) as address,
        create_client(address) as client,
    ):

        def post_form(route, collection, **files):
            uploads = {
                field: (name, (example / name).read_bytes()) for field, name in files.items()
            }
            return client.post(f"/api/{route}", data={"collection": str(collection)}, files=uploads)

        assert post_form("index", offered, files="known-1.png").json()["added"] == 1
        matches = post_form("search", offered, questioned="questioned.png").json()["matches"]
        assert post_form("index", private, files="known-1.png").status_code == 400
        (row,) = client.get("/api/pages", params={"collection": offered}).json()["pages"]
        expected = samehand.search(offered, example / "questioned.png").to_dict()["matches"]
        form = {"collection": offered, "sha256": row["sha256"], "page": 1}
        assert client.post("/api/remove", data=form).json() == {"removed": 1}
    assert matches == expected
    assert not private.exists()
