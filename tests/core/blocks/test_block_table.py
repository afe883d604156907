"""Work on stored results with blocks far smaller than the results, against independent answers."""

from collections import Counter

import numpy as np
import pyarrow as pa
import pytest
from fsspec.implementations.local import LocalFileSystem
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score

from cutset.core import Graph, InputError, partition
from cutset.core.blocks.block_table import in_blocks
from cutset.core.comparison import compare, compare_in_blocks
from cutset.core.results.alignment import align_in_blocks, align_to
from cutset.core.results.assignment import match_labels
from cutset.io import StoredAssignments, save_result
from cutset.io.store import parquet_file, stored_result
from tests.generated_graphs import planted_rows

ROWS = planted_rows()
KINDS = pytest.mark.parametrize(("text", "bipartite"), [(False, False), (True, False), (False, True)])


@pytest.fixture
def stored(tmp_path_factory, monkeypatch):
    monkeypatch.setattr(parquet_file, "VERTICES_PER_GROUP", 50)

    def store(result):
        place = LocalFileSystem(), str(tmp_path_factory.mktemp("result"))
        save_result(result, *place)
        return StoredAssignments(*place).in_blocks(170)

    return store


def keys_of(blocks):
    return blocks.map(
        lambda block: block.select([name for name in ("vertex", "side") if name in block.column_names])
    )


def two_nights(text, bipartite):
    """Return two results whose graphs share most vertices."""
    later = ROWS[(ROWS < 1400).all(axis=1)]
    first, second = (
        Graph.from_edges(rows, bipartite=bipartite)
        for rows in (ROWS[(ROWS > 60).all(axis=1)], later.astype(str) if text else later)
    )
    return partition(first) if bipartite else partition(first, resolution=8, align_to={100: 7}), partition(
        second
    )


def as_dict(result, side=None):
    rows = result.to_arrow().to_pylist()
    return {
        (row.get("side"), str(row["vertex"])): row["community"]
        for row in rows
        if side in (None, row.get("side", side))
    }


@KINDS
@pytest.mark.parametrize("side", [None, "column"])
def test_a_comparison_in_blocks_agrees_with_scikit_learn(stored, text, bipartite, side):
    results = two_nights(text, bipartite)
    found = compare_in_blocks(*map(stored, results), side)
    one, other = (as_dict(result, side) for result in results)
    shared = [(one[key], other[key]) for key in one if key in other]
    assert (found.vertices, found.only_in_first) == (len(shared), len(one) - len(shared))
    assert found.nmi == pytest.approx(normalized_mutual_info_score(*zip(*shared, strict=True)))
    assert found.adjusted_rand == pytest.approx(adjusted_rand_score(*zip(*shared, strict=True)))
    assert found.model_dump() == pytest.approx(compare(*results, side=side).model_dump())


@KINDS
def test_an_alignment_in_blocks_is_the_one_in_one_block(stored, text, bipartite):
    first, second = two_nights(text, bipartite)
    expected = align_to(second, first.to_arrow())
    for earlier in (stored(first), in_blocks(first.to_arrow())):
        run = align_in_blocks(second.summary, keys_of(stored(second)), second.labels, earlier)
        assert run.summary.alignment == expected.summary.alignment
        assert (run.columns(slice(None))["stable_id"] == expected.stable_ids).all()
        for name, blocks in run.tables().items():
            assert pa.concat_tables(blocks).equals(expected.tables[name])


@KINDS
def test_communities_return_in_blocks_as_in_one_block(stored, tmp_path, monkeypatch, text, bipartite):
    monkeypatch.setattr(stored_result, "VERTICES_PER_BLOCK", 170)
    first, second = two_nights(text, bipartite)
    few = partition(Graph.from_edges(ROWS[::4000], bipartite=bipartite), "leiden", align_to=first)
    save_result(few, LocalFileSystem(), str(tmp_path))
    earlier = stored_result.open_earlier_run(LocalFileSystem(), str(tmp_path), whole=False)
    run, expected = (
        align_in_blocks(second.summary, keys_of(stored(second)), second.labels, earlier),
        align_to(second, few),
    )
    assert run.summary.alignment == expected.summary.alignment and expected.summary.alignment.returned > 1
    assert (run.columns(slice(None))["stable_id"] == expected.stable_ids).all()
    assert pa.concat_tables(run.tables()["dormant"]).equals(expected.tables["dormant"])


@KINDS
def test_labels_are_matched_across_blocks(stored, text, bipartite):
    first, second = two_nights(text, bipartite)
    given, keys = as_dict(first), list(as_dict(second))
    found = match_labels(keys_of(stored(second)), stored(first))
    assert found.listed.tolist() == [key in given for key in keys]
    assert found.names.take(found.labels[found.listed]).to_pylist() == [
        given[key] for key in keys if key in given
    ]
    assert found.unknown == len(given.keys() - keys)
    sizes = Counter(found.labels.tolist())
    assert sorted(sizes) == list(range(len(sizes))) and {
        sizes[label] for label in found.labels[~found.listed]
    } == {1}


def test_ids_that_both_sides_have_are_found_in_different_blocks(stored):
    apart = partition(Graph.from_edges([(row, row + 1000) for row in range(500)], bipartite=True))
    sharing = partition(Graph.from_edges([(row, row + 499) for row in range(500)], bipartite=True))
    sideless = pa.table({"vertex": [3, 1003], "community": ["a", "b"]})
    assert np.flatnonzero(match_labels(keys_of(stored(apart)), sideless).listed).tolist() == [3, 503]
    with pytest.raises(InputError, match="needs a side column"):
        match_labels(keys_of(stored(sharing)), sideless)


def test_results_with_no_vertex_in_common_are_not_compared(stored):
    with pytest.raises(InputError, match="no vertex in common"):
        compare_in_blocks(*(stored(partition(Graph.from_edges([edge]))) for edge in ((0, 1), (2, 3))))


def test_a_comparison_is_refused_before_it_holds_all_the_pairs(stored):
    alone, told = stored(partition(Graph.from_edges(ROWS), resolution=1e6)), []

    def check_size(cells):
        told.append(cells)
        if cells > 200:
            raise MemoryError

    with pytest.raises(MemoryError):
        compare_in_blocks(alone, alone, None, check_size)
    assert told[-1] <= 400 < alone.count_rows()
