import shutil

import numpy as np
import pytest
from PIL import Image

import samehand
from samehand.evaluation.population_loading import open_population
from samehand.imaging.ink import Ink
from samehand.methods.free_text.method import METHOD
from samehand.methods.free_text.preprocessing import read_page_inks
from training.alterations import thicken_and_shrink
from training.example import EXAMPLE_DIRECTORY

KNOWN = [EXAMPLE_DIRECTORY / "known-1.png", EXAMPLE_DIRECTORY / "known-2.png"]


def read_grayscale(path):
    return np.array(Image.open(path).convert("L"))


def test_verify_separates_writers_in_synthetic_example():
    assert samehand.verify(EXAMPLE_DIRECTORY / "questioned.png", known=KNOWN).log10_lr > 1
    assert samehand.verify(EXAMPLE_DIRECTORY / "other.png", known=KNOWN).log10_lr < -1


def test_verify_separates_writers_in_real_pages(data):
    questioned = data / "csafe/w0002_s03_pWOZ_r01.webp"
    same = samehand.verify(questioned, known=[data / "csafe/w0002_s01_pLND_r01.webp"])
    nontarget = samehand.verify(questioned, known=[data / "csafe/w0031_s01_pWOZ_r01.webp"])
    assert same.log10_lr > 1
    assert nontarget.log10_lr < -1


def test_verify_is_robust_to_stroke_width_and_scale(data):
    questioned = thicken_and_shrink(read_grayscale(data / "icdar2013/b001_1.tif"))
    assert samehand.verify(questioned, known=[data / "icdar2013/b001_2.tif"]).log10_lr > 1
    assert samehand.verify(questioned, known=[data / "icdar2013/b002_2.tif"]).log10_lr < 0


def test_score_is_lower_for_shorter_sample(data):
    page, known = (
        read_grayscale(data / "csafe/w0002_s02_pWOZ_r01.webp"),
        "csafe/w0002_s01_pLND_r01.webp",
    )
    phrase = data / "csafe/w0002_s02_pPHR_r01.webp"
    scores = [samehand.verify(source, known=[data / known]).score for source in (page, phrase)]
    assert scores[0] > scores[1]


def crop_first_line(divisor):
    ink = next(read_page_inks(EXAMPLE_DIRECTORY / "questioned.png"))
    line = METHOD.explain_case([ink], [ink], {}).parts[0].mask
    return np.where(np.pad(line[:, : line.shape[1] // divisor], 40), 0, 255).astype(np.uint8)


def test_three_spaced_words_get_at_most_moderate_support():
    case = samehand.examine(crop_first_line(3), known=KNOWN)
    assert case.questioned.features.letter_counts.sum() < 16
    assert 0 < case.result.log10_lr <= case.result.bounds[1] < 2


def test_short_sample_is_refused_with_method_remedy():
    result = samehand.verify(crop_first_line(5), known=KNOWN)
    assert (result.outcome, result.log10_lr) == ("refused", None)
    assert result.reason.code == "sample.too_short"
    assert result.reason.parameters["letter_count"] < result.reason.parameters["min_letter_count"]
    assert "the method `signature`" in result.reason


def test_unrelated_scripts_are_refused(data):
    result = samehand.verify(
        data / "icfhr2012_arabic/154_2.webp", known=[data / "icdar2013/b001_2.tif"]
    )
    assert result.outcome == "refused"
    assert result.reason.code == "sample.unrelated_scripts"


@pytest.mark.parametrize("writer", ["b002", "b003", "b004"])
def test_greek_english_mismatch_sets_lr_floor(data, writer):
    result = samehand.verify(
        data / f"icdar2013/{writer}_3.tif", known=[data / "icdar2013/b001_1.tif"]
    )
    assert open_population(None, METHOD).bounds[0] < result.bounds[0] <= result.log10_lr


def test_capitals_mismatch_never_supports_different_writers(data):
    capitals = data / "csafe/w0713_s01_pLND_r01.webp"
    result = samehand.verify(capitals, known=[data / "csafe/w0002_s01_pLND_r01.webp"])
    assert result.unbounded_log10_lr < -1 < -0.01 < result.log10_lr
    assert any(warning.code == "sample.style_mismatch_floor" for warning in result.warnings)


def test_unknown_script_against_known_script_is_refused(data):
    result = samehand.verify(data / "kannada/001_1.tif", known=[data / "icdar2013/b001_1.tif"])
    assert result.reason.code == "sample.unrelated_scripts"


def test_chinese_is_in_domain_and_says_little_against_english(data):
    questioned = data / "cerug/002_chinese1.tif"
    target = samehand.verify(questioned, known=[data / "cerug/002_chinese2.tif"])
    assert target.log10_lr > 1
    assert not any(warning.code == "sample.out_of_domain" for warning in target.warnings)
    assert abs(samehand.verify(questioned, known=[data / "icdar2013/b001_1.tif"]).log10_lr) < 0.5


def test_half_height_page_never_gives_moderate_support_for_different_writers(data):
    page = read_grayscale(data / "icdar2013/e027_1.tif")[::2]
    result = samehand.verify(page, known=[data / "icdar2013/e027_2.tif"])
    assert result.outcome == "refused" or result.log10_lr > -1


def test_check_sample_refuses_loops_that_cleaning_left():
    angles = np.arange(0, 250, 0.01)
    mask = np.zeros((700, 1500), bool)
    for top in range(60, 660, 90):
        x, y = 40 + 5.5 * angles + 14 * np.sin(angles), top + 20 * np.cos(angles)
        mask[y.astype(int), x.astype(int)] = True
    inks = [Ink(mask | np.roll(mask, 1, axis=0) | np.roll(mask, 1, axis=1))]
    statistics = open_population(None, METHOD).statistics
    with pytest.raises(samehand.Refusal) as refusal:
        METHOD.check_sample(inks, METHOD.extract_features(inks), statistics)
    assert refusal.value.diagnostic.code == "sample.not_writing"


def test_out_of_domain_nontarget_gets_low_lr_and_warning(data):
    result = samehand.verify(data / "kannada/001_1.tif", known=[data / "kannada/002_1.tif"])
    assert result.log10_lr < 1
    assert any(warning.code == "sample.out_of_domain" for warning in result.warnings)


@pytest.mark.parametrize("name", ["f09", "f23", "g06", "g13"])
def test_long_signature_is_refused_as_signature_like(data, name):
    directory = data / "cedar_signatures/02"
    result = samehand.verify(
        directory / f"{name}.webp", known=sorted(directory.glob("g0[1-5].webp"))
    )
    assert (result.outcome, result.log10_lr) == ("refused", None)
    assert result.reason.code == "sample.signature_like"
    assert "the method `signature`" in result.reason


def test_multiple_signatures_do_not_raise_lr_ceiling(data, tmp_path):
    directory = data / "cedar_signatures/02"
    for path in directory.glob("g0[1-8].webp"):
        shutil.copy(path, tmp_path)
    result = samehand.verify(tmp_path, known=sorted(directory.glob("g1[1-8].webp")))
    assert 0 < result.log10_lr <= result.bounds[1] < 2
    assert any(warning.code == "sample.forgeable" for warning in result.warnings)


def test_explain_case_covers_all_lines_and_sorts_matches():
    questioned, known = (
        next(read_page_inks(path)) for path in (EXAMPLE_DIRECTORY / "other.png", KNOWN[0])
    )
    explanation = METHOD.explain_case([questioned], [known], {})
    assert len(explanation.parts) == 6
    assert explanation.features.letter_counts.sum() == pytest.approx(
        METHOD.extract_features([questioned]).letter_counts[0], rel=0.05
    )
    assert np.array_equal(
        explanation.features.vectors, METHOD.extract_features(explanation.parts).vectors
    )
    similarities = [match.similarity for match in explanation.matches]
    assert len(similarities) > 8
    assert similarities == sorted(similarities, reverse=True)


def test_cross_script_target_outscores_same_script_nontargets(data):
    questioned = data / "icdar2013/b001_1.tif"
    target = samehand.verify(questioned, known=[data / "icdar2013/b001_3.tif"])
    nontargets = [
        samehand.verify(questioned, known=[data / f"icdar2013/b00{number}_2.tif"])
        for number in range(2, 6)
    ]
    assert target.score > max(nontarget.score for nontarget in nontargets)
