# What type checkers see of the names that __init__.py imports on first use.
from samehand.case_lists import Student as Student
from samehand.case_lists import check_class as check_class
from samehand.case_lists import pair_scripts as pair_scripts
from samehand.case_lists import verify_cases as verify_cases
from samehand.cases.running import verify_case_file as verify_case_file
from samehand.cases.subjects import verify_subjects as verify_subjects
from samehand.cases.table import CaseTable as CaseTable
from samehand.collection.grouping import group as group
from samehand.collection.indexing import index as index
from samehand.collection.listing import list_pages as list_pages
from samehand.collection.listing import remove_pages as remove_pages
from samehand.collection.listing import set_labels as set_labels
from samehand.collection.searching import search as search
from samehand.errors import FileError as FileError
from samehand.errors import Refusal as Refusal
from samehand.errors import SamehandError as SamehandError
from samehand.errors import UsageError as UsageError
from samehand.io.source import Region as Region
from samehand.io.source import Source as Source
from samehand.population.archive import load_population as load_population
from samehand.report.output import write_report as write_report
from samehand.scoring.simulation import simulate as simulate
from samehand.spotting.search import spot as spot
from samehand.workflows.calibrate import calibrate as calibrate
from samehand.workflows.calibrate import renew as renew
from samehand.workflows.case import Case as Case
from samehand.workflows.compare import compare as compare
from samehand.workflows.embed import embed as embed
from samehand.workflows.evaluate import evaluate as evaluate
from samehand.workflows.hands import hands as hands
from samehand.workflows.inspect import inspect as inspect
from samehand.workflows.result import Result as Result
from samehand.workflows.verify import examine as examine
from samehand.workflows.verify import verify as verify

__version__: str
