import pytest

import samehand
from samehand.collection.listing import list_page_batch, open_page, set_labels
from samehand.errors import UsageError


def test_remove_pages_erases_stored_bytes(collection, scans, sql):
    query = """SELECT ink, vector FROM inks JOIN vectors USING (page)
        JOIN pages ON pages.id = page JOIN files ON files.id = file WHERE path LIKE '%other.png'"""
    blobs = sql(collection, query)[0]
    fragments = [
        b"other.png",
        *(blob[offset : offset + 32] for blob in blobs for offset in range(0, len(blob) - 32, 200)),
    ]
    assert sum(fragment in collection.read_bytes() for fragment in fragments) > 0.9 * len(fragments)

    assert samehand.remove_pages(collection, scans / "other.png") == 1
    assert not any(fragment in collection.read_bytes() for fragment in fragments)
    assert [path.name for path in collection.parent.glob("own*")] == ["own.db"]
    assert samehand.group(collection).groups.tolist() == [1, 1]
    assert (scans / "other.png").exists()


def test_remove_pages_matches_directory_but_not_prefix(collection, scans):
    with pytest.raises(UsageError, match="holds nothing from"):
        samehand.remove_pages(collection, str(scans)[:-1])
    assert samehand.remove_pages(collection, scans) == 3


def test_remove_pages_with_invalid_selection_removes_nothing(collection, scans):
    for options in (
        {"paths": [scans / "other.png", "typo.png"]},
        {"paths": scans, "pages": [2]},
        {"paths": ""},
        {"writer": "Nobody"},
        {},
    ):
        with pytest.raises(UsageError):
            samehand.remove_pages(collection, **options)
    assert len(samehand.list_pages(collection)) == 3


def test_remove_pages_matches_normalized_writer_label(collection, scans):
    samehand.index(collection, scans.glob("known*"), writer="Jose\u0301 ")
    assert samehand.remove_pages(collection, writer="Jose\u0301 ") == 2
    assert [page.path for page in samehand.list_pages(collection)] == [str(scans / "other.png")]


def test_indexing_keeps_edited_labels_and_reports_conflicts(collection, scans):
    ids = [page.id for page in samehand.list_pages(collection)]
    samehand.index(collection, scans, writer="Ann")
    assert samehand.index(collection, scans, writer="Bo", relabel=False).label_conflicts == ids
    set_labels(collection, ids[:1], "Zoë")
    set_labels(collection, ids[1:2], None)
    run = samehand.index(collection, scans, writer="Bo")
    assert (run.label_conflicts, run.relabelled) == (ids[:2], ids[2:])
    assert [page.writer for page in samehand.list_pages(collection)] == ["Zoë", None, "Bo"]


def test_list_page_batch_filters_and_counts(collection):
    ids = [page.id for page in samehand.list_pages(collection)]
    set_labels(collection, ids[2:], "Zoë")
    for options, total, expected in (
        ({"offset": 1, "limit": 1}, 3, ids[1:2]),
        ({"query": "KNOWN-", "offset": 1}, 2, ids[1:2]),
        ({"query": "ZOË"}, 1, ids[2:]),
        ({"query": "%"}, 0, []),
        ({"writer": "Zoë"}, 1, ids[2:]),
        ({"refused_only": True}, 0, []),
    ):
        count, pages = list_page_batch(collection, **options)
        assert (count, [page.id for page in pages]) == (total, expected)


def test_open_page_uses_stored_scan_then_file_then_ink(collection, scans, example, sql):
    content = (example / "questioned.png").read_bytes()
    upload = samehand.Source(content, name="/Ann/0001.png")
    (page_id,) = samehand.index(collection, upload, store_scans=True, writer_folders=True).added
    opened = open_page(collection, page_id)
    assert (opened.page.path, opened.page.writer) == ("Ann/0001.png", "Ann")
    assert opened.source.picture == content
    page = samehand.list_pages(collection)[0]
    assert open_page(collection, page.id).source.picture == page.path
    (scans / "known-1.png").write_bytes(content)
    assert open_page(collection, page.id).is_ink_only

    sql(collection, "UPDATE pages SET cleaning_version = 0 WHERE id = ?", page_id)
    sql(collection, "DELETE FROM inks WHERE page = ?", page_id)
    assert samehand.index(collection).pages == 4  # Renewed from the stored scan.
    samehand.remove_pages(collection, "Ann/0001.png")
    assert content[5000:5064] not in collection.read_bytes()
