"""Splitting a table by `group_by`. Each group must be the graph that its rows alone would give."""

import json
from tempfile import TemporaryFile

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from cutset.core.errors import InputError, LimitError, ParameterError
from cutset.io import ReadLimits, ReadOptions, read_graph, read_groups
from cutset.io.read.formats import parquet_and_arrow
from cutset.io.read.importing.graphs import import_snapshot
from cutset.io.read.importing.group_rows import GroupRows
from cutset.io.read.importing.groups import split_table
from cutset.io.read.rows import group_sink, grouping


def edges(graph):
    matrix, ids = graph.to_scipy().tocoo(), graph.ids.tolist()
    return {(ids[i], ids[j]): w for i, j, w in zip(matrix.row, matrix.col, matrix.data, strict=True)}


def frame(seed, text=False):
    random = np.random.default_rng(seed)
    ends = random.integers(30, size=(2, 900))
    return pd.DataFrame(
        {
            "shop": random.choice(["007", "7", "a/b", "é"], 900),
            "source": ends[0],
            "region": random.integers(3, size=900),
            "target": [f"d{end}" for end in ends[1]] if text else ends[1],
            "weight": random.integers(1, 9, 900) / 4,
        }
    )


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(parquet_and_arrow, "_BLOCK_ROWS", 64)
    monkeypatch.setattr(group_sink, "RUN_BYTES", 3000)
    monkeypatch.setattr(group_sink, "_PIECE_BYTES", 300)


@pytest.mark.parametrize("suffix", ["parquet", "csv", "jsonl", "xlsx"])
@pytest.mark.parametrize("options", [{}, {"directed": True}, {"bipartite": True, "max_degree": 6}])
def test_each_group_is_the_graph_of_its_own_rows(tmp_path, small_blocks, suffix, options):
    rows, path = frame(1, text="bipartite" in options), tmp_path / f"t.{suffix}"
    if suffix == "jsonl":
        rows.to_json(path, orient="records", lines=True)
    else:
        getattr(rows, {"xlsx": "to_excel"}.get(suffix, f"to_{suffix}"))(path, index=False)
    groups = read_groups(path, ["shop", "region"], where="weight > 0.25", **options)
    expected = dict(list(rows[rows.weight > 0.25].groupby(["shop", "region"])))
    assert set(groups) == set(expected) and len(groups) == 12
    for value, own in expected.items():
        alone = read_graph(own[["source", "target", "weight"]], **options)
        assert edges(groups[value]) == edges(alone) and groups[value].keys.equals(alone.keys, True)


@pytest.mark.parametrize("seed", range(3))
def test_groups_that_go_through_files_are_the_same(tmp_path, small_blocks, seed):
    rows = frame(seed, text=True)
    rows.loc[500, "weight"] = -1
    names = pa.table({"id": [str(number) for number in range(99)], "name": [f"n{n}" for n in range(99)]})
    options = ReadOptions(group_by=["shop"], bipartite=True)
    held = read_groups(rows, "shop", bipartite=True, vertices=names)
    with TemporaryFile() as spool:
        table = split_table(pa.table(rows), "t", options, ReadLimits(), (names, "names"), spool=spool)
        for key, own in table.groups():
            if key["shop"] == rows.shop[500]:
                assert str(own).startswith("row 501: the weight -1.0 is negative (1 such row)")
                continue
            with (tmp_path / "group").open("wb") as file:
                own.write(file, lambda: None)
            graph, report = import_snapshot(
                GroupRows.read(tmp_path / "group"), "t", options, ReadLimits(), None, None
            )
            assert edges(graph) == edges(held[key["shop"]])
            assert graph.vertices.equals(held[key["shop"]].vertices, True)
            assert report.rows == (rows.shop == key["shop"]).sum() and report.weight_column == "weight"
            assert graph.vertices["name"][0].as_py() == f"n{graph.ids[0]}"


def test_a_bad_row_fails_only_its_own_group(tmp_path):
    (path := tmp_path / "t.csv").write_text(
        "t,a,b,weight\nx,1,2,1\ny,1,,1\nz,1,2,-3\ny,,2,1\ny,3,4,1\nw,,,1\n"
    )
    groups = read_groups(path, "t")
    assert list(groups) == ["w", "x", "y", "z"] and groups["x"].size.edges == 1
    with pytest.raises(InputError, match=r"line 3: the row has no target \(2 such lines\); --skip-bad-rows"):
        groups["y"]
    with pytest.raises(InputError, match="line 4: the weight '-3' is negative"):
        groups["z"]
    skipping = read_groups(path, "t", skip_bad_rows=True)
    assert list(skipping) == ["x", "y"]
    assert skipping.build("y")[1] == ["2 bad rows skipped, the first at line 3: the row has no target"]


def test_rows_with_no_value_are_a_group_and_values_keep_their_type():
    def values(column):
        return list(read_groups({"g": column, "source": [1] * len(column), "target": [2] * len(column)}, "g"))

    assert values(["b", None, "", "10", "9"]) == ["9", "10", "b", None]
    assert values([10, None, 9]) == [9, 10, None]
    assert values(pa.array([7.0, float("nan")])) == [7, None]
    assert values(pa.array(["x", "y", "x"]).dictionary_encode()) == ["x", "y"]


def test_the_column_of_groups_is_never_taken_for_an_end_or_a_weight(tmp_path):
    (path := tmp_path / "t.csv").write_text("value,p,q\n1,a,b\n1,b,c\n2,a,c\n")
    assert edges(read_groups(path, "value")[2]) == {("a", "c"): 1, ("c", "a"): 1}


def test_every_group_has_the_tables_type_of_id(tmp_path, small_blocks):
    (path := tmp_path / "t.csv").write_text("g,source,target\nx,1,2\ny,1,b\n")
    assert read_groups(path, "g")["x"].ids.tolist() == ["1", "2"]
    wide = {"g": ["x", "y"], "source": pa.array([1, 2**63], pa.uint64()), "target": pa.array([2, 3])}
    assert {graph.vertices.schema.types[0] for graph in read_groups(wide, "g").values()} == {pa.uint64()}


def test_a_partition_key_can_be_the_group(tmp_path):
    for value in ("007", "7"):
        (folder := tmp_path / f"shop={value}").mkdir()
        pq.write_table(pa.table({"source": [1], "target": [len(value) + 1]}), folder / "0.parquet")
    found = {value: graph.ids.tolist() for value, graph in read_groups(tmp_path, "shop").items()}
    assert found == {"007": [1, 4], "7": [1, 2]}


def test_a_vertex_table_may_have_a_row_for_each_group(tmp_path):
    (path := tmp_path / "v.csv").write_text("g,id,name\nx,1,Ann\ny,1,Bo\ny,9,unused\n")
    groups = read_groups({"g": ["x", "y"], "source": [1, 1], "target": [2, 2]}, "g", vertices=path)
    assert [graph.vertices.to_pydict() for graph in groups.values()] == [
        {"vertex": [1, 2], "name": [name, None]} for name in ("Ann", "Bo")
    ]


def test_what_cannot_be_grouped_is_refused_with_the_cause(tmp_path, monkeypatch):
    rows = frame(0)
    (path := tmp_path / "g.json").write_text(
        json.dumps({"nodes": [{"id": 1}], "links": [{"source": 1, "target": 1}]})
    )
    with pytest.raises(ParameterError, match="applies to a table with a row for each edge"):
        read_groups(path, "shop")
    with pytest.raises(ParameterError, match="did you mean 'shop'"):
        read_groups(rows, "shops")
    with pytest.raises(ParameterError, match="twice"):
        read_groups(rows, ["shop", "Shop"])
    with pytest.raises(ParameterError, match="only one is wanted here"):
        read_graph(rows, group_by="shop")
    with pytest.raises(InputError, match="no row is left"):
        read_groups(rows, "shop", where="weight > 99")
    with pytest.raises(InputError, match="cannot name a group"):
        read_groups({"g": [[1]], "source": [1], "target": [2]}, "g")
    monkeypatch.setattr(grouping, "MAX_GROUPS", 3)
    with pytest.raises(LimitError, match="more than the limit of 3 groups"):
        read_groups(rows, "shop")


@pytest.mark.parametrize(
    ("other", "warns"), [("CAFÉ", True), ("cafe\u0301", True), ("cafe", False), (None, False)]
)
def test_values_that_look_alike_stay_apart_with_a_warning(caplog, other, warns):
    assert len(read_groups({"shop": ["café", other], "source": [1, 2], "target": [2, 3]}, "shop")) == 2
    assert ("look alike are separate groups" in caplog.text) == warns


def test_the_tables_count_of_bad_rows_is_told_from_a_groups_own(caplog):
    rows = {"shop": ["a", "a", "b"], "source": [1, None, None], "target": [2, 3, 4]}
    (own,) = read_groups(rows, "shop", skip_bad_rows=True).build("a")[1]
    assert own.startswith("1 bad row") and "in all groups together, 2 bad rows" in caplog.text
