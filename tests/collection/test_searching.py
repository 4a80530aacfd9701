import math
from pathlib import Path

import pytest
from PIL import Image

import samehand
from benchmarks.collections_speed import fill_collection
from samehand.collection import cohort_cache, searching


def get_file_names(matches):
    return [Path(match.path).name for match in matches]


@pytest.fixture(scope="module")
def search_result(shared_collection, example):
    return samehand.search(shared_collection, example / "questioned.png")


def test_search_lrs_equal_verify_lrs(search_result, example):
    assert get_file_names(search_result.matches)[-1] == "other.png"
    for match in (search_result.matches[0], search_result.matches[-1]):
        result = samehand.verify(example / "questioned.png", known=[match.path])
        assert match.log10_lr == pytest.approx(result.log10_lr, abs=1e-3)
        assert match.score == pytest.approx(result.score, abs=1e-3)


def test_search_reports_size_penalty_separately(search_result):
    best = search_result.to_dict()["matches"][0]
    assert best["log10_lr_after_search"] == pytest.approx(
        best["log10_lr"] - math.log10(3), abs=1e-3
    )
    assert search_result.matches[-1].log10_lr_after_search == search_result.matches[-1].log10_lr < 0
    mean = sum(10**match.log10_lr for match in search_result.matches) / 3
    assert search_result.collection_log10_lr == pytest.approx(math.log10(mean), abs=1e-3)
    assert (search_result.searched, search_result.verdict) == (3, "candidate")


def test_search_excludes_copies_of_questioned_page(shared_collection, example):
    page = Image.open(example / "other.png").convert("L")
    for questioned in (example / "other.png", page.crop((0, 0, page.width, page.height * 2 // 3))):
        search_result = samehand.search(shared_collection, questioned, top=1)
        assert get_file_names(search_result.copies) == ["other.png"]
        assert (len(search_result.matches), search_result.searched, search_result.verdict) == (
            1,
            2,
            "probably none",
        )


def test_search_ranks_writers_with_pooled_pages(collection, scans, example):
    samehand.index(collection, scans.glob("known*"), writer="Ann")
    samehand.index(collection, scans / "other.png", writer="Bo")
    search_result = samehand.search(collection, example / "questioned.png")
    assert [(match.writer, match.pages) for match in search_result.writers] == [
        ("Ann", 2),
        ("Bo", 1),
    ]
    pooled = samehand.verify(example / "questioned.png", known=list(scans.glob("known*")))
    assert search_result.writers[0].score == pytest.approx(pooled.score, abs=1e-3)


def test_search_separates_equal_labels_from_different_manifests(collection, scans, example):
    for name in ("known-1", "other"):
        (scans / f"{name}.csv").write_text(f"path,writer\n{name}.png,001\n")
        samehand.index(collection, scans / f"{name}.csv")
    search_result = samehand.search(collection, example / "questioned.png")
    assert [(match.writer, match.pages) for match in search_result.writers] == [
        ("001", 1),
        ("001", 1),
    ]


def test_shortlist_matches_equal_exhaustive_matches(
    collection, example, monkeypatch, search_result
):
    fill_collection(collection, 1500)
    exhaustive = samehand.search(collection, example / "questioned.png", top=2)
    monkeypatch.setattr(searching, "SHORTLIST", 100)
    monkeypatch.setattr(cohort_cache, "_ROWS_PER_SCORE", 400)
    shortlisted = samehand.search(collection, example / "questioned.png", top=2)
    assert shortlisted.matches == exhaustive.matches
    assert get_file_names(shortlisted.matches) == get_file_names(search_result.matches[:2])
    assert shortlisted.searched == 1500
    assert shortlisted.collection_log10_lr == pytest.approx(
        exhaustive.collection_log10_lr, abs=0.05
    )
    assert shortlisted.collection_log10_lr < search_result.collection_log10_lr - 1


def test_search_refuses_blank_sample_and_empty_collection(shared_collection, example, tmp_path):
    blank = samehand.search(shared_collection, Image.new("L", (800, 600), 255))
    (tmp_path / "empty.db").touch()
    empty = samehand.search(tmp_path / "empty.db", example / "other.png")
    assert "blank" in blank.reason and empty.reason.code == "collection.empty"
    assert blank.to_dict()["matches"] == [] and blank.outcome == empty.outcome == "refused"
