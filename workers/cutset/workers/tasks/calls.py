"""How a call reaches a worker and its answer comes back: both travel as pickled bytes.

Dask then neither searches them for its keys and collections, nor logs them with the storage's credentials.
"""

import asyncio
import pickle
from collections.abc import Callable
from math import inf
from typing import Any, TypeVar

from cutset.core.executor import Context
from cutset.core.runtime.compile_hooks import compile_time
from cutset.workers.errors import NeedsFreshWorker, explain
from cutset.workers.leftovers import give_back_everything, give_back_leftovers
from cutset.workers.memory import private_bytes
from cutset.workers.storage.store import Store
from cutset.workers.tasks.attempt_monitors import QUERY, monitored, monitored_task, wait_for_queries
from cutset.workers.tasks.graph_cache import free_memory, release_graph

Answer = TypeVar("Answer")

_has_worked = False
"""Until it has, this process holds no more than a fresh one would."""


def pack_call(call: Callable[[], Any], store: Store) -> bytes:
    return pickle.dumps((call, store), pickle.HIGHEST_PROTOCOL)


def execute(packed: bytes, may_hold_bytes: float = inf) -> bytes:
    """Run a packed call on a worker, and pack its answer or its error.

    A worker that cannot get its memory down to `may_hold_bytes` first answers `NeedsFreshWorker`.
    """
    global _has_worked
    if _has_worked and not _shrink_to(may_hold_bytes + len(packed)):
        return pickle.dumps((None, NeedsFreshWorker("its worker holds too much memory")))
    _has_worked = True
    call, store = pickle.loads(packed)
    try:
        return pickle.dumps((call(), None), pickle.HIGHEST_PROTOCOL)
    except Exception as error:
        return pickle.dumps((None, explain(error, store)))
    finally:
        give_back_leftovers()


def _shrink_to(most_bytes: float) -> bool:
    if most_bytes == inf or private_bytes() <= most_bytes:
        return True
    release_graph()
    if give_back_everything() <= most_bytes:
        return True
    # What a query holds is not left over, and a query would be lost with this worker.
    return wait_for_queries() and give_back_everything() <= most_bytes


async def execute_on_spare_thread(packed: bytes) -> bytes:
    """Run a short call beside the worker's task, so that it need not wait for a job to end."""
    with monitored(QUERY):
        return await asyncio.to_thread(execute, packed)


def unpack_reply(reply: bytes) -> Any:
    answer, error = pickle.loads(reply)
    if error is not None:
        raise error
    return answer


def with_compile_seconds(call: Callable[[], Answer]) -> tuple[Answer, float]:
    """Return a call's answer, and how long it spent compiling, which is no part of its job's time."""
    before = compile_time.seconds()
    return call(), compile_time.seconds() - before


def with_memory_freed(call: Callable[[], Answer]) -> Answer:
    free_memory()
    return call()


def run_without_graph(
    attempt: str, task: Callable[..., Answer], args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Answer:
    """Run a task of a stage. It reads what it needs from the storage, so its context has no graph."""
    free_memory()
    with monitored_task(attempt) as monitor:
        return task(Context.without_graph(monitor.stop), *args, **kwargs)
