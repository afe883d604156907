"""networkx's own tests of the backend's functions, with every call sent to the backend."""

import os
import re
import subprocess
import sys
from pathlib import Path

from cutset.networkx_backend import FUNCTIONS
from cutset.networkx_backend.interface import EXCUSED_TESTS

MODULES = [
    *(
        f"networkx.algorithms.community.tests.test_{name}"
        for name in ("louvain", "leiden", "quality", "centrality", "bipartitions")
    ),
    "networkx.linalg.tests.test_algebraic_connectivity",
]


def test_networkx_passes_its_tests_on_the_backend(tmp_path):
    paths = [str(Path(__file__).parent), os.environ.get("PYTHONPATH", "")]
    variables = {
        "NETWORKX_TEST_BACKEND": "cutset",
        "NETWORKX_FALLBACK_TO_NX": "True",
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        "PYTHONPATH": os.pathsep.join(filter(None, paths)),
    }
    command = [sys.executable, "-m", "pytest", "-q", "-p", "dispatch_check", "-p", "no:cacheprovider"]
    done = subprocess.run(
        [*command, "--pyargs", *MODULES],
        cwd=tmp_path,
        env=os.environ | variables,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert f"dispatched: {' '.join(sorted(FUNCTIONS))}\n" in done.stdout
    assert re.search(rf"\n\d+ passed, {len(EXCUSED_TESTS)} xfailed", done.stdout), done.stdout
