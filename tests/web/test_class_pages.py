import csv
import io
import zipfile

from PIL import Image
from playwright.sync_api import expect

from tests.web.conftest import TOKEN, create_client
from tests.web.tasks_support import (
    MARKUP,
    build_payload,
    check_layout,
    read_example_page,
    submit_dialog,
)


def encode_pdf(pages):
    images = [Image.open(io.BytesIO(read_example_page(page))).convert("L") for page in pages]
    images[0].save(buffer := io.BytesIO(), "PDF", save_all=True, append_images=images[1:])
    return buffer.getvalue()


def encode_zip(contents):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, content in contents.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def test_class_check_lasts_from_one_long_pdf_to_filed_reports(page, restartable):
    page.goto(f"{restartable.address}classes?token={TOKEN}")
    expect(page.get_by_text("None yet.")).to_be_visible()
    check_layout(page, "classes")
    page.get_by_role("button", name="New class check").click()
    submit_dialog(page, "Name", "3b")
    scripts = build_payload("exams.pdf", encode_pdf(["Ada/2", "Ada/3", "Dev/2", "Ben/2"]))
    page.get_by_label("Scripts: choose files").set_input_files(scripts)
    known = {f"3b/{name}/1.png": read_example_page(f"{name}/1") for name in ("Ada", "Cleo", "Dev")}
    known = build_payload("known.zip", encode_zip(known | {"3b/bad.png": "text"}))
    page.get_by_label("Known writing: choose files").set_input_files(known)
    expect(page.get_by_role("alert")).to_contain_text("bad.png")
    split = page.get_by_label("Scripts: pages for each student")
    split.fill("1")
    split.blur()
    pairing = page.get_by_role("region", name="Pairing")
    expect(pairing).to_contain_text("4 parts for 3 students")
    check_layout(page, "class-unpaired")

    table = build_payload("class.csv", b"student,pages\nAda,1\nCleo,2\nDev,3\n")
    page.get_by_label("Pair by a table").set_input_files(table)
    expect(pairing).to_contain_text("belong to no student: 4")
    page.get_by_role("button", name="Move exams.pdf, page 3", exact=True).click()
    page.get_by_role("dialog").get_by_label("Pages").fill("3-4")
    submit_dialog(page, "To the student", "Dev")
    page.get_by_role("button", name="exams.pdf, page 1", exact=True).click()
    expect(page.get_by_role("dialog")).to_contain_text("Handwriting found")
    page.get_by_role("button", name="Add a region").click()
    page.get_by_role("button", name="Done").click()
    expect(pairing).to_contain_text("exams.pdf, page 1, 1 region")
    page.get_by_role("button", name="Rename Cleo").click()
    submit_dialog(page, "Name", MARKUP)
    expect(pairing).to_contain_text(MARKUP)

    page.reload()
    expect(pairing).to_contain_text("3 students paired.")
    expect(pairing).to_contain_text("exams.pdf, pages 3-4")
    page.get_by_role("button", name="Check the class").click()
    expect(page.get_by_role("button", name="Stop")).to_be_visible()
    page.get_by_label("Examiner").fill("typing cancels nothing")
    page.reload()
    result = page.get_by_role("region", name="Result")
    expect(result.get_by_role("heading")).to_contain_text("To look into")

    restartable.start()
    page.reload()
    expect(result).to_contain_text("chance alone would flag")
    expect(result.get_by_role("alert")).to_have_count(0)
    rows = result.locator("tbody tr")
    expect(rows.last.locator("th")).to_have_text("Ada")
    flagged = rows.filter(has_text="Flagged")
    expect(flagged).to_contain_text(MARKUP)
    expect(flagged).to_contain_text("support for different writers")
    expect(flagged).to_contain_text("matches the known writing of Ada")
    expect(rows.filter(has_text="Change of hand")).to_contain_text("page 4")
    page.get_by_role("button", name=f"Report: {MARKUP}").click()
    expect(page.frame_locator("iframe").locator("body")).to_contain_text("different writers")
    check_layout(page, "class-result")

    page.get_by_role("button", name="Back to the list").click()
    with page.expect_download() as download:
        page.get_by_role("link", name="Save all reports").click()
    with zipfile.ZipFile(download.value.path()) as archive:
        summary = list(csv.DictReader(io.StringIO(archive.read("summary.csv").decode())))
        assert {"index.html", *(row["report"] for row in summary)} < set(archive.namelist())
    assert summary[-1]["student"] == "Ada"

    class_url = page.url
    flagged.get_by_role("button", name="Compare in full").first.click()
    page.wait_for_url("**/cases/*")
    expect(page.get_by_text("support for the same writer").first).to_be_visible()
    page.goto(class_url)
    page.get_by_role("button", name="Remove exams.pdf, page 1").click()
    expect(result.get_by_role("alert")).to_contain_text("changed since this check")


def test_corrections_outlast_new_files_and_an_export(client, server):
    item = client.post("/api/items", json={"kind": "class", "name": "4a"}).json()
    url = f"/api/classes/{item['id']}"

    def add_files(role, *names):
        files = [("files", (name, read_example_page("Ada/1"))) for name in names]
        return client.post(f"{url}/files", data={"role": role}, files=files).json()

    def list_scripts(state):
        return {
            each["name"]: [part["name"] for part in each["script"]] for each in state["students"]
        }

    add_files("known", "k/ann.png", "k/bo.png")
    state = add_files("script", "s/Ann/0001.png", "s/Bob/0001.png", "s/Thumbs.db")
    assert list_scripts(state) == {"Ann": ["s/Ann/0001.png"], "bo": [], "Bob": ["s/Bob/0001.png"]}
    client.post(f"{url}/rename", json={"student": "Bob", "name": "bo"})
    expected = {"Ann": ["s/Ann/0001.png", "s/Ann/0002.png"], "bo": ["s/Bob/0001.png"]}
    assert list_scripts(add_files("script", "s/Ann/0002.png", "s/Ann/0001.png")) == expected

    content = client.get(f"/api/items/{item['id']}/export").content
    copy = client.post("/api/items/import?file_name=4a.class-check", content=content).json()
    assert list_scripts(client.get(f"/api/classes/{copy['id']}").json()) == expected
    assert "Bob" in list_scripts(client.delete(f"{url}/corrections").json())
    with create_client(server, token=None) as stranger:
        assert stranger.get(url).status_code == 403
