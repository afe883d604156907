"""Where a sharded run's data is. Tasks keep arrays there, and pass only references through the driver."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from cutset.core.blocks.shard_sizes import WAVES
from cutset.core.executor import Context, Executor, Stop
from cutset.core.graph.arrays import Flags, Floats, Indices, Offsets
from cutset.core.graph.edges import edge_blocks
from cutset.core.graph.graph import Graph, GraphSize

Answer = TypeVar("Answer")
Array = NDArray[Any]
EdgeBlock = tuple[Indices, Indices, Floats | None]


class Workspace(Protocol):
    """A graph's edges, and named scratch files that every task can reach."""

    def edges(self, start: int, stop: int) -> Iterable[EdgeBlock]:
        """Yield a range of the sorted edges, in blocks of any length."""

    def write(self, name: str, chunks: Iterable[Flags]) -> None:
        """Store a file that appears whole or not at all. It may be written twice, with the same bytes."""

    def read(self, name: str, start: int, stop: int) -> Flags:
        """Return a copy of some of a file's bytes."""

    def remove(self, names: Collection[str]) -> None: ...


class MemoryWorkspace:
    """The site of a run within one process."""

    def __init__(self, graph: Graph) -> None:
        blocks = [(np.empty(0, np.uint32), np.empty(0, np.uint32), np.empty(0))]
        blocks += edge_blocks(graph.adjacency, graph.loops, 2**22, directed=graph.directed)
        self._columns = list(map(np.concatenate, list(zip(*blocks, strict=True))[: 2 + graph.size.weighted]))
        self.files: dict[str, Flags] = {}

    def edges(self, start: int, stop: int) -> Iterator[EdgeBlock]:
        source, target, *weights = (column[start:stop] for column in self._columns)
        yield source, target, weights[0] if weights else None

    def write(self, name: str, chunks: Iterable[Flags]) -> None:
        self.files[name] = np.concatenate([np.empty(0, np.uint8), *chunks])

    def read(self, name: str, start: int, stop: int) -> Flags:
        return self.files[name][start:stop].copy()

    def remove(self, names: Collection[str]) -> None:
        for name in names:
            self.files.pop(name, None)


class ArrayRef(NamedTuple):
    """Some arrays that are stored together, and come back in one read."""

    file: str
    start: int
    stop: int


@dataclass(frozen=True)
class ArrayFile:
    """The records of one file."""

    file: str
    offsets: Offsets

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, number: int) -> ArrayRef:
        return ArrayRef(self.file, int(self.offsets[number]), int(self.offsets[number + 1]))


@dataclass(frozen=True)
class Inbox:
    """One record from each of several files: what one task receives in an exchange among all."""

    files: Sequence[str]
    spans: Offsets

    def __iter__(self) -> Iterator[ArrayRef]:
        return (ArrayRef(file, *span) for file, span in zip(self.files, self.spans.tolist(), strict=True))


def all_to_all(array_files: Sequence[ArrayFile]) -> list[Inbox]:
    """Return the first record of every shelf, then the second of every shelf, and so on."""
    files, offsets = (
        [array_file.file for array_file in array_files],
        np.stack([array_file.offsets for array_file in array_files]),
    )
    return [Inbox(files, offsets[:, number : number + 2]) for number in range(len(array_files[0]))]


@dataclass
class TaskIO:
    """What one task works with. It writes one file, which is named after its place in the job."""

    workspace: Workspace
    name: str
    stop: Stop
    bytes_moved: int = 0

    def edges(self, span: tuple[int, int]) -> Iterator[EdgeBlock]:
        for block in self.workspace.edges(*span):
            self.stop.check()
            self.bytes_moved += sum(column.nbytes for column in block if column is not None)
            yield block

    def save(self, records: Iterable[Sequence[Array]], suffix: str = "") -> ArrayFile:
        """Store records of arrays, each of one or two dimensions."""
        offsets = [0]

        def chunks() -> Iterator[Flags]:
            for arrays in records:
                self.stop.check()
                packed = list(_pack(arrays))
                offsets.append(offsets[-1] + sum(map(len, packed)))
                yield from packed

        self.workspace.write(self.name + suffix, chunks())
        self.bytes_moved += offsets[-1]
        return ArrayFile(self.name + suffix, np.array(offsets))

    def keep(self, *arrays: Array) -> ArrayRef:
        return self.save([arrays])[0]

    def load(self, record: ArrayRef) -> list[Array]:
        self.stop.check()
        self.bytes_moved += record.stop - record.start
        return _unpack(self.workspace.read(*record))


def _pack(arrays: Sequence[Array]) -> Iterator[Flags]:
    """Yield a count, a type and a shape for each array, and then the arrays, each padded to whole words."""
    shapes = [(ord(array.dtype.char), len(array), (*array.shape, 0)[1]) for array in arrays]
    yield np.append(len(arrays), shapes).astype(np.int64).view(np.uint8)
    for array in arrays:
        yield np.ascontiguousarray(array).reshape(-1).view(np.uint8)
        yield np.zeros(-array.nbytes % 8, np.uint8)


def _unpack(packed: Flags) -> list[Array]:
    words, arrays = packed.view(np.int64), []
    place = 1 + 3 * int(words[0])
    for code, rows, columns in words[1:place].reshape(-1, 3).tolist():
        array = words[place:].view(chr(code))[: rows * (columns or 1)]
        arrays.append(array.reshape(rows, columns) if columns else array)
        place += -(-array.nbytes // 8)
    return arrays


class StageRunner:
    """The driver's means of running tasks on a site, one step after another."""

    def __init__(self, executor: Executor, workspace: Workspace, size: GraphSize, shards: int) -> None:
        self.executor, self.workspace, self.size, self.shards = executor, workspace, size, shards
        self.bytes_moved = 0
        self.rounds = 0
        self._steps = count()

    def spans(self, each: int = WAVES) -> list[tuple[int, int]]:
        """Return the edge table cut into `each` equal ranges for every shard."""
        edges, parts = self.size.edges, each * self.shards
        return [(edges * part // parts, edges * (part + 1) // parts) for part in range(parts)]

    def map(self, task: Callable[..., Answer], calls: Iterable[tuple[Any, ...]]) -> list[Answer]:
        """Run `task` with a `TaskIO` and each tuple of arguments, and return the answers in order."""
        step, keys = next(self._steps), []
        for number, arguments in enumerate(calls):
            keys.append(key := f"{step}-{task.__name__.strip('_')}-{number}")
            self.executor.submit(key, _run_with_io, self.workspace, key, task, arguments)
        replies = dict(self.executor.as_completed())
        self.bytes_moved += sum(moved for _, moved in replies.values())
        return [replies[key][0] for key in keys]

    def one(self, task: Callable[..., Answer], *arguments: Any) -> Answer:
        return self.map(task, [arguments])[0]

    def discard(self, *kept: ArrayRef | ArrayFile | None) -> None:
        """Remove the files of records that no later task reads."""
        self.workspace.remove({item.file for item in kept if item is not None})


def _run_with_io(
    context: Context, workspace: Workspace, name: str, task: Callable[..., Answer], arguments: tuple[Any, ...]
) -> tuple[Answer, int]:
    task_io = TaskIO(workspace, name, context.stop)
    return task(task_io, *arguments), task_io.bytes_moved
