import cv2
import numpy as np
import pytest
from PIL import Image

import samehand
from benchmarks.splices import join_images
from samehand.io.source import parse_region
from samehand.methods.free_text import single_writer
from samehand.population.archive import BUNDLED_DIRECTORY
from samehand.visualization.page_view import OTHER_WRITER_LEGEND_ENTRY
from samehand.workflows.case_pages import render_exhibits
from samehand.workflows.verify import examine


def read_example(name):
    return np.asarray(Image.open(BUNDLED_DIRECTORY / "example" / f"{name}.png").convert("L"))


def take_top(image, fraction):
    gaps = np.flatnonzero((image > 200).all(axis=1))
    return image[: gaps[np.abs(gaps - fraction * len(image)).argmin()]]


def rescan(image, scale, degrees):
    height, width = image.shape
    transform = cv2.getRotationMatrix2D((width / 2, height / 2), degrees, scale)
    transform[1, 2] += 20
    return cv2.warpAffine(image, transform, (width, height + 40), borderValue=255)


def select_notes(warnings):
    return [warning for warning in warnings if warning.code == "case.shared_passage"]


@pytest.fixture(scope="module")
def question():
    return take_top(read_example("questioned"), 0.5)


@pytest.fixture(scope="module")
def sheets(question, tmp_path_factory):
    """Two answers by the question's writer, so that only the passage filter can remove it."""
    directory = tmp_path_factory.mktemp("sheets")
    layouts = (
        [question, read_example("known-1")],
        [read_example("known-2"), rescan(question, 0.85, 1.5)],
    )
    for index, parts in enumerate(layouts):
        Image.fromarray(join_images(parts, 0)).save(directory / f"{index}.png")
    return sorted(directory.iterdir())


@pytest.fixture(scope="module")
def case(sheets):
    return examine(sheets[0], [sheets[1]])


def test_verify_excludes_passage_from_both_sides(case, question):
    first, second = (
        parse_region(note.parameters["regions"]) for note in select_notes(case.result.warnings)
    )
    assert first.bottom < len(question) + 100 and second.top > len(read_example("known-2"))
    answers = samehand.verify(read_example("known-1"), [read_example("known-2")])
    assert case.result.score == pytest.approx(answers.score, rel=0.1)


def test_exhibits_show_passage_as_excluded(case):
    exhibits, _ = render_exhibits(case)
    first, second = (
        np.nonzero((exhibit.image == OTHER_WRITER_LEGEND_ENTRY[1]).all(axis=2))[0]
        / len(exhibit.image)
        for exhibit in exhibits
    )
    assert first.max() < 0.5 < second.min()


def test_compare_and_search_match_verify(case, sheets, tmp_path):
    other = BUNDLED_DIRECTORY / "example" / "other.png"
    comparison = samehand.compare([other, *sheets[::-1]])
    assert (comparison.scores[-1], comparison.compared) == (case.result.score, 3)
    assert len(select_notes(comparison.warnings)) == 2
    samehand.index(tmp_path / "sheets.db", [other, *sheets])
    found = samehand.search(tmp_path / "sheets.db", sheets[0])
    assert [page.path for page in found.copies] == [str(sheets[0])]
    assert (found.matches[0].score, found.matches[0].log10_lr) == (
        case.result.score,
        case.result.log10_lr,
    )
    assert len(select_notes(found.warnings)) == 2


def test_group_does_not_join_pages_through_passage(question, tmp_path, monkeypatch):
    monkeypatch.setattr(single_writer, "_has_suspected_writer_change", lambda *_: False)
    answers = [take_top(read_example(name), 0.3) for name in ("known-1", "other")]
    for index, answer in enumerate(answers):
        Image.fromarray(join_images([question, answer], 0)).save(tmp_path / f"{index}.png")
    samehand.index(tmp_path / "sheets.db", sorted(tmp_path.glob("*.png")))
    assert samehand.group(tmp_path / "sheets.db", threshold=0).groups.tolist() == [1, 2]


def test_whole_copy_and_crop_are_refused(sheets, question):
    page = np.asarray(Image.open(sheets[0]))
    for copy in (rescan(page, 0.9, -1), question):
        assert samehand.verify(copy, [page]).reason.code == "case.copied_sample"


def test_handwritten_repeats_of_one_text_share_nothing(data):
    names = "w0001_s02_pWOZ_r01", "w0001_s03_pWOZ_r01", "w0030_s01_pWOZ_r01"
    comparison = samehand.compare([data / f"csafe/{name}.webp" for name in names])
    assert comparison.compared == 3 and not select_notes(comparison.warnings)


def test_blank_known_sample_is_skipped():
    questioned, known = read_example("questioned"), read_example("known-1")
    blank = samehand.Source(np.full((600, 900), 255, np.uint8), name="back.png")
    result = samehand.verify(questioned, [blank, known])
    assert result.score == samehand.verify(questioned, [known]).score
    assert any("back.png was skipped" in note and "blank" in note for note in result.warnings)
    assert "blank" in samehand.verify(questioned, [blank]).reason


def test_facing_pages_by_two_writers_are_refused_and_segmented():
    left = read_example("known-1")
    spread = join_images([left, read_example("other")], 1)
    reason = samehand.verify(spread, [read_example("questioned")]).reason
    regions = [
        parse_region(reason.parameters[key]) for key in ("outlier_regions", "dominant_regions")
    ]
    first, second = sorted(regions, key=lambda region: region.left)
    assert first.right < left.shape[1] + 80 < second.left
    assert [(s.hand, s.left) for s in samehand.hands(spread).segments] == [
        (1, first.left),
        (2, second.left),
    ]
    assert samehand.hands(join_images([left, read_example("known-2")], 1)).count == 1
