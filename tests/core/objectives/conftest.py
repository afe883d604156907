import numpy as np
import pytest

from cutset.core import partition
from cutset.core.blocks import shard_sizes
from cutset.core.multilevel import threaded

SEARCHES = {
    "serial": ("leiden", {}),
    "threaded": ("leiden", {"threads": 2}),
    "sharded": ("leiden", {"shards": 2}),
    "annealing": ("annealing", {"restarts": 2}),
    "ensemble": ("ensemble", {"rounds": 24}),
}


@pytest.fixture(params=SEARCHES)
def search(request, monkeypatch):
    """Return a function that runs one of the optimisers, with its own steps even on a small graph."""
    method, options = SEARCHES[request.param]
    monkeypatch.setattr(threaded, "MIN_LEVEL_ENTRIES", 1 if request.param == "threaded" else np.inf)
    monkeypatch.setattr(shard_sizes, "SMALL_BYTES", 0)
    return lambda graph, **more: partition(graph, method, **{"threads": 1, **options, **more})
