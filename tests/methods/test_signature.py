from dataclasses import replace

import cv2
import numpy as np
import pytest

import samehand
from samehand.calibration.verbal_scale import IMITATION
from samehand.evaluation.population_loading import open_population
from samehand.io.manifest import read_manifest
from samehand.io.source import Region, Source
from samehand.methods.signature.method import METHOD
from tests.synthetic_words import render_word
from training.example import EXAMPLE_DIRECTORY

NAME = "Marianne"
KNOWN = [render_word(NAME, seed=seed) for seed in range(1, 6)]


def verify_signature(questioned, known=KNOWN):
    return samehand.verify(questioned, known, method="signature")


def test_verify_reports_imitation_and_unrelated_ratios():
    genuine, other = (
        verify_signature(render_word(NAME)),
        verify_signature(render_word("Oliver", "second")),
    )
    assert genuine.alternative == IMITATION
    assert genuine.log10_lr_unrelated > max(genuine.log10_lr, 1)
    assert other.log10_lr < 0
    assert other.log10_lr_unrelated < -1


def test_verify_accepts_single_known_signature():
    assert (
        verify_signature(render_word(NAME), KNOWN[:1]).score
        > verify_signature(render_word(NAME, "second"), KNOWN[:1]).score
    )


def test_lr_is_robust_to_background_polarity_and_resolution():
    original = render_word(NAME)
    larger = cv2.resize(original, None, fx=2, fy=2, interpolation=cv2.INTER_CUBIC)
    expected = verify_signature(original).log10_lr
    for changed in ((original * 0.75).astype(np.uint8), 255 - original, larger):
        assert verify_signature(changed).log10_lr == pytest.approx(expected, abs=0.4)


def test_form_line_does_not_raise_forgery_lr():
    def add_form_line(image):
        row = int(np.quantile(np.nonzero(image < 128)[0], 0.9))
        return cv2.line(image.copy(), (0, row), (image.shape[1], row), 60, 2)

    forged = render_word(NAME, "second")
    lined = verify_signature(add_form_line(forged), [add_form_line(image) for image in KNOWN])
    assert lined.unbounded_log10_lr < verify_signature(forged).unbounded_log10_lr + 0.7


def test_duplicate_of_known_signature_is_refused():
    assert "same writing" in verify_signature(KNOWN[2]).reason


def test_each_region_is_one_signature():
    height, width = np.max([image.shape for image in KNOWN], axis=0)
    sheet = np.full((5 * height, width), 255, np.uint8)
    for row, image in enumerate(KNOWN):
        sheet[row * height :][: image.shape[0], : image.shape[1]] = image
    regions = tuple(Region(0, row * height, width, (row + 1) * height) for row in range(5))
    result = verify_signature(render_word(NAME), [Source(sheet, regions=regions)])
    assert result.log10_lr == pytest.approx(verify_signature(render_word(NAME)).log10_lr, abs=0.3)


def test_full_page_and_single_stroke_are_refused():
    assert (
        verify_signature(EXAMPLE_DIRECTORY / "questioned.png").reason.code
        == "sample.signature_too_long"
    )
    stroke = cv2.line(np.full((100, 300), 255, np.uint8), (20, 60), (280, 40), 0, 4)
    assert verify_signature(stroke).reason.code == "sample.signature_too_simple"


def test_signatures_with_different_unit_labels_are_compared():
    statistics = open_population(None, METHOD).statistics
    first, second = (
        METHOD.extract_features(list(METHOD.preprocess_source(Source(image))))
        for image in KNOWN[:2]
    )
    named = replace(first, units=np.array(["someone else"]))
    values = METHOD.score_pairs([first, named], [second], statistics).values
    assert values[0] == pytest.approx(values[1])


def test_real_forgeries_score_below_genuine_signatures(data):
    entries = read_manifest(data / "dutch_signatures", ["test"])
    writer_entries = [entry for entry in entries if entry.writer == entries[0].writer]
    genuine, forged = (
        [e.path for e in writer_entries if e.forgery == is_forgery] for is_forgery in (False, True)
    )
    ratios = [
        [verify_signature(path, genuine[:5]).log10_lr for path in paths[-3:]]
        for paths in (genuine, forged)
    ]
    assert np.median(ratios[0]) > 0 > np.median(ratios[1])
