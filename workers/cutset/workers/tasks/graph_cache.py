"""Loading stored graphs on a worker. The workers of a host share one memory-mapped copy of a large one."""

import pickle
import shutil
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
from filelock import FileLock

from cutset.core.arrays import Csr
from cutset.core.graph.graph import Graph
from cutset.io import load_graph
from cutset.workers.leftovers import give_back_leftovers
from cutset.workers.storage.references import StoredGraph
from cutset.workers.storage.store import flush_files, writing
from cutset.workers.tasks.local_folder import worker_folder
from cutset.workers.version import VERSION

MAPPED_FROM = 100_000
"""Vertices plus edges. A smaller graph loads from Parquet in a few milliseconds."""
KEPT_UP_TO = 20_000_000
"""Vertices plus edges. A larger graph is held only as the mapped copy, which the system can reclaim."""
CACHE_BYTES = 20 * 2**30
_ARRAYS = (*Csr._fields, "loops")

# The tasks of a job or of a sweep then share `Graph.network` too. Only one is kept, because only
# running tasks have memory reserved.
_latest: dict[str, Graph] = {}


def open_graph(stored: StoredGraph) -> Graph:
    """Return a stored graph. Call it on a worker."""
    if (graph := _latest.get(stored.location)) is None:
        release_graph()
        small = stored.size.vertices + stored.size.edges < MAPPED_FROM
        graph = load_graph(*stored.locate()) if small else _shared(stored)
        _latest[stored.location] = graph
        if not small:
            give_back_leftovers()
    return graph


def keep_graph(location: str, graph: Graph) -> None:
    """Hold on to a graph that was just stored, whose first job is likely to follow."""
    release_graph()
    if graph.size.vertices + graph.size.edges <= KEPT_UP_TO:
        _latest[location] = graph


def release_graph() -> None:
    _latest.clear()


def free_memory() -> None:
    """Give back what earlier tasks left in this process."""
    release_graph()
    pa.default_memory_pool().release_unused()
    give_back_leftovers()


def forget_graphs(locations: list[str]) -> None:
    """Remove this host's copies of graphs that were deleted."""
    for location in locations:
        _latest.pop(location, None)
        shutil.rmtree(_folder(location), ignore_errors=True)


def _folder(location: str) -> Path:
    return worker_folder().parent / "graphs" / f"{Path(location).name}-{VERSION}"


def _shared(stored: StoredGraph) -> Graph:
    folder = _folder(stored.location)
    graph = None
    # The cache only saves time and memory: a job goes on without it, on a full disk for one.
    with suppress(OSError):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(folder / "lock"):
            if not (folder / "graph.pickle").exists():
                graph = load_graph(*stored.locate())
                _make_room(folder, graph.vertices.nbytes + sum(array.nbytes for array in graph.adjacency))
                _write(graph, folder)
            folder.touch()
            return _map(folder)
    shutil.rmtree(folder, ignore_errors=True)
    return graph or load_graph(*stored.locate())


def _write(graph: Graph, folder: Path) -> None:
    for name, array in {**graph.adjacency._asdict(), "loops": graph.loops}.items():
        np.save(folder / f"{name}.npy", array)
    with pa.ipc.new_file(str(folder / "vertices.arrow"), graph.vertices.schema) as writer:
        writer.write_table(graph.vertices)
    rest = replace(graph, vertices=None, adjacency=None, loops=None)  # type: ignore[arg-type]
    flush_files(folder.iterdir())
    with writing(str(folder / "graph.pickle"), {}) as file:
        pickle.dump(rest, file)


def _map(folder: Path) -> Graph:
    # Copy-on-write, since kernels would be compiled a second time for read-only arrays.
    *rows, loops = (np.asarray(np.load(folder / f"{name}.npy", mmap_mode="c")) for name in _ARRAYS)
    vertices = pa.ipc.open_file(pa.memory_map(str(folder / "vertices.arrow"))).read_all()
    rest: Graph = pickle.loads((folder / "graph.pickle").read_bytes())
    return replace(rest, vertices=vertices, adjacency=Csr(*rows), loops=loops)


def _make_room(folder: Path, needed: int) -> None:
    """Drop the least recently used graphs. A worker that has one mapped keeps its pages."""
    others = sorted((other.stat().st_mtime, other) for other in folder.parent.iterdir() if other != folder)
    sizes = [sum(file.stat().st_size for file in other.iterdir()) for _, other in others]
    limit = min(CACHE_BYTES, (shutil.disk_usage(folder).free + sum(sizes)) // 2)
    excess = sum(sizes) + needed - limit
    for (_, other), size in zip(others, sizes, strict=True):
        if excess > 0:
            shutil.rmtree(other, ignore_errors=True)
            excess -= size
