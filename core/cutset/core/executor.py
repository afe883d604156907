"""How a method hands out its work, and the executor that does it on threads.

A method has a *driver*, which plans and never touches the graph, and *tasks*, which do. On a cluster
the driver runs in the dispatcher and the tasks on workers, so a task is a module-level function whose
arguments and answer can be pickled. Its answer depends on nothing else, and it may run twice.
"""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from queue import SimpleQueue
from typing import Any, Concatenate, ParamSpec, Protocol, Self, TypeVar, cast

import numpy as np

from cutset.core.errors import Stopped
from cutset.core.graph.graph import Graph

Arguments = ParamSpec("Arguments")
Answer = TypeVar("Answer")

Progress = Callable[[str, float | None], None]
"""Takes the name of the current phase, and the share of it that is done if that is known."""


def no_progress(phase: str, done: float | None) -> None:
    """Ignore progress."""


class Stop:
    """A request to stop, which Python code sees through `check` and kernels through `flag`."""

    def __init__(self) -> None:
        self.flag = np.zeros(1, np.uint8)
        self._children: list[Stop] = []

    def set(self) -> None:
        self.flag[0] = 1
        for child in tuple(self._children):
            child.set()

    @contextmanager
    def child(self) -> Iterator["Stop"]:
        """Yield a stop that is set whenever this one is, and that can also be set by itself."""
        self._children.append(child := Stop())
        try:
            if self.flag[0]:
                child.set()
            yield child
        finally:
            self._children.remove(child)

    def check(self) -> None:
        """Raise if a stop was requested. Call it after every kernel that takes the flag."""
        if self.flag[0]:
            raise Stopped("the job was stopped")


@dataclass(frozen=True)
class Context:
    """What a task is given where it runs."""

    graph: Graph
    stop: Stop = field(default_factory=Stop)
    progress: Progress = no_progress
    threads: int = 1
    """How many threads a task may use if it is its job's only one. No answer may depend on it."""

    @classmethod
    def without_graph(cls, stop: Stop | None = None) -> Self:
        """Return the context of a task that reads its graph a block at a time, and never `graph`."""
        return cls(cast(Graph, None), stop or Stop())


class Executor(Protocol):
    """Runs one job's tasks."""

    @property
    def tasks(self) -> int:
        """How many tasks have been submitted."""

    def submit(
        self,
        key: str,
        task: Callable[Concatenate[Context, Arguments], Any],
        /,
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> None:
        """Queue a task. `key` names its place in the job: one key, one answer, on every run."""

    def as_completed(self) -> Iterator[tuple[str, Any]]:
        """Yield each key and answer until no task is left, including those submitted meanwhile.

        Raises a task's error, or `Stopped`. The order differs from run to run.
        """

    def progress(self, phase: str, done: float | None) -> None:
        """Report how far the job is."""


def run_task(
    executor: Executor,
    key: str,
    task: Callable[Concatenate[Context, Arguments], Answer],
    /,
    *args: Arguments.args,
    **kwargs: Arguments.kwargs,
) -> Answer:
    """Run one task, while no other is pending, and return its answer."""
    executor.submit(key, task, *args, **kwargs)
    answer: Answer = dict(executor.as_completed())[key]
    return answer


class InlineExecutor:
    """Runs tasks one by one on the caller's thread, where nothing else needs it and jobs may be tiny."""

    def __init__(self, context: Context) -> None:
        self.tasks = 0
        self._context = context
        self._waiting: deque[tuple[str, Callable[[], Any]]] = deque()

    def submit(self, key: str, task: Callable[..., Any], /, *args: Any, **kwargs: Any) -> None:
        self.tasks += 1
        self._waiting.append((key, partial(task, self._context, *args, **kwargs)))

    def as_completed(self) -> Iterator[tuple[str, Any]]:
        while self._waiting:
            key, call = self._waiting.popleft()
            answer = call()
            self._context.stop.check()
            yield key, answer

    def progress(self, phase: str, done: float | None) -> None:
        self._context.progress(phase, done)


class ThreadExecutor:
    """Runs tasks on a pool of threads.

    Even one thread is a pool, so that the caller stays free to take Ctrl-C while a kernel runs.
    Leaving the `with` block on an error stops the tasks that are still running.
    """

    def __init__(self, context: Context, threads: int) -> None:
        self.tasks = 0
        self._cleanup = ExitStack()
        # The tasks get a stop of their own, since the caller may pass its stop to another job.
        self._context = replace(context, stop=self._cleanup.enter_context(context.stop.child()))
        self._pool = ThreadPoolExecutor(threads, thread_name_prefix="cutset")
        self._finished: SimpleQueue[tuple[str, Future[Any]]] = SimpleQueue()
        self._pending = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        with self._cleanup:
            if kind is not None:
                self._context.stop.set()
            self._pool.shutdown(cancel_futures=True)

    def submit(self, key: str, task: Callable[..., Any], /, *args: Any, **kwargs: Any) -> None:
        self._context.stop.check()
        self.tasks += 1
        self._pending += 1
        future = self._pool.submit(task, self._context, *args, **kwargs)
        future.add_done_callback(lambda done: self._finished.put((key, done)))

    def as_completed(self) -> Iterator[tuple[str, Any]]:
        while self._pending:
            key, future = self._finished.get()
            self._pending -= 1
            self._context.stop.check()
            yield key, future.result()

    def progress(self, phase: str, done: float | None) -> None:
        self._context.progress(phase, done)
