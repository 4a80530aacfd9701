import hashlib
import io
import json
import re
import shlex
from dataclasses import asdict
from html import unescape

import httpx
import pytest
from fastapi import UploadFile

import samehand
from samehand import Region, Source
from samehand.cli.main import main
from samehand.diagnostics.diagnostic import Diagnostic
from samehand.evaluation import renewal
from samehand.evaluation.population_loading import open_population
from samehand.population.archive import get_bundled_path, load_population
from samehand.web import cases
from samehand.web.app import create_app
from samehand.web.cases import CaseForm, _resolve_population
from samehand.web.terms import WEB_TERMS
from tests.toy import ToyMethod, build_page_rows, write_manifest


@pytest.fixture
def files(example):
    sides = (("questioned", "questioned.png"), ("known", "known-1.png"))
    return [(side, (name, (example / name).read_bytes())) for side, name in sides]


@pytest.fixture
def repeat_case(tmp_path, monkeypatch, capsys):
    """Saves the uploads under the names in a report's record, and runs its command."""

    def run_command(report, files):
        monkeypatch.chdir(tmp_path)
        contents = {hashlib.sha256(content).hexdigest(): content for _, (_, content) in files}
        record = report.split("<h2>Record</h2>")[1]
        for name, digest in re.findall(r"<bdi>(.*?)</bdi>.*?<code>(\w{64})", record, re.DOTALL):
            if digest in contents:
                path = tmp_path / unescape(name)
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(contents[digest])
        command = unescape(record.split('<pre id="command">')[1].split("</pre>")[0])
        assert main([*shlex.split(command)[1:], "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    return run_command


def parse_events(response):
    return [json.loads(line) for line in response.text.splitlines()]


def test_cli_python_and_web_return_equal_json(client, example, files, capsys):
    questioned, known = example / "questioned.png", example / "known-1.png"
    assert main(["verify", str(questioned), "--known", str(known), "--json"]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert printed["outcome"] == "compared"
    assert samehand.verify(questioned, known=[known]).to_dict() == printed
    assert client.post("/api/verify", files=files).json() == printed


def test_report_command_reproduces_pages_and_regions(client, files, two_writer_pdf, repeat_case):
    files[0] = ("questioned", ("it's two.pdf", two_writer_pdf))
    region = {"left": 0, "top": 0, "right": 1500, "bottom": 600, "page": 2}
    selection = json.dumps({"pages": "2", "regions": [region]})
    fields = {"questioned_selections": selection, "false_accept": "5%"}
    *progress, result_event, _, report_event = parse_events(
        client.post("/api/report", files=files, data=fields)
    )
    assert progress and all(event["progress"] for event in progress)
    assert result_event["result"]["decision"] is not None

    assert repeat_case(report_event["report"], files) == result_event["result"]


def test_multi_file_regions_are_applied_recorded_and_reproduced(
    client, example, two_writer_pdf, repeat_case
):
    region = Region(0, 0, 1900, 500, 2)
    unselected_region = Region(0, 0, 700, 700, 1)
    second = (example / "known-2.png").read_bytes()
    files = [
        ("questioned", ("scan.pdf", two_writer_pdf)),
        ("questioned", ("scan.pdf", second)),
        ("known", ("known.png", (example / "known-1.png").read_bytes())),
    ]
    selection = {"pages": "2", "regions": [asdict(region), asdict(unselected_region)]}
    fields = {"questioned_selections": [json.dumps(selection), '{"text": "unused"}']}
    *_, result_event, _, report_event = parse_events(
        client.post("/api/report", files=files, data=fields)
    )
    record = report_event["report"].split("<h2>Record</h2>")[1].split("</table>")[0]
    assert f"questioned/scan.pdf</bdi>; page 2; regions {region}" in record
    assert "questioned/2/scan.pdf</bdi>; page 1" in record
    assert str(unselected_region) not in record and "unused" not in report_event["report"]
    assert any(str(unselected_region) in warning for warning in result_event["result"]["warnings"])
    assert result_event["result"]["outcome"] == "compared"
    assert repeat_case(report_event["report"], files) == result_event["result"]

    without_regions = Source((Source(two_writer_pdf, (2,)), Source(second)))
    assert (
        samehand.verify(without_regions, example / "known-1.png").score
        != result_event["result"]["score"]
    )


def test_report_command_reproduces_duplicate_file_names(client, files, repeat_case):
    files = [(side, ("scan.png", content)) for side, (_, content) in files]
    *_, result_event, _, report_event = parse_events(client.post("/api/report", files=files))
    assert result_event["result"]["outcome"] == "compared"
    assert repeat_case(report_event["report"], files) == result_event["result"]


def test_uploaded_population_is_renewed_without_opening_its_scans(tmp_path, monkeypatch):
    monkeypatch.setenv("SAMEHAND_WORKERS", "1")
    path = tmp_path / "lab.population"
    samehand.calibrate(
        write_manifest(tmp_path, build_page_rows(range(10))), path, method=ToyMethod()
    )
    new_method = ToyMethod(model_version="2")
    monkeypatch.setattr(cases, "get_method", lambda name: new_method)
    opened_paths = []
    monkeypatch.setattr(renewal, "compute_file_sha256", opened_paths.append)
    upload = UploadFile(io.BytesIO(path.read_bytes()), filename="lab.population")
    form = CaseForm(questioned=[], known=[], population_file=upload)
    assert _resolve_population(form, None).model_version == "2"
    assert opened_paths == []
    open_population(path, new_method)
    assert len(opened_paths) == 20


def test_served_and_uploaded_populations_give_equal_lr(serve_app, files):
    content = get_bundled_path("free-text").read_bytes()
    with (
        serve_app(create_app([load_population(content, "ours.population")])) as address,
        httpx.Client(base_url=address, timeout=120, trust_env=False) as client,
    ):
        assert client.get("/api/methods").json()[0]["populations"] == ["ours.population", "Bundled"]
        served = client.post("/api/verify", files=files, data={"population": "ours.population"})
        upload = ("population_file", ("theirs.population", content))
        uploaded = client.post("/api/verify", files=[*files, upload])
        mismatched = client.post(
            "/api/verify", files=[*files, upload], data={"method": "signature"}
        )
    assert served.json()["log10_lr"] == uploaded.json()["log10_lr"]
    assert "theirs.population was made for the method free-text" in mismatched.json()["error"]


def test_refusal_returns_status_200(client, files):
    response = client.post("/api/verify", files=[files[0], ("known", files[0][1])])
    assert response.status_code == 200
    assert (response.json()["outcome"], response.json()["log10_lr"]) == ("refused", None)


@pytest.mark.parametrize(
    ("fields", "code"),
    [
        ({"method": "graphology"}, "method.unknown"),
        ({"method": "plain-distance"}, "population.required"),
        ({"population": "elsewhere"}, "request.unknown_population"),
        ({"false_accept": "often"}, "rate.malformed"),
        ({"regoin": "1,2,3,4"}, "request.invalid_field"),
        ({"known_selections": ["{}", "{}"]}, "request.selection_count"),
        ({"known_selections": "{"}, "request.malformed_selection"),
        ({"questioned_selections": '{"pages": "3"}'}, "selection.single_page"),
        (
            {"known_selections": '{"regions": [{"left": 9, "top": 0, "right": 2, "bottom": 5}]}'},
            "selection.empty_region",
        ),
    ],
)
def test_invalid_field_returns_400_with_code_and_web_terms(client, files, fields, code):
    response = client.post("/api/verify", files=files, data=fields)
    body = response.json()
    assert (response.status_code, body["code"]) == (400, code)
    assert body["error"] == Diagnostic(code, **body["parameters"]).reword(WEB_TERMS)
    assert not re.search(r"--[a-z]|`", body["error"])


def test_unreadable_file_ends_stream_with_error(client, files):
    files[0] = ("questioned", ("essay.docx", b"PK not a picture"))
    assert (
        "essay.docx is not a PNG"
        in parse_events(client.post("/api/report", files=files))[-1]["error"]
    )


def test_inspect_returns_pdf_page_and_size(client, two_writer_pdf):
    upload = {"file": ("two.pdf", two_writer_pdf)}
    preview = client.post("/api/inspect", files=upload, data={"selection": '{"pages": "2"}'}).json()
    assert (preview["page"], preview["pages"], preview["reason"]) == (2, 2, None)
    assert preview["width"] == pytest.approx(1900, abs=2)
    assert preview["ink"].startswith("data:image/") and preview["ink"] != preview["scan"]


def test_openapi_describes_the_routes(client):
    schema = client.get("/openapi.json").json()
    assert {"/api/verify", "/api/report", "/api/inspect", "/api/methods"} <= set(schema["paths"])
    assert "multipart/form-data" in schema["paths"]["/api/verify"]["post"]["requestBody"]["content"]
    assert "log10_lr" in schema["components"]["schemas"]["Result"]["properties"]
    assert client.get("/docs").status_code == 404
