"""The service compiles no kernel and draws no picture, so it must not pay for those libraries."""

import subprocess
import sys


def test_the_service_loads_neither_numba_nor_matplotlib():
    script = "import sys, cutset.service.server; print(*{'matplotlib', 'numba'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == []
