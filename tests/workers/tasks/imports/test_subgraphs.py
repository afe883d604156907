"""Copying a community asks for the memory that it turns out to need."""

from dataclasses import replace

import pytest

from cutset.core import Graph, partition
from cutset.io import ReadLimits, ReadOptions, save_graph, save_result
from cutset.workers.attempts import ImportAttempt, ResultCommunity
from cutset.workers.storage.references import StoredGraph, StoredResult
from cutset.workers.storage.store import Store
from cutset.workers.tasks.attempt_monitors import Monitor
from cutset.workers.tasks.imports import importing
from tests.support import BARBELL


def test_a_copy_that_outgrows_its_reservation_asks_for_more(tmp_path, monkeypatch):
    monkeypatch.setattr(importing, "_UNRESERVED_BYTES", 0)
    store, graph = Store(str(tmp_path)), Graph.from_edges(BARBELL)
    result = StoredResult(StoredGraph(store, "graph", graph.size), "result")
    save_graph(graph, *result.graph.locate())
    save_result(partition(graph), *result.locate())
    origin = ResultCommunity("job_1", 0, result)
    attempt = ImportAttempt("graph_1", 1, store, origin, ReadOptions(), ReadLimits(), 0, reserved_bytes=100)
    with pytest.raises(importing.NeedsMemory) as asked:
        importing.import_one(attempt, Monitor(attempt.name))
    attempt = replace(attempt, reserved_bytes=asked.value.memory_bytes)
    assert importing.import_one(attempt, Monitor(attempt.name)).size.edges == 3
