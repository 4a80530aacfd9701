import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from llreval.quick_eval import scoreslabels_2_eer_cllr_mincllr
from PIL import Image

import samehand
from samehand.calibration.verbal_scale import IMITATION, UNRELATED
from samehand.evaluation import trials
from samehand.methods.protocol import Capabilities
from samehand.workflows.evaluate import compute_metrics_by_amount
from tests.toy import LeakCheckingMethod, build_page_rows, render_toy_scan, write_manifest
from training.populations import make_population


def test_evaluate_metrics_match_llreval_on_compare_output(toy, tmp_path):
    for writer in range(50, 62):
        (tmp_path / str(writer)).mkdir()
        for sample in range(2):
            render_toy_scan(writer, sample, noise=14).save(tmp_path / str(writer) / f"{sample}.png")
    evaluation = samehand.evaluate(tmp_path, **toy)
    rows = list(samehand.compare(tmp_path, **toy))
    same = np.array([row.questioned[:-5] == row.known[:-5] for row in rows], int)
    ratios = np.array([row.log10_lr for row in rows]) * np.log(10)
    _, cllr, cllr_min = scoreslabels_2_eer_cllr_mincllr(ratios, same)
    eer = scoreslabels_2_eer_cllr_mincllr(np.array([row.score for row in rows]), same)[0]
    figures = evaluation.figures
    assert eer > 0 and not evaluation.cross_validated
    assert (figures.eer_convex_hull, figures.cllr, figures.cllr_min) == pytest.approx(
        (eer, cllr, cllr_min), abs=1e-6
    )
    assert (figures.same_pairs, figures.different_pairs) == (12, 264)
    values = json.loads(json.dumps(evaluation.to_dict(), allow_nan=False))
    assert values["intervals"]["cllr"][0] < values["cllr"] < values["intervals"]["cllr"][1]


def test_evaluate_cross_validates_relabelled_member_scans(toy, lab, tmp_path):
    for writer in range(15):
        (tmp_path / f"new {20 - writer}").mkdir()
        for sample in range(3):
            shutil.copy(lab / f"{writer}-{sample}.png", tmp_path / f"new {20 - writer}")
    evaluation = samehand.evaluate(tmp_path, **toy)
    assert evaluation.cross_validated and evaluation.eer < 0.05
    assert (evaluation.figures.same_pairs, evaluation.figures.different_pairs) == (45, 945)


def test_evaluate_refuses_training_scans(toy, lab):
    population = samehand.load_population(toy["population"])
    bundled = make_population(
        LeakCheckingMethod(),
        population.statistics,
        population.calibrator,
        sets={"lab": (15, 45)},
        seen=[lab / "4-1.png"],
    )
    with pytest.raises(samehand.Refusal, match=r"1 of these writers \(w4\)"):
        samehand.evaluate(lab, method=LeakCheckingMethod(), population=bundled)


def test_evaluate_reports_refused_missing_and_duplicate_scans(toy, tmp_path):
    manifest = write_manifest(tmp_path, build_page_rows(range(50, 60)))
    Image.new("L", (140, 150), 255).save(tmp_path / "50-0.png")
    shutil.copy(tmp_path / "51-0.png", tmp_path / "copy.png")
    with manifest.open("a") as file:
        file.write("copy.png,w51,9,,0\nmissing.png,w52,9,,0\n")
    evaluation = samehand.evaluate(manifest, **toy)
    assert evaluation.eer == pytest.approx(0.1)
    assert evaluation.figures.refused == 0.1
    assert evaluation.figures.same_pairs == 10
    assert "missing.png" in evaluation.problems[0]
    assert evaluation.warnings[0].code == "dataset.copies"
    assert "copy.png repeats" in evaluation.warnings[0]


def test_evaluate_applies_pair_selection_and_reference_count(toy, tmp_path):
    rows = [(writer, page, "ab"[page % 2], 0) for writer in range(50, 54) for page in range(3)]
    manifest = write_manifest(tmp_path, rows)
    different_text = samehand.evaluate(manifest, pairs="different-text", **toy)
    assert (different_text.figures.same_pairs, different_text.figures.different_pairs) == (
        4 * 2,
        6 * 4,
    )
    assert "different-text" in different_text.protocol
    pooled = samehand.evaluate(manifest, references=2, false_accept=0.01, **toy)
    assert {len(pooled.trials.samples[known]) for known in pooled.trials.known} == {2}
    assert pooled.to_dict()["decisions"]["false_reject"] == 0
    with pytest.raises(samehand.UsageError, match="lower `references`"):
        samehand.evaluate(manifest, references=3, **toy)


def test_evaluate_and_verify_support_units_and_forgeries(tmp_path):
    method = replace(
        LeakCheckingMethod(), capabilities=Capabilities(True, 2, (IMITATION, UNRELATED))
    )

    def build_rows(writers):
        return [
            (writer, document, text, int(document > 2))
            for writer in writers
            for document in range(5)
            for text in "ab"
        ]

    calibrated = samehand.calibrate(
        write_manifest(tmp_path / "lab", build_rows(range(10))), method=method
    )
    options = {"method": method, "population": calibrated.population}
    manifest = write_manifest(tmp_path / "test", build_rows(range(50, 55)))
    evaluation = samehand.evaluate(manifest, units=1, **options)
    forged, unrelated = (evaluation.findings[name].figures for name in (IMITATION, UNRELATED))
    assert evaluation.alternative == IMITATION and list(evaluation.units) == ["a", "b"]
    assert (forged.different_pairs, unrelated.different_pairs) == (5 * 2, 5 * 3 * 4)
    axis_label, curves = compute_metrics_by_amount(evaluation)
    assert axis_label == "Units compared" and list(curves[IMITATION]) == list(
        curves[UNRELATED]
    ) == [1, 2]
    scored, labelled = evaluation.trials, evaluation.writing.labelled
    assert not any(labelled.forgeries[scored.samples[known]].any() for known in scored.known)
    assert not (scored.same & scored.forged).any()

    result = samehand.verify(
        render_toy_scan(50, 0, 12), [render_toy_scan(50, 1)], text="a", **options
    )
    assert result.to_dict()["log10_lr_unrelated"] > result.log10_lr
    assert "imitated" in result.propositions[1]

    with pytest.raises(samehand.UsageError, match="give its text"):
        samehand.verify(render_toy_scan(50, 0), [render_toy_scan(50, 1)], **options)

    others = [render_toy_scan(50, 2), render_toy_scan(58, 1)]
    render_toy_scan(50, 1).save(
        known := tmp_path / "three.tif", save_all=True, append_images=others
    )
    result = samehand.verify(render_toy_scan(50, 0), known, text="a", **options)
    (row,) = samehand.compare(render_toy_scan(50, 0), known, text="a", **options)
    assert f"page 3 of {known} differs from" in result.reason and row.reason == result.reason


def test_evaluate_refuses_dataset_without_target_trials(toy, tmp_path):
    with pytest.raises(samehand.Refusal, match="two documents"):
        samehand.evaluate(write_manifest(tmp_path, build_page_rows(range(50, 54), 1)), **toy)


def test_evaluate_subsamples_nontarget_trials_above_limit(toy, tmp_path, monkeypatch):
    monkeypatch.setattr(trials, "MAX_PAIRS", 100)
    monkeypatch.setattr(trials, "_PAIRS_PER_BATCH", 100)
    evaluation = samehand.evaluate(write_manifest(tmp_path, build_page_rows(range(50, 62))), **toy)
    assert evaluation.figures.same_pairs == 12 and 60 < evaluation.figures.different_pairs < 130
    assert evaluation.eer < 0.05 and "random sample" in evaluation.protocol
