"""Run every command that has `--json` on synthetic scans, and collect the keys that it prints.

`python -m tests.formats.commands` rewrites `json_keys.json`. Its diff may only add keys.
"""

import io
import json
import shutil
import tempfile
from contextlib import redirect_stdout
from pathlib import Path

from samehand.cli.main import main
from tests.fixtures.scans import METHOD_DATASETS, write_dataset

FORMAT_1 = Path(__file__).parents[1] / "fixtures" / "format_1"
SNAPSHOT = Path(__file__).with_name("json_keys.json")
CASE_WRITERS = range(20, 23)


def run_json(*arguments, expected_status=0):
    with redirect_stdout(io.TextIOWrapper(io.BytesIO(), "utf-8")) as output:
        assert main([*map(str, arguments), "--json"]) == expected_status, arguments
    output.seek(0)
    return json.load(output)


def write_scans(directory):
    for dataset in set(METHOD_DATASETS.values()):
        write_dataset(directory, dataset, CASE_WRITERS)


def get_case(directory, method):
    """The arguments of `verify` for two documents of one writer."""
    writer = directory / METHOD_DATASETS[method] / "w20"
    return [writer / "d0", "--known", writer / "d1", "--method", method]


def run_method_commands(directory, method):
    """Outputs by command. Leaves the renewed fixture in `directory` as METHOD.population."""
    population, dataset = directory / f"{method}.population", directory / METHOD_DATASETS[method]
    renewal = run_json("calibrate", "--renew", FORMAT_1 / population.name, "-o", population)
    options = ["--method", method, "--population", population]
    decision = ["--population", population, "--false-accept", 0.3]
    protocol = ["--method", method, "--references", 1, "--repeats", 1]
    samples = sorted(dataset.glob("w20/d[01]/*"))[::3] + sorted(dataset.glob("w21/d0/*"))[:1]
    return {
        "calibrate": renewal,
        "verify": run_json("verify", *get_case(directory, method), *decision),
        "evaluate": run_json("evaluate", dataset / "manifest.csv", *protocol, *decision),
        "compare": run_json("compare", *samples, *options, "--csv", directory / f"{method}.csv"),
    }


def run_other_commands(directory):
    """Outputs of the commands and options that do not vary with the method."""
    first, second, other = (
        directory / "pages" / name
        for name in ("w20/d0/text0.png", "w20/d1/text1.png", "w21/d0/text0.png")
    )
    collection = shutil.copy(FORMAT_1 / "collection.db", directory / "extended.db")
    cases = directory / "cases.csv"
    cases.write_text(f"questioned,known\n{first},{second}\n{first},missing.png", "utf-8")
    words, decision = directory / "words" / "w20", ["--false-accept", 0.1]
    sentence = ["--sentence", words / "d0", "--known-sentence", words / "d1"]
    return {
        "verify": run_json("verify", first, "--known", second),
        "verify, refused": run_json(
            "verify", first, "--known", first, *decision, expected_status=3
        ),
        "verify --sentence": run_json(
            "verify", *get_case(directory, "signature"), *sentence, *decision
        ),
        "verify --subject": run_json(
            "verify", first, "--subject", "Ada", second, "--subject", "Bo", other
        ),
        "spot": run_json("spot", first, "--region", "0,0,400,200", "--in", second),
        "verify --cases": run_json("verify", "--cases", cases, *decision, expected_status=2),
        "index": run_json("index", collection, second, other, "--writer", "Ada"),
        "index --list": run_json("index", collection, "--list"),
        "search": run_json("search", collection, first),
        "group": run_json("group", collection),
        "index --remove": run_json("index", collection, "--remove", other),
        "hands": run_json("hands", first, other),
        "simulate": run_json("simulate", "--words", 3, "--miss", 0.1, "--trials", 10, *decision),
    }


def walk_objects(value, path):
    if isinstance(value, dict):
        yield path, value
        for key, child in value.items():
            yield from walk_objects(child, f"{path}.{key}")
    elif isinstance(value, list):
        for child in value:
            yield from walk_objects(child, f"{path}[]")


def collect_keys(outputs):
    """The sorted keys of each nested object, joined, by the object's path."""
    keys = {}
    for command, output in outputs.items():
        for path, value in walk_objects(output, command):
            keys.setdefault(path, set()).update(value)
    return {path: ", ".join(sorted(names)) for path, names in sorted(keys.items())}


def write_snapshot(directory):
    write_scans(directory)
    outputs = {method: run_method_commands(directory, method) for method in METHOD_DATASETS}
    outputs["other"] = run_other_commands(directory)
    snapshot = {group: collect_keys(output) for group, output in outputs.items()}
    SNAPSHOT.write_text(json.dumps(snapshot, indent=1) + "\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        write_snapshot(Path(name))
