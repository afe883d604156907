"""`cutset.scanpy.leiden`. The values that it writes are those that scanpy 1.11 writes for the same calls."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from anndata import AnnData
from scipy.sparse import csr_array, csr_matrix

import cutset
from cutset.core import InputError
from cutset.core.metrics import modularity

CLIQUES, SIZE = 12, 6
TRUTH = np.arange(CLIQUES * SIZE) // SIZE


def cells_of(matrix, key="connectivities"):
    # The names do not sort as the rows do.
    obs = pd.DataFrame(index=[f"cell{-row}" for row in range(matrix.shape[0])])
    return AnnData(obs=obs, obsp={key: csr_matrix(matrix, dtype=np.float32)})


@pytest.fixture
def cells():
    return cells_of(nx.to_scipy_sparse_array(nx.ring_of_cliques(CLIQUES, SIZE)))


def clusters(cells, *arguments, **options):
    return cutset.scanpy.leiden(cells, *arguments, copy=True, **options).obs["leiden"].astype(int).to_numpy()


def test_obs_and_uns_are_as_scanpy_writes_them(cells):
    assert cutset.scanpy.leiden(cells, flavor="igraph", n_iterations=2, directed=False) is None
    assert cells.obs["leiden"].tolist() == list(map(str, TRUTH))
    assert cells.obs["leiden"].cat.categories.tolist() == list(map(str, range(CLIQUES)))
    assert cells.uns["leiden"] == {"params": {"resolution": 1, "random_state": 0, "n_iterations": 2}}
    copied = cutset.scanpy.leiden(cells, 0.001, key_added="coarse", copy=True, random_state=None)
    assert set(copied.obs["coarse"]) == {"0"} and "coarse" not in cells.obs and "coarse" not in cells.uns


def test_restrict_to_divides_some_categories_and_keeps_the_others(cells):
    cells.obs["type"] = pd.Categorical(np.repeat(["2", "10", "B", None], 3 * SIZE))
    cutset.scanpy.leiden(cells, restrict_to=("type", ["B", "2"]))
    found = cells.obs["leiden_R"]
    expected = ["B-2,0", "B-2,1", "B-2,2", "10", "10", "10", "B-2,3", "B-2,4", "B-2,5"]
    assert found[: 9 * SIZE].tolist() == np.repeat(expected, SIZE).tolist() and found[9 * SIZE :].isna().all()
    assert found.cat.categories.tolist() == ["10", *(f"B-2,{number}" for number in range(6))]
    assert "leiden_R" in cells.uns


def test_the_graph_may_be_anywhere(cells):
    matrix = cells.obsp["connectivities"]
    other = cells_of(matrix, "pca_connectivities")
    other.uns["pca"] = {"connectivities_key": "pca_connectivities"}
    for options in (
        {"obsp": "pca_connectivities"},
        {"neighbors_key": "pca"},
        {"adjacency": matrix.toarray()},
    ):
        assert clusters(other, **options).tolist() == TRUTH.tolist()
    with pytest.raises(InputError, match=r"run scanpy\.pp\.neighbors"):
        clusters(other)


def test_it_chooses_the_resolution_only_on_request():
    # At resolution 1, modularity joins these cliques in pairs.
    cells = cells_of(nx.to_scipy_sparse_array(nx.ring_of_cliques(60, SIZE)))
    assert (clusters(cells, None) == clusters(cells, 1)).all()
    cutset.scanpy.leiden(cells, "auto")
    chosen = cells.uns["leiden"]["params"]["resolution"]
    assert (
        cells.obs["leiden"].nunique() == clusters(cells, chosen).max() + 1 == 60 > clusters(cells).max() + 1
    )


@pytest.mark.parametrize("in_kernel", [False, True])
def test_unlimited_iterations_gain_where_clusters_overlap(monkeypatch, in_kernel):
    monkeypatch.setattr("cutset.core.multilevel.threaded.repays_compiling", lambda: in_kernel)
    graph = cutset.as_graph(nx.gnm_random_graph(3000, 9000, seed=1))
    cells = cells_of(graph.to_scipy())
    few, six, unlimited = (modularity(graph, clusters(cells, n_iterations=count)) for count in (1, 6, -1))
    assert few < six < unlimited


def partitions(items):
    if not items:
        yield []
        return
    for rest in partitions(items[1:]):
        yield [[items[0]], *rest]
        yield from ([*rest[:at], [items[0], *rest[at]], *rest[at + 1 :]] for at in range(len(rest)))


@pytest.mark.parametrize("symmetric", [True, False])
@pytest.mark.parametrize("directed", [True, False])
@pytest.mark.parametrize("objective", ["modularity", "CPM"])
@pytest.mark.parametrize("use_weights", [True, False])
def test_it_maximises_what_scanpy_does(symmetric, directed, objective, use_weights):
    """scanpy makes an arc or an edge of every entry, so a symmetric matrix has each pair twice."""
    reached = 0
    for seed in range(6):
        draw = np.random.default_rng(seed)
        matrix = draw.random((6, 6)) * (draw.random((6, 6)) < 0.3 + 0.2 * (not symmetric))
        matrix = np.maximum(matrix, matrix.T) if symmetric else matrix
        weights = matrix if use_weights else 1.0 * (matrix > 0)
        out, into = weights.sum(axis=1), weights.sum(axis=0)
        if objective == "CPM":
            expected = np.full((6, 6), 0.4 if directed else 0.2)
        else:
            strengths = (out, into) if directed else [(out + into) / 2] * 2
            expected = np.outer(*strengths) / weights.sum()

        def quality(groups, gains=weights - expected):
            return sum(gains[np.ix_(group, group)].sum() for group in groups)

        options = {"directed": directed, "objective_function": objective, "use_weights": use_weights}
        cells, resolution = cells_of(matrix), 0.4 if objective == "CPM" else 1
        runs = [clusters(cells, resolution, random_state=state, **options) for state in range(4)]
        found = max(quality([np.flatnonzero(run == label) for label in set(run)]) for run in runs)
        reached += found == pytest.approx(max(map(quality, partitions(list(range(6))))), abs=1e-6)
    assert reached >= 5


def test_further_keywords(cells):
    assert clusters(cells, k=4).max() == 3
    assert np.bincount(clusters(cells, max_comm_size=3)).max() == 3
    assert clusters(cells, initial_membership=list(TRUTH // 3), max_comm_size=0).tolist() == TRUTH.tolist()
    assert clusters(cells, 0.5, partition_type=type("CPMVertexPartition", (), {})).tolist() == TRUTH.tolist()
    ring = cells_of(nx.to_scipy_sparse_array(nx.cycle_graph(200)))
    first, again, other = (clusters(ring, random_state=np.random.RandomState(seed)) for seed in (1, 1, 2))
    assert first.tolist() == again.tolist() != other.tolist()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"flavor": "igrph"}, "did you mean 'igraph'"),
        ({"resolution": "high"}, "a number or 'auto'"),
        ({"resolution": -1}, "resolution=-1"),
        ({"n_iterations": 0}, "n_iterations must be"),
        ({"adjacency": csr_array((3, 3))}, "there are 72 cells"),
        ({"restrict_to": ("kind", ["a"])}, "unknown column of obs 'kind'"),
        ({"restrict_to": ("type", [1])}, "categories as text"),
        ({"restrict_to": ("type", ["c"])}, "unknown category of type 'c'"),
        ({"restrict_to": ("type", ["b"])}, "chooses no cell"),
        ({"partition_type": type("SurpriseVertexPartition", (), {})}, "not SurpriseVertexPartition"),
        ({"node_weights": [1]}, "unknown leiden parameter 'node_weights'"),
    ],
)
def test_a_bad_call_changes_nothing(cells, options, message):
    cells.obs["type"] = pd.Categorical(["a"] * cells.n_obs, ["a", "b"])
    with pytest.raises(InputError, match=message):
        cutset.scanpy.leiden(cells, **options)
    assert list(cells.obs) == ["type"] and not cells.uns
