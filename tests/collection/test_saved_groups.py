import csv

import pytest

import samehand
from samehand.collection import saved_groups as saved
from samehand.collection.exports import export_groups
from samehand.collection.listing import set_labels
from samehand.errors import UsageError


@pytest.fixture
def page_ids(collection):
    """Of known-1, known-2 and other, with their grouping saved."""
    saved.save_grouping(samehand.group(collection))
    return [page.id for page in samehand.list_pages(collection)]


def list_member_ids(collection):
    return [[each.page.id for each in g.members] for g in saved.list_groups(collection)[1]]


def test_regrouping_keeps_moved_page_and_name(collection, page_ids):
    first, second, other = page_ids
    assert list_member_ids(collection) == [[first, second], [other]]
    stale_result = samehand.group(collection)
    group_id = saved.move_pages(collection, [second], saved.list_groups(collection)[1][1].id)
    saved.name_group(collection, group_id, "Clerk")
    for result in (stale_result, samehand.group(collection, threshold=-99)):
        saved.save_grouping(result)
        assert list_member_ids(collection) == [[second, other], [first]]
    assert (result.groups.tolist(), result.names) == ([2, 1, 1], {1: "Clerk"})
    assert saved.list_groups(collection)[1][0].id == group_id

    saved.clear_decisions(collection)
    assert samehand.group(collection).groups.tolist() == [1, 1, 2]


def test_merged_groups_stay_merged_and_stale_ids_are_rejected(collection, page_ids):
    ids = [group.id for group in saved.list_groups(collection)[1]]
    for group_id, name in zip(ids, "AB", strict=True):
        saved.name_group(collection, group_id, name)
    saved.merge_groups(collection, ids)
    result = samehand.group(collection, threshold=99)
    assert (result.groups.tolist(), result.names) == ([1, 1, 1], {1: "A / B"})
    with pytest.raises(UsageError, match="no such group"):
        saved.move_pages(collection, page_ids[:1], ids[1])
    assert list_member_ids(collection) == [page_ids]


def test_new_page_joins_settled_group(collection, page_ids, example):
    saved.name_group(collection, saved.list_groups(collection)[1][0].id, "Ann")
    samehand.index(collection, example / "questioned.png")
    assert saved.count_ungrouped_pages(collection) == 1
    saved.save_grouping(samehand.group(collection))
    group = saved.list_groups(collection)[1][0]
    assert (group.name, group.page_count) == ("Ann", 3)
    assert sum(member.is_decided for member in group.members) == 2


def test_exports_carry_labels_metadata_and_refusals(collection, scans, page_ids, tmp_path):
    from PIL import Image

    Image.new("L", (300, 200), 255).save(scans / "blank.png")
    (scans / "list.csv").write_text("path,Shelf mark,group,=1\nother.png,AD 78/3,x,y\nblank.png\n")
    samehand.index(collection, scans / "list.csv")
    set_labels(collection, page_ids[:1], "=Ann")
    header, rows = export_groups(collection)
    assert header == ["path", "group", "writer", "refusal", "Shelf mark", "manifest_group", "'=1"]
    assert [row[1:5] for row in rows] == [
        (None, None, "blank", None),
        (1, "=Ann", None, None),
        (1, None, None, None),
        (2, None, None, "AD 78/3"),
    ]

    result, table = samehand.group(collection), tmp_path / "groups.csv"
    table.write_text("path,group,page\n")
    for _ in range(2):
        result.write_csv(table)
    records = list(csv.DictReader(table.read_text().splitlines()))
    assert (records[0]["writer"], records[2]["Shelf mark"]) == ("'=Ann", "AD 78/3")
    table.write_text("path,group,my notes\n")
    with pytest.raises(UsageError):
        result.write_csv(table)
