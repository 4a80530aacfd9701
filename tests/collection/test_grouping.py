import numpy as np
import pytest
from PIL import Image

import samehand
from benchmarks.collections import compute_pairwise_f1
from samehand.io.manifest import read_manifest


def test_group_marks_rescan_as_copy_without_lr(collection, scans):
    page = Image.open(scans / "other.png").convert("L")
    page.resize((page.width * 4 // 5, page.height * 4 // 5)).save(scans / "rescan.jpg")
    samehand.index(collection, scans)
    pages = samehand.group(collection).to_dict()["pages"]
    assert [page["group"] for page in pages] == [1, 1, 2, 2]
    assert [page["log10_lr"] is None for page in pages] == [False, False, True, True]
    assert pages[3]["copy_of"]["path"] == str(scans / "other.png")


def test_group_handles_single_page_and_refuses_empty_collection(collection, scans):
    samehand.remove_pages(collection, list(scans.glob("known*")))
    assert samehand.group(collection).groups.tolist() == [1]
    samehand.remove_pages(collection, scans)
    with pytest.raises(samehand.Refusal, match="holds no handwriting"):
        samehand.group(collection)


def test_group_clusters_real_paragraphs_by_writer(data, tmp_path):
    entries = read_manifest(data / "icdar2013" / "manifest.csv", ["calibration"])
    entries = [entry for entry in entries if entry.text.startswith("english")][:11]
    samehand.index(tmp_path / "real.db", [entry.path for entry in entries])
    result = samehand.group(tmp_path / "real.db")
    assert compute_pairwise_f1(result.groups, np.array([entry.writer for entry in entries])) >= 0.85
