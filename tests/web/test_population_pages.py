import pytest
from playwright.sync_api import expect

import samehand
from tests.web.conftest import create_client
from tests.web.tasks_support import (
    build_payload,
    check_layout,
    read_example_page,
    submit_dialog,
    wait_for_job,
    write_example_files,
)


@pytest.mark.slow
def test_own_population_is_calibrated_and_then_used(page, restartable, tmp_path):
    page.goto(f"{restartable.address}populations")
    few_writers = write_example_files(tmp_path / "few", {"a/1.png": "Ada/1", "b/1.png": "Ben/1"})
    page.get_by_label("Your writers: choose a folder").set_input_files(few_writers)
    page.get_by_label("Name of the population").fill("Lab")
    page.get_by_role("button", name="Calibrate and validate").click()
    expect(page.get_by_role("alert")).to_contain_text("10")
    check_layout(page, "populations")

    page.get_by_role("button", name="Try an example").click()
    expect(page.get_by_role("button", name="Stop")).to_be_visible()
    page.reload()
    heading = page.get_by_role("region", name="Validation").get_by_role("heading")
    expect(heading).to_contain_text("on 10 writers", timeout=600_000)
    check_layout(page, "populations-result")
    assert list((restartable.directory / "partial").iterdir()) == []

    restartable.start()
    page.reload()
    expect(heading).to_contain_text("equal error rate")
    expect(page.frame_locator("iframe").locator("body")).to_contain_text("Tippett plot")
    page.get_by_role("link", name="Class check").click()
    page.wait_for_load_state("networkidle")
    page.get_by_role("button", name="New class check").click()
    submit_dialog(page, "Name", "3b")
    for label, source in ("Scripts", "Ada/3"), ("Known writing", "Ada/1"):
        payload = build_payload("ada.png", read_example_page(source))
        page.get_by_label(f"{label}: choose files").set_input_files(payload)
    page.get_by_label("Population").select_option(index=1)
    expect(page.get_by_text("1 student paired.")).to_be_visible()
    page.get_by_role("button", name="Check the class").click()
    expect(page.get_by_role("region", name="Result")).to_contain_text("synthetic writers")
    with create_client(restartable.address) as client:
        (row,) = client.get(page.url.replace("/classes", "/api/classes")).json()["result"][
            "students"
        ]
    (path,) = restartable.directory.glob("population/*/content")
    expected = samehand.verify(*map(read_example_page, ("Ada/3", "Ada/1")), population=path)
    assert (row["log10_lr"], row["bounds"]) == (expected.log10_lr, list(expected.bounds))


@pytest.mark.parametrize("is_absolute", [False, True])
def test_upload_neither_writes_nor_lists_a_file_outside_itself(
    restartable,
    tmp_path,
    is_absolute,
):
    outside = write_example_files(tmp_path, {"outside.png": "Ada/1"}) / "outside.png"
    manifest = f"path,writer\n{outside if is_absolute else '../../../../outside.png'},a\n"
    with create_client(restartable.address) as client:
        url = f"/api/writers/{client.post('/api/writers').json()['id']}"
        files = {"manifest.csv": manifest, "../../../../written.png": read_example_page("Ben/1")}
        client.post(f"{url}/files", files=[("files", file) for file in files.items()])
        job = wait_for_job(client, client.post(f"{url}/jobs", json={"population": "Bundled"}))
    assert "not among the files added" in job["error"]["error"]
    assert list(tmp_path.rglob("written.png")) == []
