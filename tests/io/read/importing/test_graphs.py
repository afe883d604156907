import subprocess
import sys

import pytest

from cutset.core import InputError
from cutset.io import import_graph


def test_errors_show_the_users_name_and_not_the_path(tmp_path):
    with pytest.raises(InputError, match=r"^edges\.csv: No such file or directory$"):
        import_graph(tmp_path / "missing", filename="edges.csv")


def test_options_load_no_reader_and_a_small_file_no_kernel(edges):
    script = f"""
import sys, cutset.cli.options.reading
from cutset.io import ImportReport, ReadOptions
assert not {{"numpy", "pyarrow"}} & set(sys.modules)
cutset.io.read_graph({str(edges)!r})
assert not {{"numba", "scipy"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
