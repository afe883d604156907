"""The names that ``import cutset`` offers."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

import cutset


def test_importing_cutset_loads_only_the_standard_library():
    script = "import sys; before = set(sys.modules); import cutset; print(*set(sys.modules) - before)"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert {name.partition(".")[0] for name in done.stdout.split()} - sys.stdlib_module_names == {"cutset"}


def test_editors_and_programs_see_the_same_names():
    tree = ast.parse(Path(cutset.__file__).read_text())
    declared = {node.asname for node in ast.walk(tree) if isinstance(node, ast.alias) and node.asname}
    assert declared == set(dir(cutset))
    for name in declared:
        assert getattr(cutset, name).__name__.rpartition(".")[2] == name


def test_an_unknown_name_is_an_attribute_error():
    with pytest.raises(AttributeError, match="no attribute 'louvain'"):
        cutset.louvain  # noqa: B018
