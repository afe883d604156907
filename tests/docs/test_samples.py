"""Every command and code sample of the manual is run. `reader` has the rules. A new page needs no entry."""

import json
import shutil
import subprocess
import sys
from contextlib import ExitStack

import networkx as nx
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from scipy.io import mmwrite

from cutset.core import partition
from cutset.io import read_graph
from tests.docs.pages import PAGES, ROOT, Block, blocks, name_of
from tests.docs.reader import Reader
from tests.harness import Launcher, Process, ring
from tests.support import as_csv

CALLS = "Date;From;To;Count\n2027-01-04;ann;bob;2\n2027-01-05;bob;ann;1\n2027-01-05;bob;cy;4\n"


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    folder = tmp_path_factory.mktemp("manual")
    with Launcher(folder, {"data": str(folder / "data"), "workers": 1}) as launcher:
        yield launcher.serve()


@pytest.fixture(scope="module")
def own_files(tmp_path_factory):
    """The examples, and the files that the manual supposes its reader to have."""
    folder = tmp_path_factory.mktemp("files")
    shutil.copytree(ROOT / "examples", folder / "examples")
    for name in ("edges.csv", "links.csv", "monday.csv"):
        (folder / name).write_text(as_csv(ring(6, 5)))
    (folder / "tuesday.csv").write_text(as_csv(ring(7, 5)))
    (folder / "calls.csv").write_text(CALLS)
    (folder / "people.csv").write_text("id,name\n" + "".join(f"{n},person {n}\n" for n in range(31)))
    pq.write_table(
        pa.Table.from_pylist([{"source": u, "target": v} for u, v in ring()]), folder / "more.parquet"
    )
    mesh = nx.convert_node_labels_to_integers(nx.grid_2d_graph(16, 12), first_label=1)
    rows = "".join(" ".join(map(str, mesh[vertex])) + "\n" for vertex in mesh)
    (folder / "mesh.graph").write_text(f"{len(mesh)} {mesh.size()}\n{rows}")
    mmwrite(folder / "terms.mtx", nx.to_scipy_sparse_array(nx.Graph(ring(3, 6)))[:, 1:])
    return folder


@pytest.fixture
def reader(service, own_files, tmp_path):
    folder = shutil.copytree(own_files, tmp_path / "reader")
    with ExitStack() as stack:

        def serve(arguments):
            settings = {"port": 0, "workers": 1}
            process = Process(folder / "serve.log", "cutset.cli", "serve", *arguments, settings=settings)
            stack.callback(process.kill)
            return process.expect(r"serving at (\S+)")[1]

        reader = Reader(folder, service.url, serve)
        # The pages on methods go on from the README's sample.
        reader.names |= {"partition": partition, "graph": read_graph(folder / "examples/les-miserables.csv")}
        yield reader


@pytest.mark.parametrize("page", [page for page in PAGES if "```" in page.read_text()], ids=name_of)
def test_a_page_works_as_written(page, reader):
    text = page.read_text()
    found = blocks(text, name_of(page))
    assert 2 * len(found) == text.count("```"), "a fence was not understood"
    for block in found:
        if block.reason is None:
            reader.follow(block)


@pytest.mark.parametrize(
    ("language", "code", "error"),
    [
        ("sh", "false | cat\ntrue\n", AssertionError),
        ("sh", "curl http://127.0.0.1:8000/v1/jobs/none\n", AssertionError),
        ("sh", "echo s3://bucket/key\n", AssertionError),
        ("console", "$ echo 1 2 3\n1 … 4\n", AssertionError),
        ("python", "partition(graph, 'none')\n", ValueError),
        ("json", "{,}\n", json.JSONDecodeError),
        ("bash", "true\n", AssertionError),
    ],
)
def test_a_wrong_sample_is_noticed(reader, language, code, error):
    with pytest.raises(error):
        reader.follow(Block("sample", language, code, None))


def test_the_demo_prints_a_table_and_no_log():
    done = subprocess.run([sys.executable, ROOT / "examples" / "demo.py"], capture_output=True, text=True)
    assert done.returncode == 0 and '"level"' not in done.stderr, done.stderr
    graphs = [line.split()[0] for line in done.stdout.splitlines() if " auto " in line]
    assert graphs == ["karate.csv", "les-miserables.csv", "planted.csv"]
