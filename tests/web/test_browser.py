import hashlib
import io

import pypdfium2
import pytest
from PIL import Image
from playwright.sync_api import expect

import samehand
from samehand.calibration.verbal_scale import format_lr
from samehand.cases.case_file import CaseFile
from samehand.io.source import Region, Source
from samehand.report.case import render_case_report
from samehand.report.details import CaseDetails
from samehand.workflows import sample_cache
from tests.web.conftest import TOKEN
from training.example import SECOND_STYLE, generate_synthetic_page

HOSTILE_NAME = "<img src=x onerror=alert(1)>&amp;.png"
HOSTILE_NOTE = "</p></style><script>alert(2)</script><b id=bold>{{ 7 * 7 }}</b>\" '"
LINE = "water the lemon tree"


@pytest.fixture
def app(page, server):
    page.goto(server)
    return page


def upload_bytes(app, role, name, content):
    choose_files(app, role, {"name": name, "mimeType": "text/plain", "buffer": content})


def choose_files(app, role, *files):
    """Add `files` to the last side of `role`."""
    count = app.locator("case-exhibit").count()
    app.locator(f"#{role} input[type=file]").last.set_input_files(files)
    expect(app.locator("case-exhibit")).to_have_count(count + len(files))


def run_comparison(app):
    """Compare, and return the report's frame."""
    app.get_by_role("button", name="Compare").click()
    expect(app.get_by_role("button", name="Save report")).to_be_visible()
    return app.frame_locator("#report iframe")


def save_case(app, name):
    app.get_by_role("button", name="Save case").click()
    app.get_by_role("dialog").get_by_label("Name").fill(name)
    app.keyboard.press("Enter")
    wait_until_saved(app)


def wait_until_saved(app):
    expect(app.locator("item-bar .badge")).to_have_text("Saved")


def drag_pointer(app, start, end):
    app.mouse.move(*start)
    app.mouse.down()
    app.mouse.move(*end, steps=3)
    app.mouse.up()


def read_box_edges(app, name):
    fields = (app.get_by_label(f"{name}, {edge}") for edge in ("left", "top", "right", "bottom"))
    return [int(field.input_value()) for field in fields]


def format_headline(result):
    return f"Likelihood ratio {format_lr(result.log10_lr)}: {result.verbal}"


def is_within_viewport(app):
    return app.evaluate("document.documentElement.scrollWidth <= innerWidth")


def encode_line(text, seed):
    buffer = io.BytesIO()
    generate_synthetic_page(text, SECOND_STYLE, seed).crop((40, 0, 900, 230)).save(buffer, "PNG")
    return buffer.getvalue()


def test_case_lasts_from_first_scan_to_filed_report(
    page, restartable, example, tmp_path, monkeypatch
):
    read_names, read_sample = [], sample_cache.read_sample

    def record_reading(source, method):
        read_names.append(source.name)
        return read_sample(source, method)

    monkeypatch.setattr(sample_cache, "read_sample", record_reading)
    questioned, known = example / "questioned.png", example / "known-1.png"
    page.goto(restartable.address)
    choose_files(page, "questioned", questioned)
    choose_files(page, "subject", known)
    page.get_by_label("Name of the subject").fill("Ann")
    page.get_by_label("Case number").fill("2031/17")
    report = run_comparison(page)
    result = samehand.verify(questioned, known)
    expect(page.locator("#result h2")).to_have_text(format_headline(result))
    page.get_by_label("Notes", exact=True).fill("Written after the result.")
    expect(report.locator("body")).to_contain_text("Written after the result.")

    with page.expect_event("dialog") as dialog:
        page.reload()
    assert dialog.value.type == "beforeunload"
    expect(page.locator("#result h2")).to_have_text(format_headline(result))
    assert not restartable.directory.exists()
    save_case(page, "Baker")
    page.get_by_role("button", name="Add a subject").click()
    expect(page.get_by_label("Name of the subject").nth(1)).to_be_focused()
    page.keyboard.type("Bo")
    choose_files(page, "subject", example / "other.png")
    expect(page.locator("#result")).to_be_hidden()
    page.get_by_role("button", name="Compare").click()
    expect(page.locator("#result h2")).to_contain_text("and Ann: ")
    assert sorted(read_names) == ["known-1.png", "other.png", "questioned.png"]

    restartable.start()
    page.context.set_extra_http_headers({})
    page.goto(f"{restartable.address}workspace")
    page.get_by_label("Paste that address").fill(f"{restartable.address}?token={TOKEN}")
    page.keyboard.press("Enter")
    page.get_by_role("link", name="Baker", exact=True).click()
    expect(page.get_by_role("row", name="Ann")).to_contain_text(format_lr(result.log10_lr))
    expect(page.get_by_role("row", name="Bo")).to_contain_text("support for another subject")
    page.get_by_role("button", name="Show the report").click()
    with page.expect_download() as download:
        page.get_by_role("button", name="Save report").click()
    assert download.value.suggested_filename == "samehand-2031-17.html"
    assert hashlib.sha256(questioned.read_bytes()).hexdigest() in download.value.path().read_text()
    expect(page.locator("#log li")).to_have_count(2)
    page.evaluate("() => { frames[0].print = () => (window.isReportPrinted = true) }")
    page.get_by_role("button", name="Save as PDF").click()
    assert page.evaluate("window.isReportPrinted")
    printed = pypdfium2.PdfDocument(page.pdf())[0].get_textpage().get_text_bounded()
    assert "2031/17" in printed and "Add a subject" not in printed
    expect(page.locator("#result")).to_be_visible()

    with page.expect_download() as download:
        page.get_by_role("link", name="Export").click()
    download.value.save_as(exported := tmp_path / download.value.suggested_filename)
    assert CaseFile(exported).read_contents().details.notes == "Written after the result."
    page.get_by_role("link", name="Workspace").click()
    page.get_by_role("button", name="Delete Baker").click()
    expect(page.get_by_role("link", name="Baker", exact=True)).to_be_hidden()
    page.get_by_role("button", name="Undo").click()
    expect(page.get_by_role("link", name="Baker", exact=True)).to_be_visible()
    page.get_by_label("Import a file").set_input_files(exported)
    page.get_by_role("link", name="Baker (2)", exact=True).click()
    expect(page.locator("#result h2")).to_contain_text("and Ann: ")
    page.set_viewport_size({"width": 360, "height": 700})
    assert is_within_viewport(page)


def test_two_tabs_lose_no_edit_even_while_the_server_is_down(page, restartable):
    page.goto(restartable.address)
    page.get_by_label("Notes", exact=True).fill("Shared line.")
    save_case(page, "Shared")
    other = page.context.new_page()
    other.goto(page.url)
    expect(other.get_by_label("Notes", exact=True)).to_have_value("Shared line.")

    restartable.close()
    for tab, name, field in ((page, "Okoye", "Case number"), (other, "Li", "Reviewer")):
        tab.get_by_label("Notes", exact=True).fill(f"Shared line.\n{name} adds this.")
        tab.get_by_label(field).fill(name)
        expect(tab.locator("item-bar .badge")).to_have_text("Not saved")
    restartable.start()
    for tab in (page, other):
        wait_until_saved(tab)
    for tab in (page, other):
        expect(tab.get_by_label("Case number")).to_have_value("Okoye")
        expect(tab.get_by_label("Reviewer")).to_have_value("Li")
        lines = tab.get_by_label("Notes", exact=True).input_value().split("\n")
        assert sorted(lines) == ["Li adds this.", "Okoye adds this.", "Shared line."]

    other.route("**/*?revision=*", lambda route: route.abort())
    page.get_by_label("Examiner", exact=True).fill("Okoye")
    wait_until_saved(page)
    other.get_by_label("Examiner", exact=True).fill("Li")
    other.unroute_all()
    expect(other.get_by_role("alert")).to_contain_text("Another tab changed this to “Okoye”")
    other.get_by_role("button", name="Keep mine").click()
    expect(page.get_by_label("Examiner", exact=True)).to_have_value("Li")


def test_example_is_compared_in_one_click(app):
    app.get_by_role("button", name="Try an example").click()
    expect(app.locator("#result h2")).to_contain_text("and Ann: ")
    expect(app.get_by_role("row", name="Bo")).to_contain_text("support for different writers")


def test_viewer_chooses_pages_zooms_and_corrects_a_bad_region(app, example, two_writer_pdf):
    upload_bytes(app, "questioned", "two.pdf", two_writer_pdf)
    choose_files(app, "subject", example / "known-1.png")
    app.get_by_role("button", name="View and mark regions: two.pdf").click()
    app.get_by_role("button", name="Next").click()
    expect(app.get_by_label("Page", exact=True)).to_have_value("2")
    app.get_by_role("button", name="Only this page").click()
    sheet = app.locator(".sheet")
    x, y, width, height = sheet.bounding_box().values()
    drag_pointer(app, (x + 0.75 * width, y + 0.95 * height), (x - 10, y - 10))
    edges = read_box_edges(app, "Region 1")
    page_width, page_height = Image.open(example / "questioned.png").size
    assert edges == pytest.approx([0, 0, 0.75 * page_width, 0.95 * page_height], abs=5)

    app.get_by_role("button", name="Zoom in").click()
    app.get_by_role("button", name="Pan").click()
    zoomed = sheet.bounding_box()
    assert zoomed["width"] == pytest.approx(1.5 * width, abs=2)
    drag_pointer(app, (x + 200, y + 100), (x + 150, y + 100))
    assert sheet.bounding_box()["x"] == pytest.approx(zoomed["x"] - 50, abs=2)

    app.get_by_label("Region 1, left").fill("9000")
    app.keyboard.press("Tab")
    expect(app.locator("aside .problem")).to_contain_text("right edge must exceed its left")
    app.keyboard.press("Escape")
    app.set_viewport_size({"width": 360, "height": 700})
    app.get_by_role("button", name="View and mark regions: two.pdf").press("Enter")
    expect(app.locator("aside .problem")).to_be_visible()
    expect(sheet).to_be_visible()
    app.get_by_label("Region 1, left").fill("0")
    app.keyboard.press("Tab")
    app.get_by_role("button", name="Done").click()

    report = run_comparison(app)
    region = Region(*edges, page=2)
    result = samehand.verify(Source(two_writer_pdf, (2,), (region,)), example / "known-1.png")
    expect(app.locator("#result h2")).to_have_text(format_headline(result))
    expect(report.locator("body")).to_contain_text(str(region))
    assert is_within_viewport(app)


def test_word_cut_is_mended_by_dragging(app):
    app.get_by_label("Method").select_option("same-text")
    app.get_by_label("What the images say").fill(LINE)
    questioned, known = encode_line(LINE, 0), encode_line(LINE, 1)
    upload_bytes(app, "questioned", "q.png", questioned)
    upload_bytes(app, "subject", "k.png", known)
    app.get_by_role("button", name="View and mark regions: q.png").click()
    app.get_by_role("button", name="Word cuts").click()
    expect(app.locator(".region")).to_have_text(LINE.split())
    automatic = read_box_edges(app, "Word 1")
    x, y, width, height = app.locator(".region").first.bounding_box().values()
    drag_pointer(app, (x + width - 1, y + height / 2), (x + width / 2, y + height / 2))
    expect(app.get_by_role("button", name="Cut automatically")).to_be_visible()
    boxes = [read_box_edges(app, f"Word {number}") for number in range(1, 5)]
    assert boxes[0][2] == pytest.approx((automatic[0] + automatic[2]) / 2, abs=4)
    app.get_by_role("button", name="Done").click()

    with app.expect_response("**/compare") as started:
        run_comparison(app)
    job = app.request.get(f"{app.url.split('/cases/')[0]}/api/jobs/{started.value.json()['id']}")
    words = tuple(
        Source(questioned, regions=(Region(*box),), text=text, name="q.png")
        for box, text in zip(boxes, LINE.split(), strict=True)
    )
    mended, automatic = (
        samehand.verify(Source(source), known, method="same-text", text=LINE).score
        for source in (words, questioned)
    )
    assert job.json()["result"]["subjects"][0]["score"] == mended != automatic


def test_dropped_and_pasted_invalid_files_display_errors(app):
    app.get_by_role("button", name="Compare").click()
    expect(app.get_by_role("alert")).to_have_text("Add the questioned writing first.")
    app.evaluate("""() => {
        const createTransfer = (name) => {
            const transfer = new DataTransfer();
            transfer.items.add(new File(["not a picture"], name));
            return transfer;
        };
        const clipboardData = createTransfer("pasted.png");
        window.dispatchEvent(new ClipboardEvent("paste", { clipboardData }));
        const drop = new DragEvent("drop", { dataTransfer: createTransfer("dropped.png") });
        document.querySelector("#subject case-side").dispatchEvent(drop);
    }""")
    expect(app.locator("#questioned .problem")).to_contain_text("pasted.png is not a PNG")
    expect(app.locator("#subject .problem")).to_contain_text("dropped.png is not a PNG")


def test_refusal_is_shown_and_html_in_names_and_notes_is_escaped(app):
    blank = io.BytesIO()
    Image.new("L", (900, 600), 255).save(blank, "PNG")
    for role in ("questioned", "subject"):
        upload_bytes(app, role, HOSTILE_NAME, blank.getvalue())
    for label in ("Case number", "Examiner", "Notes", "Name of the subject"):
        app.get_by_label(label, exact=True).fill(HOSTILE_NOTE)
    report = run_comparison(app)
    expect(app.locator("#result h2")).to_contain_text("Refused")
    expect(app.locator("#result")).to_contain_text(HOSTILE_NAME)
    expect(report.locator("body")).to_contain_text(HOSTILE_NOTE)
    expect(report.locator("script, #bold, img[src=x]")).to_have_count(0)
    expect(app.locator("#bold, img[src=x]")).to_have_count(0)

    app.locator("#questioned").get_by_role("button", name="Remove").click()
    expect(app.locator("#result")).to_be_hidden()
    app.get_by_role("button", name="Undo").click()
    expect(app.locator("#result")).to_be_visible()


def test_signature_is_backed_by_a_sentence(app):
    app.get_by_label("Method").select_option("signature")
    app.get_by_label("What the sentence says").fill(LINE)
    for seed, role in enumerate(("questioned", "subject")):
        upload_bytes(app, role, f"signature-{seed}.png", encode_line("Marten", seed))
        upload_bytes(app, role, f"sentence-{seed}.png", encode_line(LINE, seed + 2))
        app.locator(f"#{role}").get_by_label("A sentence that backs").last.check()
    run_comparison(app)
    expect(app.locator("#result")).to_contain_text("The sentence alone, weighed against")


def test_printed_report_starts_with_finding_and_keeps_headings_with_images(page, example):
    case = samehand.examine(example / "questioned.png", known=[example / "known-1.png"])
    for lines in range(0, 20, 4):  # Longer notes move the end of the first sheet.
        page.set_content(render_case_report(case, CaseDetails(notes="A note.\n" * lines)))
        sheets = pypdfium2.PdfDocument(page.pdf(prefer_css_page_size=True))
        texts = [sheet.get_textpage().get_text_bounded() for sheet in sheets]
        assert "Likelihood ratio" in texts[0]
        assert "Questioned." in next(text for text in texts if "The samples" in text)
