import os

import pytest

from training.datasets import DATA_DIRECTORY, get_manifest_path

REQUIRED_DATASETS = (
    "arabic_words",
    "cedar_signatures",
    "chinese_characters",
    "csafe",
    "dutch_signatures",
    "icdar2013",
    "icfhr2012_arabic",
    "kannada",
    "khatt_lines",
)


@pytest.fixture(scope="session")
def data():
    """The directory of real scans. In CI, only a machine with no data at all skips."""
    if missing := [name for name in REQUIRED_DATASETS if not get_manifest_path(name).is_file()]:
        message = (
            f"{DATA_DIRECTORY} has no manifest.csv for {', '.join(missing)}: set SAMEHAND_DATA"
        )
        if os.environ.get("CI") == "true" and (
            "SAMEHAND_DATA" in os.environ or DATA_DIRECTORY.exists()
        ):
            pytest.fail(message)
        pytest.skip(message)
    return DATA_DIRECTORY
