"""A graph as a file of each format, and the quickest other reader of that file."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import anndata
import igraph
import networkit
import networkx as nx
import numpy as np
import openpyxl
import pandas as pd
import scipy.io
import scipy.sparse

from cutset.core import Graph
from cutset.io import export_graph


class Format(NamedTuple):
    suffix: str
    write: Callable[[np.ndarray, Path], object]
    """Takes distinct undirected edges on vertices that count from 0."""
    peer: str
    read: Callable[[Path], object]
    """Gives a graph that the peer could partition."""
    most_edges: int = 1_000_000


def _frame(edges: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame(edges, columns=["source", "target"])


def _matrix(edges: np.ndarray) -> scipy.sparse.csr_array:
    upper = scipy.sparse.csr_array((np.ones(len(edges), np.int8), edges.T), [edges.max() + 1] * 2)
    return upper + upper.T


def _write_h5ad(edges: np.ndarray, path: Path) -> None:
    matrix = _matrix(edges)
    # anndata cannot write the Arrow strings that pandas would infer.
    obs = pd.DataFrame(index=pd.Index(map(str, range(matrix.shape[0])), dtype=object))
    anndata.AnnData(obs=obs, var=obs[:0], obsp={"connectivities": matrix}).write_h5ad(path)


def _from_ends(*ends: object) -> networkit.Graph:
    source, target = (np.array(end, np.uint64) for end in ends)
    return networkit.GraphFromCoo((source, target), n=int(max(source.max(), target.max())) + 1)


def _from_frame(frame: pd.DataFrame) -> networkit.Graph:
    return _from_ends(frame["source"], frame["target"])


def _from_matrix(matrix: object) -> networkit.Graph:
    return _from_ends(*scipy.sparse.triu(matrix).coords)


def _write_workbook(edges: np.ndarray, path: Path) -> None:
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    for row in [["source", "target"], *edges.tolist()]:
        sheet.append(row)
    book.save(path)


def _write_metis(edges: np.ndarray, path: Path) -> None:
    matrix = _matrix(edges)
    rows = (" ".join(map(str, row.tolist())) for row in np.split(matrix.indices + 1, matrix.indptr[1:-1]))
    path.write_text("\n".join([f"{matrix.shape[0]} {len(edges)}", *rows, ""]))


def _write_json(edges: np.ndarray, path: Path) -> None:
    nodes = [{"id": vertex} for vertex in range(edges.max() + 1)]
    path.write_text(json.dumps({"nodes": nodes, "edges": _frame(edges).to_dict("records")}))


def _write_lines(top: str, line: str, first: int) -> Callable[[np.ndarray, Path], object]:
    """Return a writer of a header, which may use {vertices} and {edges}, and then a line for each edge."""

    def write(edges: np.ndarray, path: Path) -> None:
        lines = (line.format(*ends) for ends in (edges + first).tolist())
        path.write_text("\n".join([top.format(vertices=edges.max() + 1, edges=len(edges)), *lines, ""]))

    return write


def _by_pandas(
    suffix: str, write: Callable[[pd.DataFrame, Path], object], read: Callable[[Path], pd.DataFrame]
) -> Format:
    return Format(
        suffix,
        lambda edges, path: write(_frame(edges), path),
        "pandas, NetworKit",
        lambda path: _from_frame(read(path)),
    )


def _by_igraph(name: str, suffix: str) -> Format:
    return Format(
        suffix,
        lambda edges, path: igraph.Graph(edges=edges).write(str(path), name),
        "igraph",
        lambda path: igraph.Graph.Read(str(path), name),
        100_000,
    )


FORMATS = {
    "parquet": _by_pandas("parquet", pd.DataFrame.to_parquet, pd.read_parquet),
    "arrow": _by_pandas("arrow", pd.DataFrame.to_feather, pd.read_feather),
    "csv": _by_pandas("csv", lambda frame, path: frame.to_csv(path, index=False), pd.read_csv),
    "tsv": _by_pandas("tsv", lambda frame, path: frame.to_csv(path, sep="\t", index=False), pd.read_table),
    "edgelist": Format(
        "txt",
        lambda edges, path: _frame(edges).to_csv(path, sep=" ", index=False, header=False),
        "NetworKit",
        lambda path: networkit.graphio.EdgeListReader(" ", 0).read(str(path)),
    ),
    "jsonl": _by_pandas(
        "jsonl",
        lambda frame, path: frame.to_json(path, orient="records", lines=True),
        lambda path: pd.read_json(path, lines=True),
    )._replace(most_edges=100_000),
    "xlsx": Format(
        "xlsx", _write_workbook, "pandas, NetworKit", lambda path: _from_frame(pd.read_excel(path)), 30_000
    ),
    "matrix": Format(
        "txt",
        lambda edges, path: np.savetxt(path, _matrix(edges).toarray(), "%d"),
        "NumPy, NetworKit",
        lambda path: _from_matrix(np.loadtxt(path)),
        10_000,
    ),
    "mtx": Format(
        "mtx",
        lambda edges, path: scipy.io.mmwrite(path, _matrix(edges), field="pattern", symmetry="symmetric"),
        "SciPy, NetworKit",
        lambda path: _from_matrix(scipy.io.mmread(path)),
    ),
    "npz": Format(
        "npz",
        lambda edges, path: scipy.sparse.save_npz(path, _matrix(edges), compressed=False),
        "SciPy, NetworKit",
        lambda path: _from_matrix(scipy.sparse.load_npz(path)),
    ),
    "h5ad": Format(
        "h5ad",
        _write_h5ad,
        "anndata, NetworKit",
        lambda path: _from_matrix(anndata.read_h5ad(path).obsp["connectivities"]),
    ),
    "metis": Format(
        "graph", _write_metis, "NetworKit", lambda path: networkit.graphio.METISGraphReader().read(str(path))
    ),
    "gml": _by_igraph("gml", "gml"),
    "graphml": _by_igraph("graphml", "graphml"),
    "gexf": Format(
        "gexf",
        lambda edges, path: export_graph(Graph.from_edges(edges), None, path),
        "networkx",
        nx.read_gexf,
        100_000,
    ),
    "pajek": _by_igraph("pajek", "net"),
    "adjlist": Format(
        "adjlist",
        lambda edges, path: nx.write_adjlist(nx.Graph(edges.tolist()), path),
        "networkx",
        nx.read_adjlist,
        100_000,
    ),
    "dimacs": Format(
        "col",
        _write_lines("p edge {vertices} {edges}", "e {} {}", 1),
        "pandas, NetworKit",
        lambda path: _from_frame(pd.read_csv(path, sep=" ", skiprows=1, names=["kind", "source", "target"])),
    ),
    "dl": Format(
        "dl",
        _write_lines("DL n={vertices}\nformat = edgelist1\ndata:", "{} {}", 1),
        "igraph",
        lambda path: igraph.Graph.Read_DL(str(path)),
        100_000,
    ),
    "gdf": Format(
        "gdf",
        _write_lines("edgedef>node1 VARCHAR,node2 VARCHAR", "{},{}", 0),
        "pandas, NetworKit",
        lambda path: _from_frame(pd.read_csv(path, skiprows=1, names=["source", "target"])),
        100_000,
    ),
    "sif": Format(
        "sif",
        lambda edges, path: path.write_text("".join(f"{one} pp {other}\n" for one, other in edges.tolist())),
        "pandas, NetworKit",
        lambda path: _from_frame(pd.read_csv(path, sep=" ", names=["source", "kind", "target"])),
        100_000,
    ),
    "json": Format(
        "json",
        _write_json,
        "networkx",
        lambda path: nx.node_link_graph(json.loads(path.read_bytes()), multigraph=False),
        100_000,
    ),
}
