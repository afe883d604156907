"""The loop within one kernel, beside the same loop in Python."""

import numpy as np
import pytest

from cutset.core import Graph, partition
from cutset.core.errors import Stopped
from cutset.core.executor import Stop
from cutset.core.multilevel import compiled, threaded
from cutset.core.objectives.modularity import Modularity
from cutset.core.runtime.seeds import random_state

SETTINGS = [{}, {"effort": "fast"}, {"objective": "cpm", "resolution": 0.05}, {"resolution": 2, "levels": 2}]


def random_graph(random, **kind):
    rows = int(3 * 1000 ** random.random())
    order = max(rows // int(random.integers(1, 8)), 3)
    source = random.integers(order, size=rows)
    target = (source + random.geometric(0.2, rows) - 1) % order
    weights = random.lognormal(size=rows) if random.random() < 0.5 else np.ones(rows)
    if kind.get("signed"):
        weights[random.random(rows) < 0.2] *= -1
    return Graph.from_edges(list(zip(source.tolist(), target.tolist(), weights, strict=True)), **kind)


@pytest.mark.parametrize("kind", [{}, {"directed": True}, {"bipartite": True}, {"signed": True}], ids=str)
def test_the_kernel_gives_the_labels_of_the_loop_in_python(monkeypatch, kind):
    random = np.random.default_rng(0)
    for seed in range(40):
        graph, found = random_graph(random, **kind), []
        for in_kernel in (False, True):
            monkeypatch.setattr(threaded, "repays_compiling", lambda answer=in_kernel: answer)
            found.append(partition(graph, "leiden", seed=seed, **SETTINGS[seed % 4]).to_arrow())
        assert found[0] == found[1]


def test_only_many_networks_have_the_kernel_compiled(monkeypatch):
    monkeypatch.setattr(compiled, "is_compiled", lambda kernel: False)
    monkeypatch.setattr(compiled, "_solved", iter([1, 2, compiled.MANY_NETWORKS]))
    assert not compiled.repays_compiling()
    assert compiled.repays_compiling(compiled.MANY_NETWORKS) and compiled.repays_compiling()


def test_the_kernel_obeys_a_stop():
    network, stop = random_graph(np.random.default_rng(0)).network, Stop()
    optimiser = threaded.ThreadedOptimiser(Modularity(), random_state(0), stop)
    stop.set()
    with pytest.raises(Stopped):
        compiled.find_in_each(optimiser, network, np.array([0, network.order]), [(network.total,) * 2])
