"""Many cases at once: a table of cases, or a class of students with their exam scripts."""

from samehand.case_lists.class_check import check_class
from samehand.case_lists.pairing import Student, pair_scripts
from samehand.case_lists.table_cases import verify_cases

__all__ = ["Student", "check_class", "pair_scripts", "verify_cases"]
