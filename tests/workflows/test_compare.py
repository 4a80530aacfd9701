import csv

import pytest
from PIL import Image

import samehand
from samehand.workflows import compare


def test_compare_rows_equal_verify_results(toy, scan, lab, tmp_path, monkeypatch):
    monkeypatch.setattr(compare, "_PAIRS_PER_BATCH", 16)
    Image.new("L", (140, 150), 255).save(tmp_path / "blank.png")
    scan(50, 0), scan(50, 1), scan(51, 0), scan(50, 0, "copy.bmp")
    members = [lab / "3-0.png", lab / "3-1.png", lab / "4-0.png"]
    rows = list(samehand.compare([tmp_path, *members, members[0]], **toy))
    assert len(rows) == 8 * 7 // 2
    assert sum(row.outcome == "refused" for row in rows) == 7 + 1
    for row in rows:
        result = samehand.verify(row.questioned, [row.known], **toy)
        assert row[2:] == (result.outcome, result.reason, result.score, result.log10_lr)


def test_compare_continues_after_unreadable_file(toy, scan, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "bad.png").write_bytes(b"not a picture")
    scan(50, 0, "=sum.png"), scan(50, 1, "b.png"), scan(51, 0, "c.png")
    comparison = samehand.compare(
        ["=sum.png", "bad.png"], ["b.png", "c.png", "gone"], csv="t.csv", **toy
    )
    assert len(comparison.problems) == 2
    with (tmp_path / "t.csv").open(newline="") as file:
        header, same, other = csv.reader(file)
    assert header == ["questioned", "known", "outcome", "reason", "score", "log10_lr"]
    assert same[:4] == ["'=sum.png", "b.png", "compared", ""]
    assert float(other[5]) < 0 < float(same[5])


def test_compare_writes_header_when_all_files_are_unreadable(toy, tmp_path):
    comparison = samehand.compare([tmp_path / "a", tmp_path / "b"], csv=tmp_path / "t.csv", **toy)
    assert len(comparison) == 0 and len(comparison.problems) == 2
    assert (tmp_path / "t.csv").read_text().startswith("questioned,")


def test_expected_false_matches_scale_with_pair_count(toy, scan):
    few, many = (samehand.compare([scan(50 + n, 0) for n in range(k)], **toy) for k in (2, 5))
    assert many.strong_by_chance == pytest.approx(10 * few.strong_by_chance)
    assert 0 < few.strong_by_chance < 0.01
    assert "chance alone" in many.lines()[1]


def test_compare_rejects_csv_path_that_is_an_input(toy, scan):
    first = scan(50, 0)
    with pytest.raises(samehand.UsageError, match="one of the inputs"):
        samehand.compare([first, scan(50, 1)], csv=first, **toy)


def test_parallel_compare_equals_serial_compare(toy, scan, tmp_path, monkeypatch):
    for writer in range(50, 82):
        scan(writer, 0)
    monkeypatch.chdir(tmp_path)
    serial_rows = list(samehand.compare(".", **toy))
    monkeypatch.setenv("SAMEHAND_WORKERS", "2")
    assert list(samehand.compare(".", **toy)) == serial_rows
