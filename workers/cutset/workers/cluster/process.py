"""Settings for Cutset's own processes: the command and the workers. The library leaves its caller's alone."""

import atexit
import gc
import os
import sys
from collections.abc import Sequence

OBJECTS_PER_COLLECTION = 100_000
"""At Python's 700, scanning what the imports create is a fifth of a short run."""


class _WithoutPandas:
    """Arrow imports pandas, where it is installed, only to ask whether a list is a series."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> None:
        if name == "pandas":
            raise ModuleNotFoundError("Cutset's own processes do not load pandas", name=name)


def prepare_process() -> None:
    sys.meta_path.insert(0, _WithoutPandas())
    # The solvers use one BLAS thread, and NumPy and SciPy would each start one per core.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Python would otherwise scan every object several times on its way out.
    atexit.register(gc.freeze)


def collect_rarely() -> None:
    """Not for a process that runs for days, where a dead cycle could hold large buffers for long."""
    gc.set_threshold(OBJECTS_PER_COLLECTION)
