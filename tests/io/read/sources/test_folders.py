"""Folders of parts, as DuckDB, Polars, Arrow and Spark write them."""

import gzip
from datetime import date
from uuid import UUID

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from cutset.core import Graph
from cutset.core.errors import InputError
from cutset.io import ReadOptions, import_graph, read_graph
from cutset.io.read.importing.joining import join_parts
from cutset.io.read.sources.folders import is_partitioned
from cutset.io.read.sources.origins import LocalOrigin
from tests.io.read.sources.lake_tables import put
from tests.io.read.writers import edges_of

EDGES = pa.table(
    {
        "source": ["007", "7", "a b", "%20é/", 'x=,"y"', "7"],
        "target": ["p", "q", "7", "two\nlines", "t", "p"],
        "weight": [1.5, 2, 3, 4, 5, 6],
        "day": [date(2026, 1, day) for day in (1, 1, 2, 2, 3, 3)],
        "year": [2025, 2025, 2026, None, 2026, 2026],
    }
)
ARCS = {(row["source"], row["target"]): row["weight"] for row in EDGES.to_pylist()}
ONE = {"source": [1], "target": [2]}


def with_duckdb(options):
    def write(folder, keys):
        with duckdb.connect() as connection:
            connection.register("edges", EDGES)
            connection.sql(f"COPY edges TO '{folder}' ({options}, PARTITION_BY ({', '.join(keys)}))")

    return write


WRITERS = {
    "duckdb": with_duckdb("FORMAT parquet"),
    "duckdb-csv": with_duckdb("FORMAT csv"),
    "duckdb-tsv-gzip": with_duckdb("FORMAT csv, DELIMITER '\t', COMPRESSION gzip"),
    "polars": lambda folder, keys: pl.from_arrow(EDGES).write_parquet(folder, partition_by=keys),
    "arrow": lambda folder, keys: pq.write_to_dataset(EDGES, folder, keys),
}


def arcs_in(folder, **options):
    """Read a table as the command does, and as it is uploaded."""
    assert is_partitioned(folder)
    arcs, checked = edges_of(read_graph(folder, directed=True, **options)), ReadOptions(**options)
    joined, decided = join_parts(LocalOrigin(folder), checked, folder.with_name(f"{folder.name}-joined"))
    assert edges_of(read_graph(joined, **decided.model_dump() | {"directed": True})) == arcs
    return arcs


@pytest.mark.parametrize("keys", [["source"], ["year", "day"], ["weight"]], ids="-".join)
@pytest.mark.parametrize("writer", WRITERS)
def test_a_partitioned_table_gives_the_rows_that_were_written(tmp_path, writer, keys):
    WRITERS[writer](tmp_path / "table", keys)
    assert arcs_in(tmp_path / "table") == ARCS


def test_keys_are_integers_only_if_all_are_written_plainly(tmp_path):
    put(tmp_path, {f"source={key}/0.parquet": {"target": [1]} for key in ("7", "-3")})
    assert arcs_in(tmp_path) == {(7, 1): 1, (-3, 1): 1}
    put(tmp_path, {"source=007/0.parquet": {"target": [1]}})
    assert arcs_in(tmp_path) == {("7", "1"): 1, ("-3", "1"): 1, ("007", "1"): 1}
    put(tmp_path, {"source=__HIVE_DEFAULT_PARTITION__/0.parquet": {"target": [1]}})
    with pytest.raises(InputError, match="no source"):
        read_graph(tmp_path)


def test_parts_may_encode_their_columns_differently(tmp_path):
    kinds = [
        pa.string(),
        pa.large_string(),
        pa.string_view(),
        pa.dictionary(pa.int8(), pa.string()),
        pa.binary(),
    ]
    for number, kind in enumerate(kinds):
        source = pa.array([f"é{number}"]).cast(kind)
        weight = pa.array([number + 1], pa.int16() if number % 2 else pa.float32())
        put(
            tmp_path,
            {f"part-{number}.parquet": {"weight": weight, "source": source, "target": [number or "x"]}},
        )
    put(tmp_path, {"part-9.parquet": {"source": pa.nulls(0), "target": pa.nulls(0)}})
    assert arcs_in(tmp_path) == {(f"é{number}", str(number or "x")): number + 1 for number in range(5)}


def test_uuids_are_ids_in_their_usual_spelling(tmp_path):
    one, other = str(UUID(int=2**127 + 0xAB)), str(UUID(int=1))
    (folder := tmp_path / "parts").mkdir()
    path = folder / "part-0.parquet"
    duckdb.sql(f"COPY (SELECT '{one}'::UUID AS source, '{other}'::UUID AS target) TO '{path}'")
    assert arcs_in(folder) == edges_of(read_graph(path, directed=True)) == {(one, other): 1}
    assert Graph.from_arrow(pq.read_table(path)).ids.tolist() == [other, one]
    duckdb.sql(f"COPY (SELECT '{one}'::UUID AS source, NULL::UUID AS target) TO '{path}'")
    with pytest.raises(InputError, match="no target"):
        read_graph(path)


def test_markers_and_readmes_are_not_parts(tmp_path):
    clutter = [
        "_SUCCESS",
        "day=1_$folder$",
        "_day=2_$folder$",
        "day=1/.part-0.parquet.crc",
        "README.md",
        "_logs/x",
    ]
    put(tmp_path, {"day=1/part-0.parquet": ONE, "_day=2/000000_0": ONE} | dict.fromkeys(clutter, ""))
    assert arcs_in(tmp_path) == {(1, 2): 2}


def test_linked_folders_are_read_once(tmp_path):
    put(tmp_path, {"table/day=1/0.parquet": ONE, "elsewhere/0.parquet": {"source": [3], "target": [4]}})
    table = tmp_path / "table"
    (table / "day=2").symlink_to("../elsewhere")
    assert arcs_in(table) == {(1, 2): 1, (3, 4): 1}
    (table / "latest").symlink_to("day=1")
    assert arcs_in(table) == {(1, 2): 1, (3, 4): 1}
    for target, cause in {
        "day=1": "count twice",
        "..": "folder that holds it",
        "absent": "to nothing",
    }.items():
        (table / "day=3").symlink_to(target)
        with pytest.raises(InputError, match=cause):
            read_graph(table)
        (table / "day=3").unlink()


@pytest.mark.parametrize(
    ("sign", "named", "cause"),
    [
        ("metadata/00001-ab.metadata.json", ".", "Iceberg"),
        ("metadata/v2.gz.metadata.json", "data", "Iceberg"),
        ("metadata/v2.metadata.json", "data/day=1", "Iceberg"),
        (".hoodie/hoodie.properties", ".", "Hudi"),
        ("data/day=1/.hoodie_partition_metadata", "data/day=1", "Hudi"),
        ("snapshot/snapshot-1", ".", "Paimon"),
        ("data/_temporary/0/part-1.parquet", "data", "'_temporary' but no _SUCCESS"),
        ("data/day=1/_temporary/0/part-1.parquet", "data", "'day=1/_temporary' but no _SUCCESS"),
    ],
)
def test_a_folder_whose_files_are_not_its_table_is_refused_by_name(tmp_path, sign, named, cause):
    put(tmp_path, {"data/day=1/00000-0-ab.parquet": ONE, sign: "{}"})
    assert is_partitioned(tmp_path / named)
    with pytest.raises(InputError, match=cause):
        read_graph(tmp_path / named)


def test_a_finished_spark_job_may_leave_its_temporary_folder(tmp_path):
    put(tmp_path, {"part-00000.parquet": ONE, "_SUCCESS": "", "_temporary/0/part-00001.parquet": ONE})
    assert arcs_in(tmp_path) == {(1, 2): 1}


@pytest.mark.parametrize(
    ("parts", "arcs"),
    [
        (["", "src,dst\n", "src,dst\r\n1,2", "\ufeffsrc,dst\n2,3\n"], {(1, 2): 1, (2, 3): 1}),
        (["1,2\n2,3\n", "1,2\n3,1\n"], {(1, 2): 2, (2, 3): 1, (3, 1): 1}),
        (["who,whom\na,b\nb,c\n", "who,whom\nc,a\n"], {("a", "b"): 1, ("b", "c"): 1, ("c", "a"): 1}),
        (['{"src": 1, "dst": 2}\n', '{"src": 2, "dst": 3}\n'], {(1, 2): 1, (2, 3): 1}),
    ],
    ids=["header", "no header", "unknown header", "json"],
)
@pytest.mark.parametrize("packed", [False, True])
def test_spark_parts_in_text(tmp_path, parts, arcs, packed):
    suffix = (".json" if "{" in parts[0] else ".csv") + ".gz" * packed
    contents = (gzip.compress(text.encode()) if packed else text for text in parts)
    put(tmp_path, {f"part-{number:05}-ab-c000{suffix}": content for number, content in enumerate(contents)})
    assert arcs_in(tmp_path) == arcs


def test_options_apply_to_each_part_in_text(tmp_path):
    parts = {f"part-0000{n}.csv": f"made on day {n}\nsrc;dst\nж;{n}\n".encode("cp1251") for n in (1, 2)}
    assert arcs_in(put(tmp_path, parts), skip_lines=1, encoding="cp1251") == {("ж", "1"): 1, ("ж", "2"): 1}


def test_keys_are_no_columns_of_parts_without_a_header(tmp_path):
    graph, report = import_graph(put(tmp_path, {"day=5/part-00000.csv": "1,2\n2,3\n"}))
    assert not graph.size.weighted and "keys are ignored: 'day'" in report.notes[0]


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        (
            {
                "part-00000.csv": "src,dst,weight\n1,2,1\n2,3,1\n",
                "part-00001.csv": "src,dst,weight\n1,3,-1\n",
            },
            "part-00001.csv: line 2: ",
        ),
        (
            {"part-00000.csv": "src,dst\n1,2\n2,3\n", "part-00001.csv": "dst,src\n1,3\n"},
            "part-00001.csv: .* header",
        ),
        ({"src=1/part-00000.csv": "2,5\n3,6\n"}, "key 'src' may be a column of the edges"),
        ({"account_id=1/part-00000.csv": "2,5\n3,6\n"}, "key 'account_id' may be a column of the edges"),
        ({"karate.csv": "1,2\n", "dolphins.csv": "1,2\n"}, "'dolphins.csv' is not one"),
        ({"part-0.parquet": ONE, "part-1.parquet": "PAR1"}, "'part-1.parquet' is not one, or is cut short"),
        ({"part-00000.csv": "", "_SUCCESS": ""}, "empty"),
    ],
)
def test_bad_parts_are_named(tmp_path, files, cause):
    with pytest.raises(InputError, match=cause):
        read_graph(put(tmp_path, files))
