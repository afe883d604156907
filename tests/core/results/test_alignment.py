"""Stable ids and the report of changes."""

from dataclasses import replace

import networkx as nx
import numpy as np
import pyarrow as pa
import pytest

from cutset.core import Graph, InputError, partition
from cutset.core.dendrogram.tree import recut
from cutset.core.results.alignment import NO_EARLIER_RUN, align_to
from cutset.core.results.matching import greedy_matching
from cutset.io import read_assignment, write_assignments
from tests.support import BARBELL


def found(*groups):
    """Return a result whose communities are these groups."""
    edges = [(u, v) for group in groups for u in group for v in group if u < v]
    return partition(Graph.from_edges(edges, vertices=[vertex for group in groups for vertex in group]))


def stable(result):
    return dict(zip(result.ids.tolist(), result.stable_ids.tolist(), strict=True))


def test_each_kind_of_change_is_reported():
    groups = {10: "abcdef", 11: "ghij", 12: "klm", 13: "nop", 14: "qrst", 15: "uvwx"}
    earlier = {vertex: label for label, group in groups.items() for vertex in group}
    result = align_to(found("abcd", "ef", "ghijklm", "qrs", "tuvwx", "YZ"), earlier)
    expected = {10: "abcd", 11: "ghijklm", 14: "qrs", 15: "tuvwx", 16: "YZ", 17: "ef"}
    assert stable(result) == {vertex: label for label, group in expected.items() for vertex in group}
    assert result.tables["changes"].to_pylist() == [
        {"kind": "born", "before": [], "after": [16], "size": 2},
        {"kind": "ended", "before": [13], "after": [], "size": 3},
        {"kind": "split", "before": [10], "after": [10, 17], "size": 6},
        {"kind": "merged", "before": [11, 12], "after": [11], "size": 7},
    ]
    assert result.tables["moved"].to_pydict() == {
        "vertex": list("efklmt"),
        "before": [10, 10, 12, 12, 12, 14],
        "after": [17, 17, 11, 11, 11, 15],
    }
    counts = {"kept": 15, "moved": 6, "added": 2, "removed": 3, "continued": 4, "returned": 0}
    assert result.summary.alignment.model_dump() == counts | dict.fromkeys(
        ["born", "ended", "split", "merged"], 1
    )


@pytest.mark.parametrize("carrier", [None, "csv", "parquet"])
def test_an_id_survives_renumbering_and_is_never_used_again(tmp_path, carrier):
    def carried(result):
        if carrier is None:
            return result
        write_assignments(result.to_arrow(), path := tmp_path / f"run.{carrier}")
        return read_assignment(path)

    odd = ["=1+1", " #a", "007"]
    first = align_to(found("abcd", odd, "xy"), pa.table(NO_EARLIER_RUN))
    assert first.stable_ids.tolist() == first.labels.tolist() and first.summary.alignment.born == 3
    second = align_to(found("ab", odd), carried(first))
    third = align_to(found("ab", odd, "pqrst"), carried(second))
    assert stable(third) == dict.fromkeys("ab", 0) | dict.fromkeys(odd, 1) | dict.fromkeys("pqrst", 3)


def test_a_slight_overlap_passes_on_no_id():
    result = align_to(found(range(9, 19)), dict.fromkeys(range(10), 5))
    assert set(result.stable_ids) == {6}
    assert result.tables["changes"]["kind"].to_pylist() == ["born", "ended"]


@pytest.mark.parametrize("labels", [("b", "a"), ("7", "07"), (-2, -1), (2**63 - 1, 2**62), (0.75, 0.5)])
def test_labels_that_cannot_be_ids_are_numbered(labels):
    earlier = np.repeat(labels, 3)
    assert partition(Graph.from_edges(BARBELL), align_to=earlier).stable_ids.tolist() == [1, 1, 1, 0, 0, 0]


def test_a_bad_stable_id_is_refused():
    with pytest.raises(InputError, match="stable_id must be a whole number"):
        align_to(found("ab"), pa.table({"vertex": ["a"], "community": [0], "stable_id": ["x"]}))


def test_another_cut_of_a_dendrogram_has_no_stale_ids():
    result = recut(partition(Graph.from_edges(BARBELL), "hierarchical", align_to={0: 5}), 3)
    assert (result.stable_ids, result.summary.alignment, "moved" in result.tables) == (None, None, False)


def test_sides_are_followed_apart():
    earlier = partition(Graph.from_edges([(1, 2), (1, 3), (2, 1)], bipartite=True))
    result = partition(Graph.from_edges([(1, 2), (2, 3), (2, 1)], bipartite=True), align_to=earlier)
    assert result.tables["moved"].to_pylist() == [{"vertex": 3, "side": "column", "before": 0, "after": 1}]


@pytest.mark.parametrize("seed", range(20))
def test_every_id_that_comes_or_goes_is_accounted_for(seed):
    random = np.random.default_rng(seed)
    labels = np.unique(random.integers(random.integers(1, 25), size=40), return_inverse=True)[1]
    earlier = {v: int(labels[v % 40] if random.random() < 0.6 else random.integers(30)) for v in range(5, 50)}
    result = align_to(replace(partition(Graph.from_networkx(nx.path_graph(40))), labels=labels), earlier)
    now, before = stable(result), set(earlier.values())
    assert len(set(now.values())) == len(set(zip(labels, result.stable_ids, strict=True))) == labels.max() + 1
    assert result.tables["moved"]["vertex"].to_pylist() == [v for v in range(5, 40) if now[v] != earlier[v]]
    events = result.tables["changes"].to_pylist()
    came = {label for event in events if event["kind"] in ("born", "split") for label in event["after"]}
    went = {label for event in events if event["kind"] in ("ended", "merged") for label in event["before"]}
    assert set(now.values()) - before == came - before and min(came - before, default=99) > max(before)
    assert before - set(now.values()) == went - set(now.values())
    again = align_to(result, result)
    assert (stable(again), len(again.tables["changes"]), again.summary.alignment.kept) == (now, 0, 40)


@pytest.mark.parametrize("seed", range(10))
def test_the_greedy_matching_takes_cells_from_the_heaviest_down(seed):
    random = np.random.default_rng(seed)
    rows, columns = np.divmod(random.choice(400, 40, replace=False), 20)
    weights, expected = random.permutation(40) + 1, []
    for cell in np.argsort(-weights):
        if rows[cell] not in rows[expected] and columns[cell] not in columns[expected]:
            expected.append(cell)
    assert np.flatnonzero(greedy_matching(rows, columns, weights)).tolist() == sorted(expected)
