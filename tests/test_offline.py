"""With an empty home directory, samehand writes only its outputs and opens no network socket."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from training.example import EXAMPLE_DIRECTORY

# Exits at the first lookup or IP socket, so that a regression in Python code sends nothing.
NETWORK_GUARD = """
import os, socket, sys

def reject_network(event, arguments):
    is_ip = event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple)
    if is_ip or event in ("socket.getaddrinfo", "socket.gethostbyname", "socket.gethostbyaddr"):
        print(event, arguments, file=sys.stderr, flush=True)
        os._exit(70)

sys.addaudithook(reject_network)
"""
COMMAND = """
from samehand.cli.main import main
sys.exit(main(["verify", "--example", "--report", "case.html"]))
"""
LIBRARY_WITH_WORKERS = f"""
import samehand, samehand.runtime.parallel
samehand.runtime.parallel._MIN_ITEMS_FOR_PROCESSES = 2
paths = {[str(EXAMPLE_DIRECTORY / name) for name in ("other.png", "known-1.png")]!r}
assert samehand.compare(paths).compared
"""
# A Dask worker does not inherit the client's environment: it imports what a task names.
DASK_WORKER = "import samehand.collection.cluster, onnxruntime"


def run_isolated(code, directory):
    """The exit status, the files created, and the IP system calls that strace saw, if installed."""
    home, trace = directory / "home", directory / "trace"
    home.mkdir()
    trace.touch()
    # No other variable is inherited: ONNX Runtime's switch is set in this process.
    environment = {name: os.environ[name] for name in ("PATH", "SYSTEMROOT") if name in os.environ}
    environment |= dict.fromkeys(("HOME", "USERPROFILE", "LOCALAPPDATA", "TMPDIR"), str(home))
    environment |= {"PYTHONPATH": str(Path(__file__).parents[1]), "SAMEHAND_WORKERS": "2"}
    command = [sys.executable, "-c", NETWORK_GUARD + code]
    if strace := shutil.which("strace"):
        calls = "trace=connect,sendto,sendmsg,sendmmsg"
        command = [strace, "-f", "--seccomp-bpf", "-e", calls, "-o", trace, *command]
    status = subprocess.run(command, cwd=home, env=environment, timeout=300).returncode
    ip_calls = [line for line in trace.read_text().splitlines() if "AF_INET" in line]
    return status, [path.name for path in home.rglob("*")], ip_calls


@pytest.mark.parametrize(
    ("code", "outputs"),
    [
        pytest.param(COMMAND, ["case.html"], id="command"),
        pytest.param(LIBRARY_WITH_WORKERS, [], id="library"),
        pytest.param(DASK_WORKER, [], id="dask"),
        pytest.param("import training, onnxruntime", [], id="training"),
        pytest.param("import benchmarks, onnxruntime", [], id="benchmarks"),
    ],
)
def test_isolated_run_creates_only_outputs_and_no_connection(code, outputs, tmp_path):
    assert run_isolated(code, tmp_path) == (0, outputs, [])


def test_guard_detects_file_and_connection(tmp_path):
    code = """
open(os.path.expanduser("~/device-id"), "w").close()
socket.socket().connect(socket.create_server(("127.0.0.1", 0)).getsockname())
"""
    assert run_isolated(code, tmp_path)[:2] == (70, ["device-id"])
