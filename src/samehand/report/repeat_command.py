"""The command lines that repeat a case or an evaluation."""

import os
import shlex
from collections.abc import Sequence

from samehand.io.layout_pairing import is_layout_source
from samehand.io.pages import compute_file_sha256, expand_source, list_source_files
from samehand.io.selection import SELECT_ALL
from samehand.io.source import Source, get_source_name
from samehand.methods.registry import DEFAULT_METHOD
from samehand.population.archive import get_bundled_path
from samehand.workflows.evaluation_result import Evaluation
from samehand.workflows.request import Request


def format_command(request: Request) -> str:
    """Quoted for a POSIX shell. A file that was given in memory is cited by its name."""
    definitions: list[str] = []
    paths = {_format_path(source) for source in request.sources if not _is_tuple(source)}

    def cite_source(source: Source, name: str, needs_definition: bool) -> Source:
        """`source`, or a reference to its `--sample-file` options if no others can express it."""
        if not needs_definition and not _is_tuple(source):
            return source
        while name in paths:
            name += "_"
        for file in expand_source(source) if _is_tuple(source) else [source]:
            values = {"pages": format_pages(file.pages), "region": _format_regions(file)}
            definitions.extend(["--sample-file", name, _format_path(file)])
            definitions.extend(
                f"{key}={value}" for key, value in (values | {"text": file.text}).items() if value
            )
        return Source(name, text=source.text)

    # With a sentence, --text and --known-text describe the sentence and not the signature.
    has_sentence = request.sentence is not None
    questioned, *known = (
        cite_source(
            source, f"known-{index}" if index else "questioned", has_sentence and bool(source.text)
        )
        for index, source in enumerate([request.questioned, *request.known])
    )
    sentences = [
        cite_source(
            source,
            f"known-sentence-{index}" if index else "sentence",
            bool(source.pages or source.regions),
        )
        for index, source in enumerate(
            [request.sentence, *request.known_sentence] if request.sentence else []
        )
    ]
    arguments = [
        "samehand",
        "verify",
        _format_path(questioned),
        "--known",
        *map(_format_path, known),
    ]
    if sentences:
        arguments += ["--sentence", _format_path(sentences[0]), "--known-sentence"]
        arguments += map(_format_path, sentences[1:])
    if request.method != DEFAULT_METHOD:
        arguments += ["--method", request.method]
    if request.population:
        arguments += _format_option("--population", request.population)
    if request.false_accept is not None:
        arguments += ["--false-accept", repr(request.false_accept)]
    # A tuple's layouts are cited as images with regions, and --zone without a layout is an error.
    files = (
        file
        for source in request.sources
        if source.zones and not _is_tuple(source)
        for file in list_source_files(source)
    )
    for zone in dict.fromkeys(
        zone for file in filter(is_layout_source, files) for zone in file.zones
    ):
        arguments += _format_option("--zone", zone)
    sources = [questioned, *known]
    arguments += _format_selections("pages", [format_pages(source.pages) for source in sources])
    arguments += _format_selections("region", [_format_regions(source) for source in sources])
    text, *known_texts = (source.text or "" for source in sentences or sources)
    arguments += _format_option("--text", text) if text else []
    if any(known_text != text for known_text in known_texts):
        for known_text in known_texts:
            arguments += _format_option("--known-text", known_text)
    return shlex.join(arguments + definitions)


def format_evaluate_command(evaluation: Evaluation) -> str:
    """Quoted for a POSIX shell, with every setting explicit, defaults included."""
    arguments = ["samehand", "evaluate", evaluation.manifest, "--method", evaluation.method]
    bundled_path = get_bundled_path(evaluation.method)
    if (
        not bundled_path.is_file()
        or compute_file_sha256(bundled_path) != evaluation.population.sha256
    ):
        arguments += ["--population", evaluation.population.name]
    for name, setting in evaluation.settings.items():
        for value in setting if isinstance(setting, list) else [setting]:
            arguments += [] if value is None else [f"--{name.replace('_', '-')}", str(value)]
    return shlex.join(arguments)


def format_pages(pages: Sequence[int]) -> str:
    """The inverse of `parse_pages`: `1,3-5`."""
    numbers = set(pages)
    firsts = sorted(page for page in numbers if page - 1 not in numbers)
    lasts = sorted(page for page in numbers if page + 1 not in numbers)
    runs = zip(firsts, lasts, strict=True)
    return ",".join(str(first) if first == last else f"{first}-{last}" for first, last in runs)


def _is_tuple(source: Source) -> bool:
    return isinstance(source.picture, tuple)


def _format_path(source: Source) -> str:
    content = source.picture
    path = os.fspath(content) if isinstance(content, str | os.PathLike) else get_source_name(source)
    return f"./{path}" if path.startswith("-") else path


def _format_option(name: str, value: str) -> list[str]:
    return [f"{name}={value}"] if value.startswith("-") else [name, value]


def _format_selections(option: str, values: Sequence[str]) -> list[str]:
    """`values` has the questioned sample's selection first, then one for each known sample."""
    questioned, *known = values
    arguments = [f"--{option}", questioned] if questioned else []
    if any(known):
        arguments += [
            argument for value in known for argument in (f"--known-{option}", value or SELECT_ALL)
        ]
    return arguments


def _format_regions(source: Source) -> str:
    return "+".join(map(str, source.regions))
