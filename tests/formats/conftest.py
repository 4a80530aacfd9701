from functools import cache, partial

import pytest

from tests.formats.commands import run_method_commands, write_scans


@pytest.fixture(scope="session")
def scan_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("formats")
    write_scans(directory)
    return directory


@pytest.fixture(scope="session")
def get_method_outputs(scan_directory):
    """Renewal is the slow step, so each method's commands run once for all tests."""
    return cache(partial(run_method_commands, scan_directory))
