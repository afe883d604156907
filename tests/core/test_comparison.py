from itertools import permutations

import numpy as np
import pyarrow as pa
import pytest
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import adjusted_mutual_info_score, adjusted_rand_score, normalized_mutual_info_score
from sklearn.metrics.cluster import contingency_matrix

from cutset.core import InputError
from cutset.core.comparison import adjusted_rand, ami, compare, fraction_correct, nmi
from cutset.core.results.matching import heaviest_matching


@pytest.mark.parametrize("seed", range(30))
def test_scores_agree_with_scikit_learn_and_a_dense_assignment(seed):
    random = np.random.default_rng(seed)
    size = random.integers(50, 2000)
    first = random.integers(0, random.integers(1, 25), size)
    noise = random.integers(0, random.integers(1, 25), size)
    second = np.where(random.random(size) < random.random(), first // 2, noise)
    table = contingency_matrix(first, second)
    best = table[linear_sum_assignment(table, maximize=True)].sum()
    assert nmi(first, second) == pytest.approx(normalized_mutual_info_score(first, second), abs=1e-12)
    assert ami(first, second) == pytest.approx(adjusted_mutual_info_score(first, second), abs=1e-10)
    assert adjusted_rand(first, second) == pytest.approx(adjusted_rand_score(first, second), abs=1e-12)
    assert fraction_correct(first, second) == fraction_correct(second, first) == best / size


def test_matching_is_the_best_on_sparse_tables():
    random = np.random.default_rng(0)
    for _ in range(200):
        shape = random.integers(1, 12, 2)
        table = random.integers(1, random.choice([2, 4, 1000]), shape) * (random.random(shape) < 0.4)
        best = table[linear_sum_assignment(table, maximize=True)].sum()
        assert heaviest_matching(*table.nonzero(), table[table > 0]) == best


@pytest.mark.parametrize("labels", [[0], [0, 0, 0], [0, 1, 2], ["a", "a", "b"]])
def test_equal_partitions_score_one(labels):
    assert nmi(labels, labels) == adjusted_rand(labels, labels) == fraction_correct(labels, labels) == 1
    assert ami(labels, labels) == 1


@pytest.mark.parametrize("seed", range(12))
def test_ami_agrees_with_scikit_learn_on_very_unequal_communities(seed):
    random = np.random.default_rng(seed)
    size = [6, 40, 3000, 30_000][seed % 4]
    first, noise = np.minimum(random.zipf(random.uniform(1.3, 5), (2, size)), 150)
    second = np.where(random.random(size) < random.random(), first, noise)
    assert ami(first, second) == pytest.approx(adjusted_mutual_info_score(first, second), abs=1e-9)
    assert ami(first, second) == pytest.approx(ami(second, first), abs=1e-12)


def test_ami_is_zero_on_average_over_all_shuffles():
    first, second = [0, 0, 0, 1, 1, 2], [0, 0, 0, 0, 1, 1]
    assert np.mean([ami(first, other) for other in set(permutations(second))]) == pytest.approx(0, abs=1e-12)
    assert ami(first, [0] * 6) == ami(first, range(6)) == ami([0] * 6, range(6)) == 0


def test_ami_of_unrelated_partitions_is_zero_where_nmi_is_high():
    first = np.repeat(np.arange(100_000), np.minimum(np.random.default_rng(0).zipf(2, 100_000), 500))
    second = np.random.default_rng(1).permutation(first)
    assert nmi(first, second) > 0.5
    assert ami(first, second) == pytest.approx(0, abs=1e-3)


def test_many_communities_need_no_dense_table():
    vertex = np.arange(200_000)
    assert fraction_correct(vertex // 2, (vertex + 1) // 2) == 0.5
    assert adjusted_rand(vertex % 2, vertex // 100_000) == pytest.approx(0, abs=1e-4)


def test_vertices_are_matched_by_id_and_the_rest_are_counted():
    first = pa.table({"vertex": [4, 3, 2, 1, 9], "community": [0, 0, 1, 1, 2]})
    found = compare(first, {"1": "x", "2": "x", "3": "y", "4": "y", "04": "x", "5": "z"})
    assert (found.vertices, found.only_in_first, found.only_in_second) == (4, 1, 2)
    assert (found.nmi, found.ami, found.adjusted_rand, found.fraction_correct) == (1, 1, 1, 1)


def test_one_side_of_a_bipartite_result():
    sides = ["row", "row", "column", "column"]
    result = pa.table({"vertex": [0, 1, 0, 1], "community": [0, 1, 0, 0], "side": sides})
    reference = {0: "a", 1: "b"}
    assert compare(result, result).vertices == 4
    assert compare(result, reference, side="row").fraction_correct == 1
    assert compare(reference, result, side="column").fraction_correct == 0.5
    for pair in [(result, reference), (reference, result)]:
        with pytest.raises(InputError, match="side"):
            compare(*pair)


def test_partitions_that_cannot_be_compared_are_refused():
    with pytest.raises(InputError, match="no vertex in common"):
        compare({1: 0}, {2: 0})
    with pytest.raises(InputError, match="two communities"):
        compare(pa.table({"vertex": [1, 1], "community": [0, 1]}), {1: 0})
    with pytest.raises(InputError, match="one length"):
        nmi([0, 1], [0])


def test_ids_in_a_dictionary_column_are_told_apart_by_side():
    ids = pa.array(["a", "b", "c"]).dictionary_encode()
    sided = pa.table({"vertex": ids, "community": [0, 0, 1], "side": ["row", "row", "column"]})
    assert compare(sided, {"a": 5, "b": 5, "c": 6}).nmi == 1


def test_a_repeated_vertex_is_checked_even_if_the_other_partition_gives_it_no_label():
    first = pa.table({"vertex": [1, 2, 3], "community": [None, 0, 1]})
    assert compare(first, pa.table({"vertex": [1, 1, 2, 3], "community": [0, 0, 0, 1]})).only_in_second == 1
    with pytest.raises(InputError, match="puts 1 in two communities"):
        compare(first, pa.table({"vertex": [1, 1, 2, 3], "community": [0, 1, 0, 1]}))
