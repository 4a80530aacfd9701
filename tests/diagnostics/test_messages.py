import ast
import json
import pkgutil
import re
from importlib import import_module
from pathlib import Path
from string import Formatter

import numpy as np
import pytest

import samehand
from samehand.cli.terms import CLI_TERMS
from samehand.diagnostics import messages
from samehand.diagnostics.diagnostic import Diagnostic
from samehand.errors import Refusal
from samehand.report.terms import REPORT_TERMS
from samehand.runtime.parallel import map_in_parallel
from samehand.web.terms import WEB_TERMS

SOURCE_DIRECTORY = Path(samehand.__file__).parent
CONSTRUCTORS = {"Diagnostic", "FileError", "UsageError", "Refusal"}
FLAG = re.compile(r"(?<![\w-])--[a-z]|`samehand [a-z]")
PREFIX = f"{messages.__name__}."
MESSAGES = {
    f"{topic.name.removeprefix(PREFIX)}.{name}": message
    for topic in pkgutil.walk_packages(messages.__path__, PREFIX)
    for name, message in getattr(import_module(topic.name), "MESSAGES", {}).items()
}
TREES = {path: ast.parse(path.read_bytes()) for path in SOURCE_DIRECTORY.rglob("*.py")}


def get_fields(template):
    fields = set()
    for _, field, spec, _ in Formatter().parse(template):
        if field:
            fields |= get_fields(spec) | ({field} if field[0] != "@" else set())
    return fields


def iterate_strings(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield node.value


def test_diagnostic_calls_match_message_codes_and_parameters():
    call_count = 0
    for path, tree in TREES.items():
        for call in ast.walk(tree):
            if not (isinstance(call, ast.Call) and getattr(call.func, "id", "") in CONSTRUCTORS):
                continue
            location, code = f"{path}:{call.lineno}", call.args[0]
            assert not isinstance(code, ast.JoinedStr), location
            if isinstance(code, ast.Constant):
                assert code.value in MESSAGES, location
                keywords = {keyword.arg for keyword in call.keywords}
                assert None in keywords or get_fields(" ".join(MESSAGES[code.value])) <= keywords, (
                    location
                )
                call_count += 1
    assert call_count > 100


def test_message_catalogue_has_no_unused_code():
    sources = (tree for path, tree in TREES.items() if path.name != "terms.py")
    assert set(MESSAGES) - {text for tree in sources for text in iterate_strings(tree)} == set()


@pytest.mark.parametrize("terms", [CLI_TERMS, WEB_TERMS, REPORT_TERMS])
def test_interface_remedies_use_only_declared_parameters(terms):
    for code, remedy in terms.remedies.items():
        assert get_fields(remedy) <= get_fields(" ".join(MESSAGES[code])), code


@pytest.mark.parametrize("terms", [WEB_TERMS, REPORT_TERMS])
def test_web_and_report_terms_contain_no_flag_or_code_markup(terms):
    templates = [" ".join(message) for message in MESSAGES.values()] + [*terms.remedies.values()]
    controls = set(re.findall(r"\{@(\w+):([\w-]+)\}", " ".join(templates)))
    assert len(controls) > 20
    texts = [getattr(terms, f"format_{kind}")(name) for kind, name in controls]
    assert [
        text
        for text in (*texts, *terms.remedies.values())
        if re.search("--|`|_", re.sub(r"\{.*?\}", "", text))
    ] == []


def test_templates_and_scripts_mention_no_flag():
    paths = [*SOURCE_DIRECTORY.rglob("*.html"), *SOURCE_DIRECTORY.rglob("*.js")]
    command = re.compile(r"<code>samehand|samehand \w+ --")
    assert len(paths) > 20
    assert [path.name for path in paths if command.search(path.read_text("utf-8"))] == []


def test_flags_appear_only_in_cli_package():
    # `repeat_command.py` builds the command lines that a report cites.
    mentions = [
        (path.name, text)
        for path, tree in TREES.items()
        if path.parent.name != "cli" and path.name != "repeat_command.py"
        for text in iterate_strings(tree)
        if FLAG.search(text)
    ]
    assert mentions == []


def test_reword_uses_interface_terms():
    refusal = samehand.verify(np.full((400, 600), 255, np.uint8), [np.eye(400)]).reason
    assert refusal.code == "page.blank"
    diagnostic = Diagnostic("sample.too_short", letter_count=9, min_letter_count=16)
    assert "--method signature" in diagnostic.reword(CLI_TERMS)
    assert "the method `signature`" in diagnostic
    for terms in (WEB_TERMS, REPORT_TERMS):
        assert "signature" in diagnostic.reword(terms)
        assert not re.search("--|`", diagnostic.reword(terms))


def test_parameters_serialize_to_json_and_braces_stay_literal():
    diagnostic = Diagnostic("stored.note", text=Path("{0}{@option:x}"), count=np.int64(3))
    assert diagnostic.with_context("{a}") == "{a}: {0}{@option:x}"
    assert json.loads(json.dumps(diagnostic.to_dict())) == {
        "code": "stored.note",
        "parameters": {"text": "{0}{@option:x}", "count": 3},
    }


def raise_refusal(text):
    raise Refusal("stored.refusal", text=text)


def test_diagnostic_survives_pickling_from_worker_process(monkeypatch):
    monkeypatch.setenv("SAMEHAND_WORKERS", "2")
    with pytest.raises(Refusal) as caught:
        list(map_in_parallel(raise_refusal, ["blank"] * 40))
    assert caught.value.diagnostic.to_dict() == {
        "code": "stored.refusal",
        "parameters": {"text": "blank"},
    }
