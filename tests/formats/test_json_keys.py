"""Released keys must stay. After adding a key, run `python -m tests.formats.commands`."""

import json

import pytest

from samehand.methods.registry import METHODS
from tests.formats.commands import SNAPSHOT, collect_keys, run_other_commands

EXPECTED = json.loads(SNAPSHOT.read_text())


@pytest.mark.parametrize("method", METHODS)
def test_method_commands_print_snapshot_keys(get_method_outputs, method):
    assert collect_keys(get_method_outputs(method)) == EXPECTED[method]


def test_other_commands_print_snapshot_keys(scan_directory):
    assert collect_keys(run_other_commands(scan_directory)) == EXPECTED["other"]
