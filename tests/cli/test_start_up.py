"""What keeps start-up short is what is not imported."""

import subprocess
import sys
from pathlib import Path

SERVICE = {"dask", "distributed", "fastapi", "httpx", "matplotlib", "networkx", "rich", "sqlalchemy"}


def imported_by(*arguments):
    script = """
import atexit, sys
from cutset.cli.main import main
atexit.register(lambda: print(*sys.modules))
main()
"""
    command = [sys.executable, "-c", script, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    return set(done.stdout.splitlines()[-1].split())


def test_help_imports_no_library_but_the_parser():
    assert not imported_by("--help") & {"cutset.core", "numba", "numpy", "pyarrow", "pydantic", *SERVICE}


def test_a_run_with_cached_kernels_imports_neither_a_compiler_nor_pandas(barbell, tmp_path):
    imported_by("run", barbell)
    modules = imported_by("run", barbell, "--out", tmp_path / "out.csv")
    assert "cutset.core.methods.leiden.driver" in modules and "cutset.cli.commands.submit" not in modules
    assert not modules & {"numba.np.arraymath", "pandas", "scipy.linalg", "scipy.sparse", *SERVICE}


def test_the_second_process_compiles_only_what_leiden_uses():
    script = """
import sys
from numba.core.dispatcher import Dispatcher
from cutset.core import partition
from cutset.cli.partitioning.background_compilation import reach_late_kernels
from tests.support import karate

def signatures():
    modules = [module for name, module in sys.modules.items() if name.startswith("cutset.core.")]
    kernels = {item for module in modules for item in vars(module).values() if isinstance(item, Dispatcher)}
    return {(kernel, signature) for kernel in kernels for signature in kernel.signatures}

partition(karate())
used = signatures()
reach_late_kernels()
assert signatures() == used, signatures() - used
"""
    subprocess.run([sys.executable, "-c", script], check=True, cwd=Path(__file__).parents[2])
