import csv
import re
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import samehand
from samehand.cli.main import main
from samehand.diagnostics.display import MAX_DISPLAY_LINES, displayable
from samehand.population.archive import BUNDLED_DIRECTORY
from samehand.workflows.embed import embed
from tests.toy import render_toy_scan

MANUAL = Path(__file__).parents[2] / "docs" / "research.md"


@pytest.fixture
def evaluation(toy, tmp_path, monkeypatch):
    """Of 8 toy writers with two scans each, with `trials.csv` in the working directory."""
    monkeypatch.chdir(tmp_path)
    for writer in range(50, 58):
        Path(f"writers/{writer}").mkdir(parents=True)
        for sample in range(2):
            render_toy_scan(writer, sample, noise=14).save(f"writers/{writer}/{sample}.png")
    return samehand.evaluate("writers", csv="trials.csv", **toy)


def test_trial_table_matches_compare(evaluation, toy):
    expected = {frozenset(row[:2]): row for row in samehand.compare("writers", **toy)}
    rows = list(csv.DictReader(Path("trials.csv").read_text().splitlines()))
    assert len(rows) == len(expected) == len(evaluation.trial_table()["label"]) == 120
    for row in rows:
        pair = expected.pop(frozenset((row["questioned"], row["known"])))
        assert Path(row["known"]).parent.name == row["known_writer"]
        assert int(row["label"]) == (row["questioned_writer"] == row["known_writer"])
        bounded = np.clip(float(row["log10_lr_unbounded"]), *evaluation.population.bounds)
        actual = float(row["score"]), float(row["log10_lr"]), bounded
        assert actual == pytest.approx((pair.score, pair.log10_lr, pair.log10_lr), abs=1e-3)


def test_lir_example_reproduces_cllr(evaluation, capsys):
    pytest.importorskip("lir")
    exec(re.search(r"^```py\n(.*?)^```", MANUAL.read_text("utf-8"), re.M | re.S)[1], {})
    actual = [float(value) for value in capsys.readouterr().out.split()]
    assert actual == pytest.approx([evaluation.cllr, evaluation.cllr_min], abs=1e-3)


def test_embed_writes_rows_that_separate_writers(tmp_path):
    example, output = BUNDLED_DIRECTORY / "example", tmp_path / "pages.npz"
    paths = [str(example / f"{name}.png") for name in ("known-1", "known-2", "other")]
    Image.new("L", (300, 200), 255).save(blank := tmp_path / "blank.png")
    assert main(["embed", *paths, str(blank), "missing.png", "-o", str(output)]) == 2
    with np.load(output) as stored:
        embeddings = stored["embeddings"]
        assert (stored["paths"].tolist(), stored["pages"].tolist()) == (paths, [1, 1, 1])
    cosines = embeddings @ embeddings[0]
    assert cosines[0] == pytest.approx(1) and cosines[1] > cosines[2] + 0.1

    assert np.array_equal(embed(paths[2], output).embeddings, embeddings[2:])
    with pytest.raises(samehand.UsageError):
        embed(paths[2], blank)
    with pytest.raises(samehand.Refusal, match="blank"):
        embed(blank)


def test_display_is_short_and_escapes_user_text():
    @displayable()
    class Listing:
        def lines(self):
            return ["<script>\udce9" * 100, *["row"] * 1000, "caution"]

    html = Listing()._repr_html_()
    assert len(repr(Listing()).encode()) < 400
    assert "<script>" not in html and "caution" in html
    assert html.encode().count(b"\n") == MAX_DISPLAY_LINES


def test_public_results_have_short_repr(evaluation, toy):
    case = samehand.examine("writers/50/0.png", ["writers/50/1.png"], **toy)
    comparison = samehand.compare("writers", **toy)
    for result in (evaluation, evaluation.population, case, case.result, comparison):
        assert len(repr(result)) < 300 and result._repr_html_().startswith("<pre")
    assert len(repr(samehand.Source(bytes(10_000), name="a.png"))) < 100
