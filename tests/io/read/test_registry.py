"""What every entry of the registry must hold to, and that one entry is all that a new format needs."""

import subprocess
import sys
from pathlib import Path
from pkgutil import resolve_name

import networkx as nx
import pytest

from cutset.core import InputError, ParameterError
from cutset.io import ReadLimits, ReadOptions, import_graph, read_graph
from cutset.io.read.importing.memory_estimate import estimate_import, surely_fits
from cutset.io.read.registry import FORMATS, REFUSALS
from cutset.io.read.sinks import MemorySink
from tests.io.read.writers import WRITERS, Sample, edges_of, saved, undirected

ROOT = Path(__file__).parents[3]
SAMPLE = Sample(
    list(range(6)), [(0, 1, 1.0), (0, 2, 1.0), (1, 2, 1.0), (2, 3, 1.0), (3, 4, 1.0), (3, 5, 1.0)]
)
FILE_NAMES = {
    "parquet": "table.parquet",
    "arrow": "table.arrow",
    "csv": "commas.csv",
    "tsv": "tabs.tsv",
    "edgelist": "spaces.txt",
    "jsonl": "rows.jsonl",
    "xlsx": "book.xlsx",
    "matrix": "labelled.csv",
    "adjlist": "graph.adjlist",
    "mtx": "sparse.mtx",
    "npz": "matrix.npz",
    "h5ad": "cells.h5ad",
    "metis": "mesh.graph",
    "gml": "graph.gml",
    "graphml": "graph.graphml",
    "gexf": "graph.gexf",
    "pajek": "graph.net",
    "dimacs": "graph.col",
    "dl": "graph.dl",
    "gdf": "graph.gdf",
    "sif": "graph.sif",
    "json": "graph.json",
}
"""The example of each format. A new format needs a line here, and a writer."""


def write_adjacency_list(sample, path):
    nx.write_adjlist(sample.networkx(), path)


def write_sif(sample, path):
    path.write_text("".join(f"{source} pp {target}\n" for source, target, _ in sample.rows))


@pytest.fixture(params=FORMATS)
def format(request):
    return FORMATS[request.param]


@pytest.fixture
def example(format, tmp_path):
    path = tmp_path / FILE_NAMES[format.name]
    (WRITERS | {"graph.sif": write_sif, "graph.adjlist": write_adjacency_list})[path.name](SAMPLE, path)
    return path


def test_a_format_is_read_whether_it_is_named_or_detected(format, example):
    first = 1 if format.name in ("mtx", "metis", "dimacs") else 0
    expected = undirected([(source + first, target + first) for source, target, _ in SAMPLE.rows])
    for options in (ReadOptions(), ReadOptions(format=format.name)):
        graph, report = import_graph(example, options)
        assert edges_of(graph) == expected
        assert report.format == ("edgelist" if format.name in ("csv", "tsv") else format.name)


def test_the_estimate_says_whether_a_format_can_be_sharded(format, example):
    estimate = estimate_import(example, example.name, ReadOptions(), ReadLimits())
    assert estimate.memory_bytes > 0
    assert estimate.shardable == format.shardable


def test_no_format_takes_more_than_is_assumed_of_a_small_file(format, example):
    assert not surely_fits(example, format.memory_per_byte * example.stat().st_size - 1)


def test_a_shardable_format_passes_every_row_to_the_sink(format, example):
    counts = []

    class CountingSink(MemorySink):
        def add(self, source, *others):
            counts.append(len(source))
            super().add(source, *others)

    import_graph(example, new_sink=CountingSink)
    assert sum(counts) in ([len(SAMPLE.rows)] if format.shardable else [len(SAMPLE.rows), 0])


def test_an_entry_names_functions_that_exist_and_is_documented(format):
    for reference in (format.reader, format.per_vertex_reader, format.estimator, format.heuristic):
        assert reference is None or callable(resolve_name(reference))
    rows = [line for line in (ROOT / "docs/formats.md").read_text().splitlines() if line.startswith("| `")]
    assert any(f"`{format.name}`" in row.split("|")[1] for row in rows)


def test_no_two_entries_claim_one_suffix_or_signature():
    signs = [
        sign for entry in (*FORMATS.values(), *REFUSALS) for sign in (*entry.suffixes, *entry.signatures)
    ]
    assert len(signs) == len(set(signs))


@pytest.mark.parametrize("signature", [signature for entry in REFUSALS for signature in entry.signatures])
def test_other_binary_files_are_refused_by_name(signature, tmp_path):
    with pytest.raises(InputError, match=r"not a graph file that Cutset reads: it is an? "):
        read_graph(saved(tmp_path, "graph.csv", signature + b"\n1 2\n"))


def test_an_unknown_format_gets_a_suggestion():
    with pytest.raises(ParameterError, match="did you mean 'graphml'"):
        ReadOptions.checked(format="grapml")


TOY_READER = """
import pyarrow as pa

def read(source, options, new_sink):
    pairs = [text.split(" likes ") for _, text in source.lines() if " likes " in text]
    sink = new_sink(bipartite=options.bipartite)
    sink.add(*(pa.array(ends) for ends in zip(*pairs)), None, None)
    sink.end_block(weights_pending=False)
    return sink.finish()
"""
USE_TOY = """
import gzip, sys
from pathlib import Path
from cutset.io.read.registry import FORMATS, REFUSALS, Format, Refusal

FORMATS["toy"] = Format(
    name="toy",
    opening="who-likes-whom",
    suffixes=(".toy",),
    reader="toy:read",
    shardable=True,
    memory_per_byte=3,
)
REFUSALS.append(Refusal(opening="outline", message="this is an outline; convert it"))

from cutset.io import ReadLimits, ReadOptions
assert "toy" in ReadOptions.model_json_schema()["properties"]["format"]["anyOf"][0]["enum"]
assert not [name for name in sys.modules if name == "toy" or name.startswith("cutset.io.read.formats")]

from cutset.core import InputError
from cutset.io import read_graph
from cutset.io.read.importing.memory_estimate import ImportEstimate, estimate_import

text = b"ann likes bo\\nbo likes cy\\n"
for name, content, options in [
    ("by-suffix.toy", text, {}),
    ("packed.toy.gz", gzip.compress(text), {}),
    ("by-opening", b"Who-likes-whom\\n" + text, {}),
    ("by-option.csv", text, {"format": "toy"}),
]:
    Path(name).write_bytes(content)
    graph = read_graph(name, **options)
    assert (graph.ids.tolist(), graph.size.edges) == (["ann", "bo", "cy"], 2), name
estimate = estimate_import(Path("by-suffix.toy"), "by-suffix.toy", ReadOptions(), ReadLimits())
assert estimate == ImportEstimate(3 * len(text), "toy", shardable=True)

Path("graph.txt").write_text("outline\\na\\n  b\\n")
try:
    read_graph("graph.txt")
except InputError as error:
    assert str(error) == "graph.txt: this is an outline; convert it"
else:
    raise AssertionError("the refusal was not used")
"""


def test_a_new_format_needs_only_a_reader_and_an_entry(tmp_path):
    # The options take their choices from the registry on import, so the entry is added in a new process.
    saved(tmp_path, "toy.py", TOY_READER)
    subprocess.run([sys.executable, "-c", USE_TOY], check=True, cwd=tmp_path)
