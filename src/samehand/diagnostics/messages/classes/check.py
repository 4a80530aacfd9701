"""Messages about pairing and checking a class."""

from samehand.diagnostics.messages import Message

MESSAGES = {
    "zip_too_large": Message(
        "{name} holds more than {max_gib} GiB or {max_file_count:count file}:",
        "unpack it, and give the folder.",
    ),
    "zip_unreadable": Message(
        "{name} is damaged, encrypted or not a zip archive:", "unpack it, and give the folder."
    ),
    "invalid_page_count": Message(
        "A student cannot have {page_count:count page}:", "give 1 or more."
    ),
    "uneven_split": Message(
        "{total:count page} do not divide into parts of {page_count}:",
        "check the number, or give each student's pages in {@option:table}.",
    ),
    "count_mismatch": Message(
        "The pages make {run_count:count part} for {student_count:count student}, so they cannot "
        "be paired in order:",
        "list the students who sat the exam, in the order of the pages, in {@option:table}.",
    ),
    "pages_without_file": Message(
        "Pages or a region are given, but not their file:", "name it in the column {column!r}."
    ),
    "unknown_file": Message(
        "None of the files given is named {path!r}:", "add it, or correct the table."
    ),
    "ambiguous_file": Message(
        "Several of the files given are named {path!r}:", "write its folder before it."
    ),
    "no_scripts": Message("The class has no scripts:", "add some."),
    "too_many_students": Message(
        "The class has more than {max_count:count student}:", "check it in parts."
    ),
    "repeated_student": Message(
        "Two students have one name ({names:names}):", "give each a name of their own."
    ),
    "no_script": Message("No script is paired with this student."),
    "no_known": Message(
        "No known writing is paired with this student:", "add some, or correct the pairing."
    ),
}
