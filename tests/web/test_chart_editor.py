from playwright.sync_api import expect

from samehand.cases.case_file import CaseFile
from samehand.cases.creation import add_sides
from samehand.charts.content import ChartContent
from tests.labelled_pages import KNOWN_TEXT, QUESTIONED_TEXT, generate_labelled_page

QUESTIONED = generate_labelled_page(QUESTIONED_TEXT)
KNOWN = generate_labelled_page(KNOWN_TEXT, seed=1)
HOSTILE_NOTE = "<img src=x onerror=alert(1)> open loop"


def import_case(client, directory):
    case_file = CaseFile.create(directory / "chart.samehand")
    note = QUESTIONED.to_source("note.png", text=QUESTIONED_TEXT)
    other = generate_labelled_page(KNOWN_TEXT, "second").to_source("bo.png")
    add_sides(case_file, "questioned", {"Note": [note]})
    add_sides(case_file, "subject", {"Ann": [KNOWN.to_source("ann.png")], "Bo": [other]})
    parameters = {"file_name": f"{directory.name}.samehand"}
    content = case_file.location.read_bytes()
    return client.post("/api/items/import", params=parameters, content=content).json()


def draw_box(page, region):
    sheet = page.locator("dialog .sheet").bounding_box()
    scale = sheet["width"] / QUESTIONED.pixels.shape[1]
    page.mouse.move(sheet["x"] + region.left * scale, sheet["y"] + region.top * scale)
    page.mouse.down()
    page.mouse.move(sheet["x"] + region.right * scale, sheet["y"] + region.bottom * scale, steps=2)
    page.mouse.up()


def test_examiner_builds_a_chart_that_survives_a_reload(page, server, client, tmp_path):
    item = import_case(client, tmp_path)
    page.goto(server.rstrip("/") + item["url"])
    rows = page.locator(".chart-row")

    page.get_by_role("button", name="Mark a word or letter").click()
    draw_box(page, QUESTIONED.get_region("lemon"))
    page.get_by_role("button", name="Add to the chart").click()
    expect(rows).to_have_count(1)
    ann = rows.first.get_by_role("group", name="Ann")
    ann.get_by_role("button", name="Find more").click()
    expect(ann.locator(".cut")).to_have_count(4)
    ann.get_by_role("button", name="Reject").last.click()
    expect(ann.get_by_text("1 rejected")).to_be_visible()
    rows.first.get_by_label("Note on this row").fill(HOSTILE_NOTE)
    rows.first.get_by_label("Finding").select_option("Difference")

    rows.first.locator(".picture").first.click()
    ann.locator(".picture").first.click()
    first, second = page.locator("dialog .layer").all()
    assert first.bounding_box()["x"] + first.bounding_box()["width"] < second.bounding_box()["x"]
    page.get_by_role("button", name="Overlaid").click()
    expect(page.locator(".stage.overlaid")).to_be_visible()
    centres = [box["x"] + box["width"] / 2 for box in (first.bounding_box(), second.bounding_box())]
    assert abs(centres[0] - centres[1]) < 1
    page.get_by_role("button", name="Done").click()

    page.get_by_label("A word of the transcription").fill("garden")
    page.keyboard.press("Enter")
    expect(rows).to_have_count(2)
    page.get_by_role("button", name="Move row 2 up").click()
    expect(rows.first.get_by_label("Letters")).to_have_value("garden")
    page.get_by_role("button", name="Remove row 2").click()
    expect(rows).to_have_count(1)
    page.get_by_role("button", name="Undo").click()
    page.get_by_role("button", name="Propose more rows").click()
    expect(rows.nth(2)).to_be_visible()

    page.reload()
    expect(rows.nth(1).get_by_label("Note on this row")).to_have_value(HOSTILE_NOTE)
    expect(rows.nth(1).get_by_label("Finding")).to_have_value("difference")
    chart = ChartContent(**client.get(f"/api/cases/{item['id']}/chart").json())
    assert [KNOWN.get_word(row.cuts[1]) for row in chart.rows[:2]] == ["garden", "lemon"]
    assert sum(cut.is_rejected for cut in chart.rows[1].cuts) == 1
    page.set_viewport_size({"width": 380, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= 380


def test_invalid_chart_edits_are_refused_without_creating_a_chart(client, tmp_path):
    url = f"/api/cases/{import_case(client, tmp_path)['id']}"
    response = client.patch(f"{url}/chart/rows/absent", json={"note": "text"})
    assert (response.status_code, response.json()["code"]) == (400, "charts.chart.unknown_entry")
    assert client.patch(f"{url}/chart/rows/absent", json={"cuts": []}).status_code == 400
    assert client.post(f"{url}/chart/rows", json={"word": ""}).status_code == 400
    assert client.get(url).json()["contents"]["charts"] == []
