"""What a task does on a worker of the user's own Dask cluster. It leaves nothing behind there."""

import pickle
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from io import BytesIO
from threading import Event, Thread
from typing import Any

import pyarrow as pa
from distributed import get_worker

from cutset.core.errors import CutsetError
from cutset.core.executor import Context, Stop
from cutset.core.graph.graph import Graph

POLL_SECONDS = 0.05


@dataclass(frozen=True, eq=False)
class Shipment:
    """A large graph or table that goes to the cluster once, however many tasks need it."""

    content: Graph | pa.Table

    def __sizeof__(self) -> int:
        graph = self.content
        if not isinstance(graph, Graph):
            return int(graph.nbytes)
        return int(graph.vertices.nbytes + sum(array.nbytes for array in (*graph.adjacency, graph.loops)))

    def __reduce__(self) -> tuple[Any, ...]:
        # Running tasks add to a graph's caches while it is sent on to another worker. A copy has none.
        return Shipment, (replace(self.content) if isinstance(self.content, Graph) else self.content,)


def execute(packed: bytes, *shipments: Shipment) -> bytes:
    """Run a pickled task, and pickle its answer or its error. Dask neither searches nor converts bytes."""

    class Unpacker(pickle.Unpickler):
        def persistent_load(self, place: int) -> Any:
            return shipments[place].content

    graph, task, args, kwargs = Unpacker(BytesIO(packed)).load()
    with _stop_on_cancel() as stop:
        try:
            reply = task(Context(graph, stop), *args, **kwargs), None
        except CutsetError as error:
            return pickle.dumps((None, error))
    return pickle.dumps(reply, pickle.HIGHEST_PROTOCOL)


@contextmanager
def _stop_on_cancel() -> Iterator[Stop]:
    """Give a stop that is set once nobody waits for this task, as after Ctrl-C or the end of the client.

    Dask lets such a task run on, and only marks it as cancelled.
    """
    worker, stop, ended = get_worker(), Stop(), Event()
    state = worker.state.tasks[worker.get_current_task()]

    def watch() -> None:
        while not ended.wait(POLL_SECONDS):
            if state.state == "cancelled":
                stop.set()

    Thread(target=watch, name="cutset-cancel", daemon=True).start()
    try:
        yield stop
    finally:
        ended.set()
