"""Delta tables, as `deltalake` and Polars write them."""

import json

import polars as pl
import pyarrow as pa
import pytest
from deltalake import DeltaTable, write_deltalake

from cutset.core.errors import InputError
from cutset.io import ReadLimits, ReadOptions, import_graph, read_graph
from cutset.io.read.importing import parquet_parts
from cutset.io.read.sources.origins import LocalOrigin
from cutset.io.read.sources.versions import read_one_version
from tests.io.read.sources.lake_tables import commit, delete_by_vector, first_added, put
from tests.io.read.writers import edges_of

SOURCES = ["007", "7", "a b", "%20é/", "x=#?"]
EDGES = pa.table({"source": SOURCES, "target": list("pqrst"), "weight": [1.0, 2, 3, 4, 5]})
ARCS = {(row["source"], row["target"]): row["weight"] for row in EDGES.to_pylist()}
WITH_VECTORS = {"delta.enableDeletionVectors": "true"}


def arcs_in(table):
    return edges_of(read_graph(table, directed=True))


@pytest.mark.parametrize("partition_by", [None, ["source"]])
@pytest.mark.parametrize("mapping", ["none", "name", "id"])
def test_only_the_current_version_is_read(tmp_path, mapping, partition_by):
    table = tmp_path / "my %41 table#1"
    write_deltalake(
        table.as_uri(), EDGES, partition_by=partition_by, configuration={"delta.columnMapping.mode": mapping}
    )
    DeltaTable(table.as_uri()).delete("target = 'r'")
    put(table, {"part-uncommitted.parquet": EDGES.to_pydict()})
    graph, report = import_graph(table, ReadOptions(directed=True))
    assert edges_of(graph) == {arc: weight for arc, weight in ARCS.items() if arc[1] != "r"}
    assert (report.format, report.warnings) == ("delta", []) and "version 1" in report.notes[0]


def test_a_checkpoint_stands_for_the_commits_before_it(tmp_path):
    pl.DataFrame({"source": ["old"], "target": ["gone"], "weight": [9.0]}).write_delta(tmp_path)
    pl.from_arrow(EDGES[:2]).write_delta(tmp_path, mode="overwrite")
    DeltaTable(tmp_path).create_checkpoint()
    (tmp_path / "_delta_log" / f"{0:020}.json").unlink()
    write_deltalake(
        tmp_path, EDGES[2:].append_column("note", [list("abc")]), mode="append", schema_mode="merge"
    )
    assert arcs_in(tmp_path) == ARCS
    DeltaTable(tmp_path).delete()
    with pytest.raises(InputError, match="empty"):
        read_graph(tmp_path)


@pytest.mark.parametrize("inline", [False, True])
def test_deletion_vectors_are_applied(tmp_path, inline):
    rows = pa.table({"source": range(300_000), "target": range(1, 300_001), "day": ["a %b"] * 300_000})
    table = tmp_path / "a table"
    write_deltalake(table, rows, partition_by=["day"], configuration=WITH_VECTORS)
    delete_by_vector(table, [0, 5, 60_000], inline=inline)
    left = pa.table(DeltaTable(table).scan())["source"].to_pylist()
    matrix = read_graph(table, directed=True).to_scipy().tocoo()
    assert len(left) == 299_997 and (matrix.row + 1).tolist() == sorted(left)


def test_a_deletion_vector_applies_to_its_own_file_under_column_mapping(tmp_path):
    configuration = WITH_VECTORS | {"delta.columnMapping.mode": "name"}
    write_deltalake(tmp_path, EDGES[:3], configuration=configuration)
    write_deltalake(tmp_path, EDGES[3:], mode="append")
    delete_by_vector(tmp_path, [1])
    DeltaTable(tmp_path).create_checkpoint()
    assert arcs_in(tmp_path) == {arc: weight for arc, weight in ARCS.items() if arc[1] != "q"}


def test_a_commit_during_a_read_does_not_disturb_it(tmp_path):
    write_deltalake(tmp_path, EDGES)

    def read(parts):
        write_deltalake(tmp_path, EDGES[:1], mode="overwrite")
        with parquet_parts.open_parquet_parts(parts, ReadOptions(), ReadLimits()) as table:
            return table.read()

    assert read_one_version(LocalOrigin(tmp_path), read) == EDGES


@pytest.mark.parametrize(
    "path", ["../other.parquet", "a/%2E%2E/../other.parquet", "{}/other.parquet", "file://{}/other.parquet"]
)
def test_a_file_outside_the_table_is_refused(tmp_path, path):
    write_deltalake(table := tmp_path / "table", EDGES)
    put(tmp_path, {"other.parquet": EDGES.to_pydict()})
    commit(table, {"add": first_added(table) | {"path": path.format(tmp_path)}})
    with pytest.raises(InputError, match="outside the table's folder"):
        read_graph(table)


def test_an_absolute_path_inside_the_table_is_read(tmp_path):
    write_deltalake(tmp_path, EDGES)
    put(tmp_path, {"more.parquet": EDGES.to_pydict()})
    commit(tmp_path, {"add": first_added(tmp_path) | {"path": (tmp_path / "more.parquet").as_uri()}})
    assert arcs_in(tmp_path) == {arc: 2 * weight for arc, weight in ARCS.items()}


def test_vectors_and_sidecars_outside_the_table_are_refused(tmp_path):
    write_deltalake(table := tmp_path / "table", EDGES, configuration=WITH_VECTORS)
    delete_by_vector(table, [0], prefix="..")
    with pytest.raises(InputError, match="outside the table's folder"):
        read_graph(table)
    sidecar = json.dumps({"sidecar": {"path": (tmp_path / "other.parquet").as_uri()}})
    put(table, {f"_delta_log/{1:020}.checkpoint.80a083e8-7026-4e79-81be-64bd76c43a11.json": sidecar})
    with pytest.raises(InputError, match=r"names 'file:.*outside the table's folder"):
        read_graph(table)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda table: next(table.glob("*/*.parquet")).unlink(), "which is missing"),
        (lambda table: commit(table, "nonsense"), "Delta log is corrupt"),
        (lambda table: put(table, {f"_delta_log/{5:020}.json": "{}"}), "Delta log is corrupt"),
        (
            lambda table: commit(
                table,
                {
                    "protocol": {
                        "minReaderVersion": 3,
                        "minWriterVersion": 7,
                        "readerFeatures": ["novel"],
                        "writerFeatures": ["novel"],
                    }
                },
            ),
            "novel",
        ),
    ],
)
def test_a_damaged_table_is_refused(tmp_path, damage, cause):
    write_deltalake(tmp_path, EDGES, partition_by=["target"])
    damage(tmp_path)
    with pytest.raises(InputError, match=cause):
        read_graph(tmp_path)


def test_a_folder_in_or_above_a_table_is_refused(tmp_path):
    write_deltalake(tmp_path / "table", EDGES, partition_by=["target"])
    with pytest.raises(InputError, match="partition of a Delta table"):
        read_graph(tmp_path / "table" / "target=p")
    with pytest.raises(InputError, match="holds the Delta table 'table'"):
        read_graph(tmp_path)
