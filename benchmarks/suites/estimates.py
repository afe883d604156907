"""The estimates that admit a job, against its measured time and memory, where they are hardest to make."""

import ctypes
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time
from typing import Any

import numpy as np
import psutil

from benchmarks.harness import (
    Bench,
    added_peak_bytes,
    duration,
    note,
    reset_peak,
    resident_bytes,
    table,
    within,
)
from benchmarks.suites.batch import serving
from cutset.client import Client
from cutset.core import Graph, partition
from cutset.core.methods.estimates import estimate, size_with_shape
from cutset.core.methods.registry import find_method

CASES: list[tuple[str, str, dict[str, Any]]] = [
    *(("wheel", "hierarchical", {"linkage": linkage}) for linkage in ("average", "single", "complete")),
    ("hub of stars", "hierarchical", {"linkage": "complete"}),
    ("star", "hierarchical", {}),
    ("email-Enron", "hierarchical", {}),
    *((graph, "spectral-modularity", {"resolution": 1000}) for graph in ("wheel", "email-Enron")),
    ("email-Enron", "spectral-modularity", {}),
    *((graph, "spectral-modularity", {"k": 2000}) for graph in ("star", "wheel", "email-Enron")),
    ("star", "kernighan-lin", {"k": 500}),
    *(("star", method, {"k": 2000}) for method in ("fiedler", "leiden", "auto")),
    ("wheel", "fiedler", {}),
    *(("com-dblp", method, {}) for method in ("leiden", "auto")),
    *(("random", method, {}) for method in ("leiden", "auto", "kernighan-lin")),
]
SHARDED = [("karate", "leiden", 256), ("email", "leiden", 32), ("email", "auto", 4), ("com-dblp", "auto", 2)]
_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3
_HEADER = ["Graph", "Job", "Time", "Estimate", "Ratio", "Memory", "Estimate"]


def run(bench: Bench) -> str:
    leaves = 2500 if bench.quick else 20_000
    spokes = np.column_stack([np.zeros(leaves, int), np.arange(1, leaves + 1)])
    rim = np.column_stack([spokes[:, 1], np.roll(spokes[:, 1], 1)])
    stars = np.column_stack([spokes[:, 1], (spokes[:, 1] - 1) // 24 * 24 + 1])
    edges = {
        "star": spokes,
        "wheel": np.concatenate([spokes, rim]),
        "hub of stars": np.concatenate([spokes, stars[stars[:, 0] != stars[:, 1]]]),
        "random": np.random.default_rng(0).integers(0, 10 * leaves, (75 * leaves, 2)),
    }
    graphs = {name: Graph.from_edges(rows) for name, rows in edges.items()}
    # The solvers load their libraries only for a graph of some size.
    small = [bench.graph("email"), Graph.from_edges(np.concatenate([spokes[:2000], rim[:1999]]))]
    rows = within(3600, partial(_in_memory, bench, graphs, small))
    assert not isinstance(rows, str), rows
    return f"""## Estimates

Each job's processor time on one thread, and how far it raised the peak of memory with its graph
already loaded, beside the estimates of both. The star and the wheel have {leaves:,} spokes, and so has
the hub of stars, whose spokes end in stars of 24 vertices. The random graph has
{graphs["random"].size.edges:,} edges and a mean degree of 15. Each job ran once.

An estimate of memory is a bound for any graph of that size and with such hubs, so one graph may take far
less. The hub of stars comes near it for complete linkage, the wheel for the eigen-solvers, and the random
graph for the multilevel methods.

{table(_HEADER, rows)}
In shards, on an embedded service with one worker. The time is that of all its processes, and the
memory is the worker's.

{table(_HEADER, _sharded(bench))}"""


def _in_memory(bench: Bench, graphs: dict[str, Graph], small: list[Graph]) -> list[list[str]]:
    """Measure the cases. It changes how the process allocates, so call it in one of its own."""
    # Left to itself, each thread's heap keeps up to 64 MB that was freed, which would hide a job's own.
    for option in (_TRIM_THRESHOLD, _MMAP_THRESHOLD):
        ctypes.CDLL(None).mallopt(option, 2**22)
    rows = []
    for name, method, params in CASES:
        graph = graphs.get(name) or graphs.setdefault(name, bench.graph(name))
        # Small jobs first load the kernels.
        for each in small:
            partition(each, method, threads=1, **{key: 3 if key == "k" else params[key] for key in params})
        chosen = find_method(method)
        need, started = estimate(chosen, size_with_shape(graph), chosen.resolve(params)), process_time()
        memory = added_peak_bytes(partial(partition, graph, method, threads=1, **params))
        figures = process_time() - started, need.seconds, memory, need.memory_bytes - need.graph_bytes
        rows.append(_row(name, method, params, *figures))
    return rows


def _sharded(bench: Bench) -> list[list[str]]:
    rows = []
    with (
        TemporaryDirectory(dir=bench.cache) as data,
        serving(Path(data), CUTSET_WORKERS="1") as url,
        Client(url) as client,
    ):
        client.wait(client.submit(client.add_graph(bench.path("karate")), params={"shards": 2}).id)
        processes = psutil.Process().children(recursive=True)
        (worker,) = (process.pid for process in processes if "spawn_main" in " ".join(process.cmdline()))

        def seconds() -> float:
            return sum(sum(process.cpu_times()[:2]) for process in processes)

        for name, method, shards in SHARDED[1:3] if bench.quick else SHARDED:
            graph = client.add_graph(bench.path(name), directed=False)
            client.wait(client.submit(graph, method="leiden", params={"effort": "fast"}).id)
            reset_peak(worker)
            started, before = seconds(), resident_bytes(worker)
            job = client.wait(client.submit(graph, method=method, params={"shards": shards}).id)
            assert job.state == "succeeded", job
            memory = resident_bytes(worker, "VmHWM") - before
            figures = seconds() - started, job.estimated_seconds, memory, job.estimated_memory_bytes
            rows.append(_row(name, method, {"shards": shards}, *figures))
    return rows


def _row(graph: str, method: str, params: dict[str, Any], *figures: float) -> list[str]:
    seconds, estimated_seconds, *memory = figures
    job = " ".join([method, *(f"{name}={value}" for name, value in params.items())])
    row = [
        graph,
        f"`{job}`",
        duration(seconds),
        duration(estimated_seconds),
        f"{seconds / estimated_seconds:.1f}",
    ]
    note(*(row := row + [f"{size / 1e6:,.0f} MB" if size >= 1e6 else "under 1 MB" for size in memory]))
    return row
