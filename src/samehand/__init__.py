"""Did the same person write these? Calibrated likelihood ratios for handwriting.

>>> import samehand
>>> result = samehand.verify("questioned.png", known=["a.png", "b.png"])  # doctest: +SKIP
>>> result.log10_lr, result.verbal  # doctest: +SKIP

Each name is imported when it is first used, so that the command line starts quickly.
"""

import os
from importlib import import_module

# ONNX Runtime reads this at import; otherwise it stores a device id and uploads events (see its
# Privacy.md). Every process that runs samehand code, a Dask worker too, executes this line first.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

__version__ = "0.1.0"

_MODULE_BY_NAME = {
    "verify": "workflows.verify",
    "examine": "workflows.verify",
    "Case": "workflows.case",
    "Result": "workflows.result",
    "verify_cases": "case_lists",
    "compare": "workflows.compare",
    "inspect": "workflows.inspect",
    "evaluate": "workflows.evaluate",
    "calibrate": "workflows.calibrate",
    "renew": "workflows.calibrate",
    "write_report": "report.output",
    "load_population": "population.archive",
    "index": "collection.indexing",
    "list_pages": "collection.listing",
    "remove_pages": "collection.listing",
    "search": "collection.searching",
    "group": "collection.grouping",
    "set_labels": "collection.listing",
    "embed": "workflows.embed",
    "hands": "workflows.hands",
    "simulate": "scoring.simulation",
    "check_class": "case_lists",
    "pair_scripts": "case_lists",
    "Student": "case_lists",
    "spot": "spotting.search",
    "verify_subjects": "cases.subjects",
    "verify_case_file": "cases.running",
    "CaseTable": "cases.table",
    "Source": "io.source",
    "Region": "io.source",
    "SamehandError": "errors",
    "FileError": "errors",
    "UsageError": "errors",
    "Refusal": "errors",
}
__all__ = list(_MODULE_BY_NAME)


def __getattr__(name: str) -> object:
    if name not in _MODULE_BY_NAME:
        raise AttributeError(f"module 'samehand' has no attribute {name!r}")
    return getattr(import_module(f"samehand.{_MODULE_BY_NAME[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
