import csv
import json
import re
from collections import Counter

import numpy as np
import pytest

import samehand
from samehand import Source
from samehand.case_lists import Student, check_class
from samehand.case_lists.class_matches import _Search
from samehand.methods.free_text import preprocessing
from samehand.population.archive import BUNDLED_DIRECTORY
from samehand.report.templating import render_template
from tests.io.assertions import assert_raises_code

WRITERS = BUNDLED_DIRECTORY / "example_writers"


def build_student(name, script="", known=""):
    sides = ([Source(WRITERS / f"{page}.png") for page in side.split()] for side in (script, known))
    return Student(name, *sides)


@pytest.fixture(scope="module")
def checked_class(tmp_path_factory):
    """The result, its output directory, and how often each page was cleaned."""
    directory, read_counts = tmp_path_factory.mktemp("class"), Counter()
    students = [
        build_student("Ada", "Ada/2", "Ada/1"),
        build_student("Ben", known="Ben/1"),
        build_student("=Cleo", "Ben/2", "Gus/1"),
        build_student("Dev", "Dev/2 Ben/3", "Dev/1"),
        build_student("Eli", "Eli/9", "Eli/1"),
        build_student("Fay", "Fay/1"),
        build_student("Gus", "Fay/1"),
    ]
    clean_page = preprocessing.clean_page

    def count_and_clean(page, *arguments, **options):
        read_counts[page.name] += 1
        return clean_page(page, *arguments, **options)

    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(preprocessing, "clean_page", count_and_clean)
        monkeypatch.setattr(
            "samehand.report.case.render_case_report",
            lambda case, details: render_template("base.html", reference=details.number),
        )
        result = check_class(students, csv=directory / "class.csv", report=directory)
    return result, directory, read_counts


@pytest.fixture
def students(checked_class):
    return {student.name: student for student in checked_class[0].students}


def list_matches(student):
    return {(match.student, match.writing, match.hand) for match in student.matches}


def test_honest_student_gets_the_ratio_of_verify_and_comes_last(students):
    expected = samehand.verify(WRITERS / "Ada/2.png", WRITERS / "Ada/1.png")
    assert students["Ada"].result == expected
    assert not students["Ada"].matches
    assert list(students)[-1] == "Ada"


def test_script_by_another_student_is_flagged_and_matched(students):
    assert students["=Cleo"].is_flagged
    assert list_matches(students["=Cleo"]) == {("Ben", "known", None)}
    assert set(list(students)[:2]) == {"=Cleo", "Dev"}


def test_change_of_hand_is_located_and_each_hand_compared(students):
    own, other = students["Dev"].hands
    assert [[segment.page for segment in hand.segments] for hand in (own, other)] == [[1], [2]]
    assert other.log10_lr < 0 < own.log10_lr
    assert list_matches(students["Dev"]) == {("Ben", "known", 2)}


def test_one_scan_under_two_students_gets_no_ratio(students):
    assert [(match.student, match.log10_lr) for match in students["Gus"].matches] == [("Fay", None)]


def test_unpaired_and_unreadable_students_keep_their_rows(students):
    assert [students[name].problem.code for name in ("Ben", "Eli", "Fay")] == [
        "classes.check.no_script",
        "file.not_found",
        "classes.check.no_known",
    ]


def test_pages_in_one_hand_are_read_once(checked_class):
    pages = ("Ada/1", "Ada/2", "Ben/1", "Ben/2", "Gus/1", "Dev/1")
    assert [checked_class[2][str(WRITERS / f"{page}.png")] for page in pages] == [1] * len(pages)


def test_outputs_list_the_students_in_one_order(checked_class, students):
    result, directory, _ = checked_class
    index = (directory / "index.html").read_text()
    assert re.findall("<bdi>(.*?)</bdi>", index) == list(students)
    links = re.findall('href="(.*?)"', index)
    assert sorted(links) == sorted(path.name for path in directory.glob("case-*"))
    assert "Dev" in (directory / students["Dev"].report).read_text()
    with (directory / "class.csv").open(newline="") as file:
        names = [row["student"] for row in csv.DictReader(file)]
    assert names == [name.replace("=", "'=") for name in students]
    serialized = json.loads(json.dumps(result.to_dict()))
    rate = result.population.validation.forecast_misleading_rate(-1)
    assert (serialized["compared"], serialized["flagged"]) == (2, 1)
    assert serialized["flagged_by_chance"] == pytest.approx(2 * rate)


@pytest.mark.parametrize(
    ("comparison_count", "unbounded", "is_hit"),
    [(20, 2.5, True), (60_000, 2.5, False), (60_000, 9, True)],
)
def test_match_needs_more_evidence_among_more_comparisons(comparison_count, unbounded, is_hit):
    values = np.random.default_rng(0).normal(-2, 0.8, (1, comparison_count))
    values[0, 0] = unbounded
    search = _Search(np.array([values.clip(-2, 3), values]), np.ones(values.shape))
    assert list(search.iterate_hits()) == [(0, 0)] * is_hit


def test_two_students_cannot_share_a_name():
    with assert_raises_code(samehand.UsageError, "classes.check.repeated_student"):
        check_class([build_student("Ada", "Ada/1"), build_student("Ada", "Ada/2")])
