"""Small files of the kinds that people have, each with what it means in `cases/EXPECTED.tsv`.

A file must be read as exactly that graph, or where the table allows it, be refused with its real cause.
"""

import csv
import json
import re
import shutil
import xml.etree.ElementTree as ElementTree
from pathlib import Path

import pytest
from typer.testing import CliRunner

from cutset.cli.main import build_app
from tests.harness import PATIENCE

CASES = Path(__file__).parent / "cases"
with (CASES / "EXPECTED.tsv").open() as listing:
    EXPECTED = {row["file"]: row for row in csv.DictReader(listing, delimiter="\t")}

COLUMNS = "--source-column and --target-column. The first rows are"
CAUSES = {
    "cytoscape-edge-table.csv": COLUMNS,
    "edge-number-first.txt": COLUMNS,
    "tf-target-source.csv": COLUMNS,
    "adjlist-ragged.csv": "--format adjlist",
    "snap-temporal-relative.txt": "times or weights; set --unweighted",
    "missing-ends.csv": "line 9: the row has no target: '#N/A'",
    "mixed-weights.txt": "line 4: .* give every row a weight or none",
    "count-line-weighted.txt": "counts the vertices and edges, set --skip-lines 1",
    "neo4j-apoc-all.csv": "Neo4j",
    "matrix-small-fractions.txt": "a matrix or a list of edges; set --format",
    "matrix-blank-name.csv": "line 2: the row has no name",
    "error_cells.xlsx": "line 3: the row has no target: '#N/A'",
    "r_na.csv": "line 3: the row has no target: 'NA'",
    "gexf-undeclared-vertex.gexf": "not a declared vertex",
    "toy.lgl": "LGL",
    "toy.dot": "DOT",
    "toy.mci": "MCL",
    "toy.xgmml": "XGMML",
    "ucinet-two-relations.dl": "relations|matrices",
    "spark_midwrite": "_temporary",
    "iceberg": "Iceberg",
    "iceberg/data": "Iceberg",
}
"""What the message must say, if a file is refused."""


def check_refusal(name, message):
    assert EXPECTED[name]["outcome"] != "read", message
    assert re.search(CAUSES[name], message), message


def check_graph(name, report, graphml):
    """Check an import's report, and the weights in the export of its graph."""
    expected, root = EXPECTED[name], ElementTree.fromstring(graphml)
    assert expected["outcome"] != "refuse"
    kind = "bipartite" if report["bipartite"] else "yes" if report["directed"] else "no"
    weights = [float(edge.findtext("{*}data", "1")) for edge in root.iterfind(".//{*}edge")]
    assert (report["vertices"], report["edges"], kind, sum(weights)) == (
        int(expected["vertices"]),
        int(expected["edges"]),
        expected["directed"],
        pytest.approx(float(expected["total_weight"])),
    )


@pytest.mark.parametrize("name", EXPECTED)
def test_a_case_through_the_command(name, tmp_path):
    def command(*arguments):
        return CliRunner().invoke(build_app(), list(map(str, arguments)))

    path, result, export = CASES / name, tmp_path / "result.parquet", tmp_path / "graph.graphml"
    done = command("run", path, "--method", "leiden", "--out", result)
    if done.exit_code:
        check_refusal(name, done.stderr or str(done.exception))
        return
    assert command("export", path, result, "--out", export).exit_code == 0
    check_graph(name, json.loads(command("inspect", path, "--json").stdout), export.read_bytes())


@pytest.mark.parametrize("service", ["sqlite-disk"], indirect=True)
@pytest.mark.parametrize("name", EXPECTED)
def test_a_case_through_http(name, service, outside):
    if (CASES / name).is_dir():
        shutil.copytree(CASES, outside / "in/cases", dirs_exist_ok=True)
        graph = service.post(f"/v1/graphs?wait={PATIENCE}", {"source": str(outside / "in/cases" / name)})
    else:
        graph = service.upload((CASES / name).read_bytes(), name)
    if graph["state"] != "ready":
        check_refusal(name, graph["error"])
        return
    job = service.run(graph, method="leiden")
    check_graph(name, graph["report"], service.http.get(f"/v1/jobs/{job['id']}/result/export").content)
