"""The kernel cache, which builds on private names of Numba. Run this before raising the bound on Numba."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from cutset.core.runtime import jit

CALLEE = """
from cutset.core.runtime.jit import inline

@inline
def constant():
    return {}
"""
CALLER = """
from cutset.core.callee import constant
from cutset.core.runtime.jit import kernel

@kernel
def add(number):
    return number + constant()
"""
SCRIPT = """
import sys
from cutset.core.caller import add
from cutset.core.runtime.compile_hooks import on_compilation

compiled = []
with on_compilation(lambda: compiled.append(True)):
    print(add(1), bool(compiled), "numba.np.arraymath" in sys.modules)
"""
COMPILED, CACHED = "True True", "False False"


def install(folder, constant=1):
    """Make a package of the JIT and two kernels, one of which calls the other from another file."""
    core = folder / "cutset" / "core"
    shutil.copytree(Path(jit.__file__).parent, core / "runtime", dirs_exist_ok=True)
    (core.parent / "__init__.py").touch()
    (core / "__init__.py").touch()
    (core / "callee.py").write_text(CALLEE.format(constant))
    (core / "caller.py").write_text(CALLER)
    return folder


def start(folder, cache, script=SCRIPT):
    environment = os.environ | {"CUTSET_CACHE_DIR": str(cache), "PYTHONDONTWRITEBYTECODE": "1"}
    command = [sys.executable, "-c", script]
    return subprocess.Popen(command, cwd=folder, env=environment, stdout=subprocess.PIPE, text=True)


def output(process):
    return process.communicate()[0].strip()


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "cache"


def test_a_kernel_is_compiled_once_and_again_only_when_its_callee_changes(tmp_path, cache):
    assert output(start(install(tmp_path / "one"), cache)) == f"2 {COMPILED}"
    assert output(start(install(tmp_path / "copy"), cache)) == f"2 {CACHED}"
    assert output(start(install(tmp_path / "one", constant=5), cache)) == f"6 {COMPILED}"


def test_compiling_is_no_part_of_a_job_s_time(tmp_path, cache):
    script = """
from time import perf_counter
from cutset.core.caller import add
from cutset.core.runtime.compile_hooks import job_clock

started, on_job_clock = perf_counter(), job_clock()
add(1)
print((job_clock() - on_job_clock) / (perf_counter() - started))
"""
    assert 0 <= float(output(start(install(tmp_path), cache, script))) < 0.5


def test_of_two_processes_only_one_compiles(tmp_path, cache):
    folder = install(tmp_path)
    processes = [start(folder, cache) for _ in range(2)]
    assert sorted(map(output, processes)) == [f"2 {CACHED}", f"2 {COMPILED}"]


def test_kernels_run_where_no_cache_can_be_written(tmp_path, cache):
    cache.write_text("a file is in the way")
    assert output(start(install(tmp_path), cache)) == f"2 {COMPILED}"


def test_a_module_that_has_moved_is_compiled_again(tmp_path, cache):
    assert output(start(install(tmp_path), cache)) == f"2 {COMPILED}"
    core = tmp_path / "cutset" / "core"
    (core / "caller.py").rename(core / "runtime" / "caller.py")
    moved = SCRIPT.replace("core.caller", "core.runtime.caller")
    assert output(start(tmp_path, cache, moved)) == f"2 {COMPILED}"
