"""Pairing and checking the class in a class file. Scans are unpacked only beside that file."""

import shutil
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from samehand.case_lists.class_check import check_class
from samehand.case_lists.class_file import ClassFile, Part, Role, open_class_file
from samehand.case_lists.class_result import ClassCheck
from samehand.case_lists.pairing import Student, pair_scripts
from samehand.case_lists.scans import is_scan_name, iterate_unzipped
from samehand.diagnostics.diagnostic import Diagnostic
from samehand.errors import FileError, SamehandError
from samehand.evaluation.population_loading import PopulationInput
from samehand.io.source import Source, get_source_name
from samehand.runtime.progress import track_progress

SUMMARY_NAME = "summary.csv"
_RUN_PREFIX = "run-"


def add_uploads(class_file: ClassFile, role: Role, uploads: Iterable[Source]) -> list[Diagnostic]:
    """Store files and the members of zip archives. Returns an error for each unreadable one."""
    problems: list[Diagnostic] = []
    for upload in uploads:
        try:
            for source in iterate_unzipped(upload):
                try:
                    if role == "table" or is_scan_name(get_source_name(source)):
                        class_file.add_file(role, source)
                except FileError as error:
                    problems.append(error.diagnostic)
        except FileError as error:
            problems.append(error.diagnostic)
    return problems


def update_pairing(class_file: ClassFile, directory: Path) -> Diagnostic | None:
    """Pair the files that are not corrected. Returns why they were left unpaired, if they were.

    Args:
        directory: for a temporary copy of the table.
    """
    files, settings = class_file.list_files(), class_file.get_settings()
    scripts, known = (
        [
            Source(b"", tuple(range(1, file.page_count + 1)), name=file.name)
            for file in files
            if file.role == role
        ]
        for role in ("script", "known")
    )
    per_script, per_known = settings.pages_per_script or None, settings.pages_per_known or None
    table, problem = None, None
    with TemporaryDirectory(dir=directory) as temporary:
        for file in (file for file in files if file.role == "table"):
            (table := Path(temporary, "table.csv")).write_bytes(class_file.read_content(file))
        try:
            students = pair_scripts(
                scripts, known, table=table, pages_per_script=per_script, pages_per_known=per_known
            )
        except SamehandError as error:
            problem = error.diagnostic
            if problem.parameters.get("path") == str(table):
                problem = Diagnostic(problem.code, **{**problem.parameters, "path": "The table"})
            students = [
                Student(f"Script {student.name}", student.script)
                for student in _split_side(scripts, per_script)
            ]
            students += [
                Student(student.name, known=student.script)
                for student in _split_side(known, per_known)
            ]
    files_by_key = {(file.role, file.name): file for file in files}
    sides: Sequence[Role] = ("script", "known")
    class_file.replace_parts(
        (files_by_key[role, get_source_name(source)], student.name, source)
        for student in students
        for role in sides
        for source in getattr(student, role)
    )
    return problem


def _split_side(scans: Sequence[Source], page_count: int | None) -> list[Student]:
    try:
        return pair_scripts(scans, [], pages_per_script=page_count)
    except SamehandError:
        return pair_scripts(scans, [])


def find_page_problems(parts: Sequence[Part]) -> list[Diagnostic]:
    """The pages of each file that belong to no student, or whole to several."""
    parts_by_file = defaultdict(list)
    for part in parts:
        parts_by_file[part.file].append(part)
    problems = []
    for file, file_parts in parts_by_file.items():
        used = {page for part in file_parts for page in part.page_numbers}
        if unused := [str(page) for page in range(1, file.page_count + 1) if page not in used]:
            problems.append(Diagnostic("classes.stored.unused_pages", name=file.name, pages=unused))
        counts = Counter(
            page for part in file_parts if not part.selection.regions for page in part.page_numbers
        )
        if shared := [str(page) for page in sorted(counts) if counts[page] > 1]:
            problems.append(Diagnostic("classes.stored.shared_pages", name=file.name, pages=shared))
    return problems


def check_stored_class(
    path: Path,
    name: str,
    population: PopulationInput,
    serialize: Callable[[ClassCheck], Mapping[str, Any]],
) -> None:
    """Check the class, then store its reports and the property `result` in one transaction."""
    for leftover in path.parent.glob(f"{_RUN_PREFIX}*"):  # From a killed process.
        shutil.rmtree(leftover, ignore_errors=True)
    with TemporaryDirectory(prefix=_RUN_PREFIX, dir=path.parent) as temporary:
        directory, sides = Path(temporary), defaultdict(list)
        with open_class_file(path, name) as class_file:
            parts, settings = class_file.list_parts(), class_file.get_settings()
            digest = class_file.compute_input_digest()
            # Workers get paths: a long PDF's bytes would be sent once for each student.
            for part in track_progress(parts, "Unpacking the scans", len(parts)):
                if not (scan_path := directory / str(part.file.id)).exists():
                    _write_scan(scan_path, class_file.read_content(part.file))
                sides[part.student, part.file.role].append(
                    replace(part.selection, picture=scan_path)
                )
        result = check_class(
            [
                Student(student, sides[student, "script"], sides[student, "known"])
                for student in dict.fromkeys(part.student for part in parts)
            ],
            csv=directory / SUMMARY_NAME,
            report=directory / "reports",
            population=population,
            examiner=settings.examiner,
        )
        with open_class_file(path, name, write=True) as class_file:
            class_file.replace_outputs([directory / SUMMARY_NAME, *directory.glob("reports/*")])
            class_file.set_property("result", serialize(result))
            class_file.set_property("result_digest", digest)


def _write_scan(path: Path, content: bytes) -> None:
    try:
        path.write_bytes(content)
    except OSError as error:
        raise FileError("output.unwritable", path=path.parent, os_error=error.strerror) from error
