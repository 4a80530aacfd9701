import io
import zipfile

import pytest
from PIL import Image

from samehand import FileError, Source, UsageError
from samehand.case_lists import pair_scripts, scans
from tests.io.assertions import assert_raises_code


def build_sources(names):
    return [Source(b"", name=name) for name in names.split("|")]


def build_pdf(name, page_count):
    pages, buffer = [Image.new("L", (20, 20), 255)] * page_count, io.BytesIO()
    pages[0].save(buffer, "PDF", save_all=True, append_images=pages[1:])
    return Source(buffer.getvalue(), name=name)


def count_files(students):
    return {student.name: (len(student.script), len(student.known)) for student in students}


def list_selections(sources):
    return [(source.name, source.pages) for source in sources]


@pytest.mark.parametrize(
    ("scripts", "known", "expected"),
    [
        ("s/Ann/0001.tif|s/Bo/0001.tif", "k/ann.png|k/bo.png", {"Ann": (1, 1), "Bo": (1, 1)}),
        ("ann-1.png|ann-2.png|bo-1.png", "Ann.pdf|Bo (1).pdf", {"ann": (2, 1), "bo": (1, 1)}),
        ("ann.png|bo.png", "k/ann/1.png|k/bo-1.png|k/bo-2.png", {"ann": (1, 1), "bo": (1, 2)}),
        ("Ann p3.png|Ann page 4.png", "ann.png", {"Ann": (2, 1)}),
        (
            "exam_Lee, Zoë.pdf|exam_Wu, Bo.pdf",
            "zoe-lee-essay.jpg|bo-wu-essay.jpg",
            {"exam_Lee, Zoë": (1, 1), "exam_Wu, Bo": (1, 1)},
        ),
        ("007_1.png|007_2.png|012_1.png", "7.png|12.png", {"007": (2, 1), "012": (1, 1)}),
        ("scan1.png|scan2.png", "scan2.png|scan1.png", {"scan1": (1, 1), "scan2": (1, 1)}),
        ("A-1.png|A-2.png|B-1.png", "A-2.png", {"A-1": (1, 0), "A-2": (1, 1), "B-1": (1, 0)}),
        ("1.png|2.png|11.png", "11.png", {"1": (1, 0), "2": (1, 0), "11": (1, 1)}),
        ("11.png|12.png|21.png", "21.png", {"11": (1, 0), "12": (1, 0), "21": (1, 1)}),
        ("राम.png|रमा.png", "रमा.png", {"राम": (1, 0), "रमा": (1, 1)}),
        (
            "s/a.png|s/b.png|s/c.png|s/d.png|s/e.png|s/f.png|late.png",
            "late.png",
            {**dict.fromkeys("abcdef", (1, 0)), "late": (1, 1)},
        ),
        # Similar names are different students.
        (
            "Ann.png|Bo.png",
            "Ann Marie.png|Bob.png",
            {"Ann": (1, 0), "Bo": (1, 0), "Ann Marie": (0, 1), "Bob": (0, 1)},
        ),
    ],
)
def test_pairing_by_name(scripts, known, expected):
    assert count_files(pair_scripts(build_sources(scripts), build_sources(known))) == expected


def test_long_pdf_is_paired_in_order_only_where_the_counts_agree():
    pdf, known = build_pdf("exams.pdf", 6), build_sources("10.png|2.png|3.png")
    students = pair_scripts(pdf, known, pages_per_script=2)
    assert [(student.name, student.script[0].pages) for student in students] == [
        ("2", (1, 2)),
        ("3", (3, 4)),
        ("10", (5, 6)),
    ]
    with assert_raises_code(UsageError, "classes.check.count_mismatch", run_count=2):
        pair_scripts(pdf, known, pages_per_script=3)
    with assert_raises_code(UsageError, "classes.check.uneven_split"):
        pair_scripts(pdf, known, pages_per_script=4)


def test_table_gives_the_order_of_a_long_pdf(tmp_path):
    (table := tmp_path / "class.csv").write_text("Student;Room\nBo;1\nAnn;1\n")
    known = build_sources("ann.png|bo.png|cy.png")
    bo, ann, cy = pair_scripts(build_pdf("exams.pdf", 4), known, table=table, pages_per_script=2)
    assert (bo.name, bo.script[0].pages, bo.known[0].name) == ("Bo", (1, 2), "bo.png")
    assert (ann.name, ann.script[0].pages, ann.known[0].name) == ("Ann", (3, 4), "ann.png")
    assert (cy.name, cy.script) == ("cy", [])


def test_table_of_verify_cases_selects_files_and_pages(tmp_path):
    known = build_sources("known/ann/1.png|known/ann/2.png|known/bo/1.png|known/cy/1.png")

    def pair_by_table(known_cell):
        (tmp_path / "class.csv").write_text(
            "case_number,questioned,pages,known\n"
            f"A-17,scans/exams.pdf,1-3,known/ann\nA-18,exams.pdf,4,{known_cell}\n"
        )
        return pair_scripts(build_pdf("exams.pdf", 4), known, table=tmp_path / "class.csv")

    first, second, unlisted = pair_by_table("Bo\\1.png")
    assert list_selections(first.script) == [("exams.pdf", (1, 2, 3))]
    assert [source.name for source in first.known] == [
        "known/ann/1.png",
        "known/ann/2.png",
    ]
    assert (second.name, second.known[0].name, unlisted.name) == ("A-18", "known/bo/1.png", "cy")
    with assert_raises_code(UsageError, "classes.check.ambiguous_file"):
        pair_by_table("1.png")
    with assert_raises_code(UsageError, "classes.check.unknown_file", path="dee/2.png"):
        pair_by_table("dee/2.png")


def test_zip_gives_its_scans_and_no_system_file(tmp_path, monkeypatch):
    with zipfile.ZipFile(path := tmp_path / "scripts.zip", "w") as archive:
        for name in ("3b/Ann/1.png", "3b/Bo/1.png", "__MACOSX/3b/._1.png", "3b/notes.txt"):
            archive.writestr(name, name)
    ann, bo = pair_scripts(path, build_sources("ann.png|bo.png"))
    assert (ann.script[0].picture, bo.known[0].name) == (b"3b/Ann/1.png", "bo.png")
    monkeypatch.setattr(scans, "MAX_ZIP_BYTES", 10)
    with assert_raises_code(FileError, "classes.check.zip_too_large"):
        pair_scripts(path, [])
    path.write_bytes(path.read_bytes()[:40])
    with assert_raises_code(FileError, "classes.check.zip_unreadable"):
        pair_scripts(path, [])
