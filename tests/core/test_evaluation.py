from dataclasses import replace

import numpy as np
import pytest

from cutset.core import ParameterError, partition
from cutset.core.comparison import fraction_correct
from cutset.core.evaluation import Contender, evaluate
from cutset.core.planted import PlantedModel


def test_a_point_is_the_mean_of_separate_runs_on_any_number_of_threads():
    contenders = [Contender("leiden"), Contender("hierarchical", {"k": 4})]
    models = [PlantedModel(z_out=2), PlantedModel(z_out=8)]
    alone, shared = (evaluate(contenders, models, graphs=4, seed=3, threads=threads) for threads in (1, 3))
    assert [replace(point, seconds=0) for point in alone] == [replace(point, seconds=0) for point in shared]
    samples = [models[1].sample(seed) for seed in range(3, 7)]
    correct = [
        fraction_correct(partition(graph, "hierarchical", k=4).labels, truth) for graph, truth in samples
    ]
    last = alone[-1]
    assert (last.method, last.z_out, last.communities) == ("hierarchical k=4", 8, 4)
    assert (last.fraction_correct, last.standard_error) == pytest.approx(
        (np.mean(correct), np.std(correct, ddof=1) / 2)
    )


def test_the_error_of_a_run_is_the_error_of_the_evaluation():
    with pytest.raises(ParameterError, match="k=200"):
        evaluate([Contender("leiden"), Contender("hierarchical", {"k": 200})], [PlantedModel()], threads=3)
