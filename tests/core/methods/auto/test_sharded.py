"""`auto` in shards, in one process."""

import numpy as np
import pytest
from sklearn.metrics import adjusted_mutual_info_score as ami

from cutset.core import partition
from cutset.core.blocks import shard_sizes
from cutset.core.methods.auto.sharded_driver import sharded_auto
from cutset.core.methods.registry import find_method
from cutset.core.planted import PlantedModel
from cutset.core.results.numbering import by_first_vertex
from tests.core.methods.leiden.test_sharded import components_within, stages_of, task_io_of
from tests.generated_graphs import GRAPHS
from tests.support import karate

HARD = {
    "karate": karate,
    "two groups": lambda: PlantedModel(vertices=1000, groups=2, degree=10, z_out=2).sample(0).graph,
}


@pytest.fixture(autouse=True)
def several_levels(monkeypatch):
    monkeypatch.setattr(shard_sizes, "SMALL_BYTES", 0)


@pytest.mark.parametrize(
    "name", ["planted", "weighted", "directed", "bipartite", "star", "pairs", "triangles"]
)
def test_shards_find_what_memory_does(name):
    graph = GRAPHS[name]()
    sharded, whole = (partition(graph, shards=shards, threads=1) for shards in (3, 1))
    assert components_within(graph, sharded.labels)[0] == sharded.summary.communities
    assert ami(sharded.labels, whole.labels) > 0.9
    assert sharded.summary.details["significant"] == whole.summary.details["significant"]
    assert sharded.columns["confidence"].mean() == pytest.approx(whole.columns["confidence"].mean(), abs=0.02)


def test_labels_do_not_depend_on_threads():
    one, two = (partition(GRAPHS["weighted"](), shards=3, threads=threads) for threads in (1, 2))
    assert np.array_equal(one.labels, two.labels)


@pytest.mark.parametrize("name", ["planted", "grid", "expander", "star", *HARD])
@pytest.mark.parametrize("options", [{}, {"resolution": 2}, {"previous_resolution": 3}, "warm"])
def test_only_the_answer_is_left_in_the_scratch_space(name, options):
    graph = (GRAPHS | HARD)[name]()
    stages, start = stages_of(graph), None
    if options == "warm":
        start, options = task_io_of(stages).keep(by_first_vertex(partition(graph).labels)), {}
    outcome = sharded_auto(stages, find_method("auto").resolve({"shards": 3, **options}), 0, start)
    assert set(stages.scratch.files) == {outcome.labels.file, outcome.columns["confidence"].file}
