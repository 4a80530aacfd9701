import shutil

import numpy as np
import pytest
from PIL import Image

import samehand
from samehand.cli.main import main
from samehand.io.pages import expand_source
from samehand.io.source import Region, Source


@pytest.fixture(scope="module")
def two_hands(example, tmp_path_factory):
    """A page with `known-1` above `other`, and the box of each."""
    parts = [Image.open(example / f"{name}.png").convert("L") for name in ("known-1", "other")]
    path = tmp_path_factory.mktemp("regions") / "two.png"
    Image.fromarray(np.vstack(parts)).save(path)
    (width, middle), bottom = parts[0].size, sum(part.height for part in parts)
    return path, Region(0, 0, width, middle), Region(0, middle, width, bottom)


@pytest.fixture(scope="module")
def split_collection(two_hands):
    path = two_hands[0].with_name("split.db")
    run = samehand.index(path, two_hands[0], writer="Ann")
    assert (len(run.added), run.refused, run.split) == (2, [], [(str(two_hands[0]), 2)])
    return path


def test_page_in_two_hands_is_searchable_by_region(split_collection, two_hands, example):
    path, *boxes = two_hands
    pages = samehand.list_pages(split_collection)
    for page, box in zip(pages, boxes, strict=True):
        assert [region.clip(box) for region in page.regions] == list(page.regions)
        assert (page.writer, page.metadata) == (None, {"page_writer": "Ann"})
    assert samehand.index(split_collection, path, writer="Ann").skipped == 1
    assert samehand.list_pages(split_collection) == pages

    best = samehand.search(split_collection, example / "questioned.png").matches[0]
    known = Source(path, regions=best.stored.regions)
    assert best.stored == pages[0]
    assert best.log10_lr == pytest.approx(
        samehand.verify(example / "questioned.png", known=[known]).log10_lr, abs=1e-3
    )


def test_manifest_region_supersedes_stored_hand(split_collection, two_hands, tmp_path):
    path, _, lower = two_hands
    collection = shutil.copy(split_collection, tmp_path)
    expected_ids = [page.id for page in samehand.list_pages(collection)]
    (tmp_path / "m.csv").write_text(f'path,region,writer,Date\n{path},"{lower}",Bo,1915\n')
    for added_count in (1, 0):
        assert len(samehand.index(collection, tmp_path / "m.csv").added) == added_count
    pages = samehand.group(collection).to_dict()["pages"]
    assert [page.id for page in samehand.list_pages(collection)] == expected_ids
    assert (pages[1]["region"], pages[1]["writer"]) == (str(lower), "Bo")
    assert pages[1]["metadata"]["Date"] == "1915"


def test_renewal_keeps_regions(split_collection, tmp_path, sql):
    collection = shutil.copy(split_collection, tmp_path)
    query = "SELECT id, hand, region, vector FROM pages JOIN vectors ON id = page"
    sql(collection, "UPDATE pages SET cleaning_version = 0")
    assert samehand.index(collection).renewed == 2
    assert sql(collection, query) == sql(split_collection, query)


def test_manifest_labels_pages_of_one_file(tmp_path):
    blank = Image.new("L", (300, 200), 255)
    blank.save(tmp_path / "book.tif", save_all=True, append_images=[blank] * 3)
    manifest = tmp_path / "manifest.csv"
    manifest.write_text("path,pages,writer\nbook.tif,1-2,Ann\nbook.tif,4,Bo\n")
    for _ in range(2):
        samehand.index(tmp_path / ".db", tmp_path)
        labels = [page.writer for page in samehand.list_pages(tmp_path / ".db")]
        assert labels == ["Ann", "Ann", None, "Bo"]
    for row, code in (("2,Bo", "conflicting_writers"), ("9,Bo", "page_out_of_range")):
        manifest.write_text(f"path,pages,writer\nbook.tif,1-2,Ann\nbook.tif,{row}\n")
        (problem,) = samehand.index(tmp_path / ".db", manifest).problems
        assert problem.code.endswith(code)


def test_hands_are_written_as_layouts_that_select_them(two_hands, tmp_path):
    path = two_hands[0].copy_into(tmp_path)
    result = samehand.hands(path)
    expected = [Region(s.left, s.top, s.right, s.bottom) for s in result.segments]
    for layout_format in ("page", "alto"):
        (layout,) = result.write_layouts(tmp_path / layout_format, layout_format)
        for hand, region in enumerate(expected, 1):
            (file,) = expand_source(Source(layout, zones=(f"Hand{hand}",)))
            assert (file.picture, file.regions) == (path, (region,))
        with pytest.raises(samehand.FileError, match="exists"):
            result.write_layouts(tmp_path / layout_format, layout_format)


def test_commands_read_real_alto_and_keep_its_transcription(data, tmp_path):
    image = (data / "wills" / "AN_0001-1.webp").copy_into(tmp_path)
    (tmp_path / "alto").mkdir()
    layout = (data / "wills" / "alto" / "AN_0001-1.xml").copy_into(tmp_path / "alto")
    (tmp_path / "manifest.csv").write_text(f"path,writer\n{image.name},Ann\n")
    assert main(["index", str(tmp_path / ".db"), str(tmp_path), "--zone", "MainZone"]) == 0
    (page,) = samehand.list_pages(tmp_path / ".db")
    assert (page.path, page.writer, len(page.regions)) == (str(image), "Ann", 1)
    assert page.regions[0].polygon and not page.refusal

    assert main(["hands", str(layout), "--zone", "MainZone", "--alto", str(tmp_path / "out")]) == 0
    original, written = layout.read_text(), (tmp_path / "out" / layout.name).read_text()
    assert written.count("<String ") == original.count("<String ") > 0
    assert 'LABEL="Hand1"' in written
