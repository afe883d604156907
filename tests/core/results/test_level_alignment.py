"""Stable ids below the top level."""

import random
from dataclasses import replace

import networkx as nx
import numpy as np
import pyarrow as pa
import pytest

from cutset.core import Graph, InputError, partition
from cutset.core.communities import at_level, community_figures
from cutset.core.results.alignment import NO_EARLIER_RUN, align_to
from cutset.core.results.result import attribute_columns
from cutset.io import read_assignment, write_assignments

FIRST = pa.table(NO_EARLIER_RUN)


def nested(*levels):
    """Return a result with these levels, each written as a digit for each vertex."""
    labels, *lower = (np.array(list(map(int, level))) for level in levels)
    result = partition(Graph.from_networkx(nx.path_graph(len(labels))), "leiden")
    return replace(result, labels=labels, columns={f"level_{n}": own for n, own in enumerate(lower, 2)})


def ids(result):
    names = [name for name in result.columns if name.endswith("stable_id") and name != "next_stable_id"]
    return ["".join(map(str, result.columns[name])) for name in names]


@pytest.fixture(params=["memory", "csv", "parquet"])
def carried(request, tmp_path):
    def through_a_file(result):
        write_assignments(result.to_arrow(), path := tmp_path / f"run.{request.param}")
        return read_assignment(path)

    return (lambda result: result) if request.param == "memory" else through_a_file


def test_ids_carry_on_while_levels_come_and_go(carried):
    first = align_to(nested("00000011", "00011122"), FIRST)
    assert ids(first) == ["00000011", "22233311"]
    deeper = align_to(nested("00000011", "11100022", "22300011"), carried(first))
    assert ids(deeper) == ["00000011", "22233311", "22433311"]
    assert deeper.tables["level_3_changes"].to_pylist() == [
        {"kind": "split", "before": [2], "after": [2, 4], "size": 3}
    ]
    assert deeper.tables["level_3_moved"].to_pylist() == [{"vertex": 2, "before": 2, "after": 4}]
    assert [report.moved for report in deeper.summary.level_alignments] == [0, 1]
    flat = align_to(nested("00000011"), carried(deeper))
    again = align_to(nested("00000011", "00001122"), carried(flat))
    # Only a result remembers the level that it lacks.
    lower = "22223311" if carried(flat) is flat else "00005511"
    assert ids(flat) == ["00000011"] and ids(again) == ["00000011", lower]


def test_the_numbers_of_a_level_without_stable_ids_serve(carried):
    earlier = nested("000000011", "001112233")
    top_only = replace(earlier, columns={**earlier.columns, "stable_id": 1 - earlier.labels})
    result = align_to(nested("000001122", "001223344"), carried(top_only))
    assert ids(result) == ["111114400", "005112233"]


@pytest.mark.parametrize("seed", range(5))
def test_along_a_chain_ids_are_distinct_and_new_ones_unused(seed):
    chance, earlier, used = random.Random(seed), FIRST, set()
    network = nx.powerlaw_cluster_graph(200, 2, 0.5, seed)
    for _ in range(6):
        nx.double_edge_swap(network, 10, seed=chance)
        graph, before = Graph.from_networkx(network), [set()]
        result = partition(graph, "leiden", split_above=chance.choice([3, 10, 200]), align_to=earlier)
        if earlier is not FIRST:
            before = [set(earlier.columns[name]) for name in earlier.columns if name.endswith("stable_id")][
                :-1
            ]
        seen = set()
        for level in range(1, len(result.summary.level_alignments) + 2):
            own = community_figures(graph, result, level=level)["stable_id"].to_pylist()
            dormant = set() if earlier is FIRST else set(earlier.tables["dormant"]["stable_id"].to_pylist())
            assert len(set(own)) == len(own)
            assert set(own) & used <= before[min(level, len(before)) - 1] | dormant
            assert set(at_level(graph, result, level).stable_ids) == set(own)
            seen |= set(own)
        earlier, used = result, used | seen
        assert max(used) < result.columns["next_stable_id"][0]
    plain = result.unaligned()
    assert list(plain.tables) == ["hierarchy"] and not any("stable" in name for name in plain.columns)


def test_a_bad_stable_id_of_a_lower_level_is_refused():
    earlier = pa.table({"vertex": [0], "community": [0], "stable_id": [0], "level_2_stable_id": ["x"]})
    with pytest.raises(InputError, match="stable_id must be a whole number"):
        align_to(nested("00", "01"), earlier)


@pytest.mark.parametrize(
    "names",
    [
        "Level 2,Stable Id,Level 2 Stable ID,Next Stable Id",
        "Level2,StableId,level.2.stable.id,next  stable id",
    ],
)
def test_a_file_whose_headers_were_retyped_keeps_its_stable_ids(tmp_path, names):
    path = tmp_path / "levels.csv"
    header = f"Vertex,Community,{names}\n"
    path.write_text(header + "0,0,0,5,7,9\n1,0,1,5,6,9\n2,1,2,4,4,9\n")
    assert ids(align_to(nested("001", "012"), read_assignment(path))) == ["554", "764"]


@pytest.mark.parametrize("name", ["StableId", "stable.id", "Level2", "Level 2 Stable ID"])
def test_an_attribute_with_such_a_name_is_not_read_back_as_stable_ids_or_a_level(tmp_path, name):
    (column,) = attribute_columns(["vertex", name], [])
    (path := tmp_path / "result.csv").write_text(f"vertex,community,{column}\n0,0,5\n1,1,6\n")
    assert read_assignment(path).column_names == ["vertex", "community"]
