import subprocess
import sys
from collections import Counter
from pathlib import Path

import samehand

MAX_MODULES_PER_PACKAGE = 20


def test_packages_do_not_exceed_module_limit():
    module_counts = Counter(path.parent for path in Path(samehand.__file__).parent.rglob("*.py"))
    oversized = {
        path: count for path, count in module_counts.items() if count > MAX_MODULES_PER_PACKAGE
    }
    assert oversized == {}


def test_imports_satisfy_layer_contracts():
    # In a process of its own, because it disables every existing logger.
    script = "from importlinter.cli import lint_imports; exit(lint_imports(no_cache=True))"
    subprocess.run([sys.executable, "-c", script], cwd=Path(__file__).parents[1], check=True)
