"""The manual's examples run, and its links resolve."""

import re
import shlex
from pathlib import Path

import pytest

from samehand.cli.main import main, parse_arguments

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
SERVER_ARGUMENTS = {"serve", "--scheduler"}
"""These are only parsed here; the web and cluster tests run them."""


def extract_code_blocks(page):
    return re.findall(r"^```(\w+)(.*?)\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def extract_commands(code):
    for line in code.replace("\\\n", " ").splitlines():
        program, *words = shlex.split(line, comments=True)
        if program == "samehand":
            matches = [sorted(Path().glob(word)) if "*" in word else [word] for word in words]
            yield [str(match) for expansion in matches for match in expansion]


SLOW_PAGES = ("same-text", "decision-fusion", "negative-samples", "populations")


def has_examples(page):
    return any(
        re.search(r"^(import )?samehand\b", code, re.M) for *_, code in extract_code_blocks(page)
    )


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, id=page.stem, marks=[pytest.mark.slow] * (page.stem in SLOW_PAGES))
        for page in filter(has_examples, PAGES)
    ],
)
def test_manual_examples_run_in_order(page, example_directory, capsys):
    for _, title, table in (
        block for document in PAGES for block in extract_code_blocks(document) if block[1]
    ):
        Path(title.split('"')[1]).write_text(table, "utf-8")
    namespace = {}
    for language, _, code in extract_code_blocks(page):
        if language == "python":
            exec(code, namespace)
        for arguments in extract_commands(code) if language == "sh" else ():
            if SERVER_ARGUMENTS & set(arguments):
                parse_arguments(arguments)
            else:
                assert main(arguments) == 0, (arguments, capsys.readouterr())


def extract_anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_manual_links_resolve(page):
    for name, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / name if name else page
        assert target.is_file(), name
        assert not anchor or anchor in extract_anchors(target), (name, anchor)


def test_ci_script_contains_readme_test_command():
    (command,) = (code for *_, code in extract_code_blocks(PAGES[0]) if "pytest" in code)
    assert command.replace(" && ", "\n") in (ROOT / ".ci" / "run").read_text()
