"""The signatures and the code locations in the manual are those of the code."""

import inspect
import re
from annotationlib import Format
from importlib import import_module
from pathlib import Path

import samehand

DOCS_DIRECTORY = Path(__file__).parents[1] / "docs"


def format_parameters(function):
    signature = inspect.signature(function, annotation_format=Format.STRING)
    parameters = [p.replace(annotation=p.empty) for p in signature.parameters.values()]
    return str(inspect.Signature(parameters)).replace("'", '"')


def test_python_page_gives_the_signature_of_every_public_function():
    page = " ".join((DOCS_DIRECTORY / "python.md").read_text("utf-8").split())
    names = [name for name in samehand.__all__ if name.islower()] + ["Source", "Region"]
    for name in names:
        assert f" {name}{format_parameters(getattr(samehand, name))}" in page


def test_architecture_page_names_functions_in_their_modules():
    page = (DOCS_DIRECTORY / "architecture.md").read_text("utf-8")
    steps = re.findall(r"^\| \d+\. .* \| `(\w+)` \| `([\w.]+)` \|$", page, re.MULTILINE)
    assert len(steps) > 5
    for name, module in steps:
        assert getattr(import_module(f"samehand.{module}"), name).__module__.endswith(module)
