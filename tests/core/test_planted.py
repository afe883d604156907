import numpy as np
import pytest

from cutset.core import InputError
from cutset.core.planted import PlantedModel, directed_blocks, planted_partition


def degrees(planted):
    """A vertex's mean count of neighbours inside its group and outside."""
    arcs = planted.graph.to_scipy().tocoo()
    leaving = np.count_nonzero(planted.labels[arcs.row] != planted.labels[arcs.col])
    return np.array([arcs.nnz - leaving, leaving]) / planted.graph.order


def test_the_benchmark_has_four_groups_of_32_and_the_stated_degrees():
    samples = [planted_partition(6, seed=seed) for seed in range(100)]
    assert np.mean([degrees(sample) for sample in samples], axis=0) == pytest.approx([10, 6], abs=0.1)
    for graph, labels in samples:
        assert np.bincount(labels).tolist() == [32] * 4
        assert not graph.size.weighted
        assert not graph.loops.any()
        assert (np.diff(labels) < 0).any()


@pytest.mark.parametrize("groups", [2, 4, 7])
def test_directed_blocks_have_the_chosen_share_between_them(groups):
    planted = directed_blocks(0.3, groups=groups)
    assert planted.graph.directed
    assert degrees(planted) == pytest.approx([14, 6], abs=0.25)


@pytest.mark.parametrize("directed", [False, True])
def test_probabilities_of_one_and_zero(directed):
    def sample(degree, z_out):
        return PlantedModel(vertices=12, groups=3, degree=degree, z_out=z_out, directed=directed).sample()

    assert degrees(sample(11, 8)).tolist() == [3, 8]
    assert degrees(sample(3, 0)).tolist() == [3, 0]
    assert sample(1e-30, 0).graph.size.edges == 0


def test_a_large_sparse_graph_never_lists_its_pairs():
    planted = planted_partition(1, vertices=200_000, groups=20_000, degree=3)
    assert degrees(planted) == pytest.approx([2, 1], abs=0.02)


def test_the_seed_decides_the_graph():
    one, again, other = (planted_partition(5, seed=seed).graph.to_scipy() for seed in (1, 1, 2))
    assert not (one != again).nnz
    assert (one != other).nnz


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"z_out": 17}, "z_out"),
        ({"z_out": float("nan")}, "z_out"),
        ({"degree": -1}, "degree"),
        ({"groups": 0}, "groups"),
        ({"groups": 1}, "outside its group"),
        ({"groups": 64}, "inside its group"),
        ({"vertices": 10**12}, "at most"),
    ],
)
def test_impossible_models_are_refused(options, cause):
    with pytest.raises(InputError, match=cause):
        PlantedModel(**options)


def test_a_graph_that_cannot_fit_in_memory_is_refused(monkeypatch):
    monkeypatch.setattr("cutset.core.runtime.machine._machine_bytes", lambda period: 10**8)
    with pytest.raises(InputError, match="GB to draw"):
        planted_partition(4, vertices=10**6)
