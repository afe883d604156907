"""What every suite shares: inputs, timing and tables."""

import multiprocessing
import os
import re
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from time import perf_counter
from typing import Any, TypeVar

import numpy as np
from scipy.sparse import triu

from benchmarks.generators import GENERATORS
from cutset.core import Graph

Answer = TypeVar("Answer")


@dataclass(frozen=True)
class Bench:
    folder: Path
    cache: Path
    quick: bool

    @property
    def seeds(self) -> range:
        return range(1 if self.quick else 5)

    def path(self, name: str) -> Path:
        """Return the file of a public graph, named without its extensions."""
        return next(path for path in sorted(self.folder.glob(f"{name}.*")) if "labels" not in path.name)

    def edges(self, name: str) -> np.ndarray:
        """Return the rows of a generated graph such as `lfr-10M`: its generator and its millions of edges."""
        kind, millions = name.removesuffix("M").split("-")
        path = self.cache / f"{name}.npy"
        if not path.exists():
            np.save(path, GENERATORS[kind](int(float(millions) * 1e6)))
        return np.load(path)

    def graph(self, name: str, **options: Any) -> Graph:
        """Load a public or a generated graph."""
        if re.fullmatch(r"\w+-[\d.]+M", name):
            return Graph.from_edges(self.edges(name), **options)
        from cutset.io import read_graph

        path = self.path(name)
        # SNAP's files declare their direction, but the peers and the published figures leave it out.
        return read_graph(path, **({"directed": False} if path.name.endswith(".txt.gz") else {}) | options)


def to_igraph(graph: Graph) -> Any:
    """Return an undirected graph for igraph, with a `weight` attribute if it is weighted."""
    import igraph

    upper = triu(graph.to_scipy(), format="coo")
    peer = igraph.Graph(n=graph.order, edges=np.column_stack([upper.row, upper.col]))
    if graph.size.weighted:
        peer.es["weight"] = upper.data
    return peer


def timed(function: Callable[..., Answer], *args: Any, **kwargs: Any) -> tuple[float, Answer]:
    """Return the wall-clock seconds that a call takes, and its answer."""
    started = perf_counter()
    answer = function(*args, **kwargs)
    return perf_counter() - started, answer


def within(seconds: float, function: Callable[[], Answer]) -> Answer | str:
    """Call `function` in a forked process. Return its answer, or a few words on why there is none."""
    receiver, sender = multiprocessing.Pipe(duplex=False)

    def child() -> None:
        try:
            sender.send(function())
        except Exception as error:
            note(f"failed: {error}")
            sender.send("fails")

    process = multiprocessing.get_context("fork").Process(target=child)
    process.start()
    sender.close()
    try:
        return receiver.recv() if receiver.poll(seconds) else f"over {seconds:g} s"
    except EOFError:
        return "crashes"
    finally:
        process.kill()
        process.join()


def resident_bytes(process: int, field: str = "VmRSS") -> int:
    """Return a process's resident memory, or with "VmHWM" its peak since `reset_peak` (Linux)."""
    return 1024 * int(re.findall(rf"{field}:\s+(\d+)", Path(f"/proc/{process}/status").read_text())[0])


def reset_peak(process: int) -> None:
    Path(f"/proc/{process}/clear_refs").write_text("5")


def added_peak_bytes(function: Callable[[], object]) -> int:
    """Return how far a call raises this process's resident memory at its peak (Linux)."""
    import ctypes

    # Memory that was freed but kept would hide part of the call's own.
    ctypes.CDLL("libc.so.6").malloc_trim(0)
    reset_peak(os.getpid())
    before = resident_bytes(os.getpid())
    function()
    return resident_bytes(os.getpid(), "VmHWM") - before


def duration(seconds: float) -> str:
    return f"{seconds * 1000:.3g} ms" if seconds < 0.9995 else f"{seconds:.3g} s"


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "".join(f"| {' | '.join(map(str, line))} |\n" for line in lines)


def note(*parts: object) -> None:
    """Show progress, apart from the tables."""
    print(*parts, file=sys.stderr, flush=True)
