"""AnnData files, as anndata writes them and as nobody should."""

import gzip
import subprocess
import sys

import h5py
import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csc_matrix, csr_array

from cutset.core import InputError
from cutset.core.errors import LimitError
from cutset.io import ReadLimits, ReadOptions, import_graph, read_graph
from cutset.io.read.importing.memory_estimate import estimate_import
from cutset.io.read.memory_claims import claims_judged_by
from tests.io.read.writers import edges_of, undirected, write_anndata

PATH = np.array([[0, 0.5, 0], [0.5, 0, 2], [0, 2, 0]], np.float32)
EDGES = undirected([("c", "é", 0.5), ("é", "a", 2)])


@pytest.fixture
def write(tmp_path):
    def write(obsp=None, obs=None, names=("c", "é", "a"), measurements=None, **options):
        obsp = {"connectivities": csr_array(PATH)} if obsp is None else obsp
        write_anndata(tmp_path / "cells.h5ad", pd.DataFrame(obs, list(names)), obsp, measurements, **options)
        return tmp_path / "cells.h5ad"

    return write


@pytest.mark.parametrize("layout", [csr_array, csc_matrix, np.array])
def test_cells_keep_their_names_and_columns(write, layout):
    obs = {
        "type": pd.Categorical(["T", None, "B"]),
        "genes": [7, 8, 9],
        "share": [0.5, np.nan, 1.5],
        "batch": pd.array([1, None, 3], "Int64"),
        "doublet": [True, False, False],
        "vertex": pd.array(["x", "y", None], "string[python]"),
    }
    graph = read_graph(write({"connectivities": layout(PATH)}, obs, compression="gzip"))
    assert edges_of(graph) == EDGES
    assert graph.vertices.to_pydict() == {
        "vertex": ["a", "c", "é"],
        "type": ["B", "T", None],
        "genes": [9, 7, 8],
        "share": [1.5, 0.5, None],
        "batch": [3, 1, None],
        "doublet": [False, True, False],
        "vertex_attribute": [None, "x", "y"],
    }


def test_a_packed_file_and_the_layout_of_older_releases(write):
    with h5py.File(path := write(), "r+") as file:
        del file["obs/_index"]
        file["obs"].update({"_index": ["c", "é", "a"], "type": [1, -1, 0], "__categories/type": ["B", "T"]})
    path.write_bytes(gzip.compress(path.read_bytes()))
    graph = read_graph(path)
    assert edges_of(graph) == EDGES and graph.vertices["type"].to_pylist() == ["B", "T", None]


def test_the_matrix_is_chosen_by_name_and_never_guessed(write):
    assert edges_of(read_graph(write({"pca_connectivities": PATH, "pca_distances": 3 * PATH}))) == EDGES
    path = write({"a_connectivities": 3 * PATH, "b_connectivities": PATH})
    assert edges_of(read_graph(path, weight_column="b_connectivities")) == EDGES
    with pytest.raises(InputError, match="set --weight-column to one of 'a_connectivities, b_conn"):
        read_graph(path)
    with pytest.raises(InputError, match=r"no neighbour graph in obsp; run scanpy\.pp\.neighbors"):
        read_graph(write({}))


@pytest.mark.filterwarnings("ignore:Observation names are not unique")
def test_cells_of_one_name_stay_apart(write):
    graph, report = import_graph(write(names=["a", "b", "a"]))
    assert graph.vertices.to_pydict() == {"vertex": [0, 1, 2], "name": ["a", "b", "a"]}
    assert "same name" in report.warnings[0]


def test_the_measurements_do_not_count_towards_the_estimate(write):
    path = write(measurements=np.ones((3, 20_000)))
    assert estimate_import(path, path.name, ReadOptions(), ReadLimits()).memory_bytes < 10_000


def replaced(path, name, make):
    with h5py.File(path, "r+") as file:
        file.pop(name, None)
        make(file, name)
    return path


def test_nothing_outside_the_file_is_read(write, tmp_path):
    with h5py.File(other := tmp_path / "other.h5", "w") as file:
        file["values"] = [1, 2, 3]
    layout = h5py.VirtualLayout((3,), int)
    layout[:] = h5py.VirtualSource(other, "values", (3,))
    for make in (
        lambda file, name: file.update({name: h5py.ExternalLink(other, "values")}),
        lambda file, name: file.create_dataset(name, (3,), "u1", external=[(other, 0, 3)]),
        lambda file, name: file.create_virtual_dataset(name, layout),
    ):
        with pytest.raises(InputError, match=r"'leak' (is a link|keeps its values in other files)"):
            read_graph(replaced(write(), "obs/leak", make))


@pytest.mark.parametrize("name", ["obsp/connectivities/data", "obsp/connectivities/indptr", "obs/more"])
def test_a_declared_size_is_refused_before_it_is_allocated(write, name):
    path = replaced(write(), name, lambda file, name: file.create_dataset(name, (10**12,), "i8", chunks=(9,)))
    with pytest.raises(LimitError):
        read_graph(path)


def test_a_long_category_is_claimed_for_every_row(write):
    def judge(work, need, advice):
        raise LimitError(f"{need} bytes")

    obs = {"type": pd.Categorical(["x" * 100_000] * 100)}
    path = write({"connectivities": csr_array((100, 100))}, obs, map(str, range(100)))
    with claims_judged_by(judge), pytest.raises(LimitError, match=r"40\d{6} bytes"):
        read_graph(path)


def test_damage_is_named(write):
    for name, values, message in [
        ("obsp/connectivities/indices", [1, 0, 7, 1], "corrupt"),
        ("obsp/connectivities/data", [1, 1, -1, -1], "row 1, column 2"),
        ("obs/more", [1, 2], "a row for each of the graph's 3 cells"),
        ("obs", [1, 2, 3], r"before anndata 0\.7"),
    ]:
        with pytest.raises(InputError, match=message):
            read_graph(replaced(write(), name, lambda file, name, values=values: file.update({name: values})))
    with pytest.raises(InputError, match="an HDF5 file, but not AnnData's"):
        read_graph(replaced(write(), "obs", lambda file, name: None))
    (path := write()).write_bytes(path.read_bytes()[:2000])
    with pytest.raises(InputError, match="corrupt"):
        read_graph(path)


def test_without_h5py_the_error_names_the_extra(write):
    program = "import sys; sys.modules['h5py'] = None; import cutset; cutset.read_graph(sys.argv[1])"
    done = subprocess.run([sys.executable, "-c", program, write()], capture_output=True, text=True)
    assert "InputError" in done.stderr and "pip install 'cutset[h5ad]'" in done.stderr
