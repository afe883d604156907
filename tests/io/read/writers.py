"""Writing a graph in each format with other people's code, or by the letter of the format."""

import csv
import gzip
import json
from dataclasses import dataclass
from xml.sax.saxutils import quoteattr

import networkx as nx
import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet as pq
import scipy.io
import scipy.sparse

HEADER = ("source", "target", "weight")
GRAPHML = '<graphml>{}<graph edgedefault="undirected">\n<node id="a"/><node id="b"/>\n{}</graph></graphml>'
"""A document with gaps for its keys and for its edges."""
MTX_BANNER = "%%MatrixMarket matrix coordinate real general\n"


def edges_of(graph):
    """Return a graph's weights by pair of ids. Undirected pairs are sets."""
    matrix, ids = graph.to_scipy().tocoo(), graph.ids.tolist()
    pair = tuple if graph.directed else frozenset
    return {pair((ids[u], ids[v])): w for u, v, w in zip(*matrix.coords, matrix.data.tolist(), strict=True)}


def undirected(rows):
    return {frozenset(row[:2]): row[2] if len(row) > 2 else 1 for row in rows}


def saved(folder, name, content):
    path = folder / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


@dataclass
class Sample:
    vertices: list
    rows: list
    directed: bool = False

    def networkx(self):
        graph = nx.DiGraph() if self.directed else nx.Graph()
        graph.add_nodes_from(self.vertices)
        graph.add_weighted_edges_from(self.rows)
        return graph

    def table(self):
        return pa.table(list(map(list, zip(*self.rows, strict=True))), names=HEADER)

    def matrix(self):
        return nx.to_numpy_array(self.networkx(), self.vertices)


def delimited(delimiter):
    def write(sample, path):
        with path.open("w", newline="", encoding="utf-8") as file:
            csv.writer(file, delimiter=delimiter).writerows([HEADER, *sample.rows])

    return write


def write_anndata(path, obs, obsp, measurements=None, **options):
    import anndata

    # anndata cannot write the Arrow strings that pandas makes of an index or of categories.
    obs.index = obs.index.astype(object)
    for name, column in obs.select_dtypes("category").items():
        obs[name] = column.cat.rename_categories(column.cat.categories.astype(object))
    cells = anndata.AnnData(measurements, obs=obs, obsp=obsp)
    cells.var.index = cells.var.index.astype(object)
    with anndata.settings.override(allow_write_nullable_strings=True):
        cells.write_h5ad(path, convert_strings_to_categoricals=False, **options)


def h5ad(sample, path):
    obs = pd.DataFrame(index=list(map(str, sample.vertices)))
    write_anndata(path, obs, {"connectivities": scipy.sparse.csr_array(sample.matrix())})


def json_lines(sample, path):
    path.write_text("".join(json.dumps(dict(zip(HEADER, row, strict=True))) + "\n" for row in sample.rows))


def workbook(sheets, path):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
        for cell in (cell for row in sheet for cell in row if isinstance(cell.value, str)):
            cell.data_type = "s"
    book.save(path)
    return path


def labelled_matrix(sample, path):
    rows = ([name, *row] for name, row in zip(sample.vertices, sample.matrix().tolist(), strict=True))
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([["", *sample.vertices], *rows])


def pajek(sample, path):
    number = {vertex: place for place, vertex in enumerate(sample.vertices, 1)}
    lines = [f"*Vertices {len(number)}", *(f'{place} "{vertex}"' for vertex, place in number.items())]
    lines += [
        "*Arcs" if sample.directed else "*Edges",
        *(f"{number[u]} {number[v]} {w}" for u, v, w in sample.rows),
    ]
    path.write_text("\n".join(lines), encoding="utf-8")


def gexf(sample, path):
    nodes = "".join(f"<node id={quoteattr(str(vertex))}/>\n" for vertex in sample.vertices)
    edges = "".join(
        f'<edge source={quoteattr(str(u))} target={quoteattr(str(v))} weight="{w}"/>\n'
        for u, v, w in sample.rows
    )
    kind = "directed" if sample.directed else "undirected"
    graph = f'<graph defaultedgetype="{kind}"><nodes>{nodes}</nodes><edges>{edges}</edges></graph>'
    path.write_text(f"<gexf>{graph}</gexf>", encoding="utf-8")


def gdf(sample, path):
    with path.open("w", newline="", encoding="utf-8") as file:
        rows = csv.writer(file)
        file.write("nodedef>name VARCHAR\n")
        rows.writerows([vertex] for vertex in sample.vertices)
        file.write("edgedef>node1 VARCHAR,node2 VARCHAR,weight DOUBLE,directed BOOLEAN\n")
        rows.writerows([*row, sample.directed] for row in sample.rows)


def ucinet(sample, path):
    labels = [f'"{vertex}"' for vertex in sample.vertices]
    rows = [" ".join(map(str, row)) for row in sample.matrix().tolist()]
    path.write_text("\n".join([f"DL N={len(rows)}", "LABELS:", *labels, "DATA:", *rows]), encoding="utf-8")


def dimacs(sample, path):
    number = {vertex: place for place, vertex in enumerate(sample.vertices, 1)}
    problem, letter = ("sp", "a") if sample.directed else ("edge", "e")
    lines = [f"{letter} {number[u]} {number[v]} {w}" for u, v, w in sample.rows]
    path.write_text("\n".join(["c a sample", f"p {problem} {len(number)} {len(lines)}", *lines]))


def metis(sample, path):
    lines = [
        " ".join(f"{other + 1} {weight}" for other, weight in enumerate(row) if weight)
        for row in sample.matrix().tolist()
    ]
    path.write_text("\n".join([f"{len(lines)} {len(sample.rows)} 001", *lines, ""]))


def write_table(table, folder, kind):
    path = folder / f"graph.{kind}"
    if kind == "parquet":
        pq.write_table(table, path, row_group_size=70)
    elif kind == "arrow":
        pyarrow.feather.write_feather(table, path, chunksize=70)
    elif kind == "parts.parquet":
        pq.write_to_dataset(table.append_column("day", [np.arange(len(table)) % 3]), path, ["day"])
    else:
        rows = [table.column_names] * (kind != "txt") + list(zip(*table.to_pydict().values(), strict=True))
        text = "".join((" " if kind == "txt" else ",").join(map(str, row)) + "\n" for row in rows).encode()
        path.write_bytes(gzip.compress(text) if kind == "csv.gz" else text)
    return path


TABLES = {
    "commas.csv": delimited(","),
    "semicolons.csv": delimited(";"),
    "tabs.tsv": delimited("\t"),
    "spaces.txt": delimited(" "),
    "rows.jsonl": json_lines,
    "book.xlsx": lambda sample, path: workbook({"Sheet": [HEADER, *sample.rows]}, path),
    "table.parquet": lambda sample, path: pq.write_table(sample.table(), path),
    "table.arrow": lambda sample, path: pyarrow.feather.write_feather(sample.table(), path),
}
"""Formats that hold neither a direction nor a vertex without edges."""

DOCUMENTS = {
    "graph.gml": lambda sample, path: nx.write_gml(sample.networkx(), path),
    "graph.graphml": lambda sample, path: nx.write_graphml_xml(sample.networkx(), path),
    "graph.gexf": gexf,
    "graph.net": pajek,
    "graph.gdf": gdf,
    "graph.dl": ucinet,
    "graph.json": lambda sample, path: path.write_text(json.dumps(nx.node_link_data(sample.networkx()))),
    "adjacency.json": lambda sample, path: path.write_text(json.dumps(nx.adjacency_data(sample.networkx()))),
    "labelled.csv": labelled_matrix,
}

NUMBERED = {
    "sparse.mtx": (1, lambda sample, path: scipy.io.mmwrite(path, scipy.sparse.coo_array(sample.matrix()))),
    "dense.mtx": (1, lambda sample, path: scipy.io.mmwrite(path, sample.matrix())),
    "matrix.npz": (
        0,
        lambda sample, path: scipy.sparse.save_npz(path, scipy.sparse.csr_array(sample.matrix())),
    ),
    "cells.h5ad": (0, h5ad),
    "bare.txt": (0, lambda sample, path: np.savetxt(path, sample.matrix())),
    "mesh.graph": (1, metis),
    "graph.col": (1, dimacs),
}
"""Formats whose vertices are only numbers, with the first number."""

WRITERS = TABLES | DOCUMENTS | {name: write for name, (_, write) in NUMBERED.items()}
