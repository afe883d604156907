"""Sharded `leiden` from a Parquet source to a queried result, on workers too small for the graph."""

import io
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory
from threading import Event, Thread
from time import perf_counter
from typing import Any

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from benchmarks.generators import lfr_parts
from benchmarks.graphs import LARGE_PUBLIC, Scorer
from benchmarks.harness import Bench, duration, note, reset_peak, resident_bytes, table, timed, to_igraph
from benchmarks.processes import Http
from benchmarks.suites.batch import serving
from cutset.core import Graph, partition

WORKERS, WORKER_MEMORY = 4, "1GB"
FORCED_SHARDS = 4
"""For a graph that these workers could hold whole."""
STEPS = {
    "import": "Import",
    "job": "Job",
    "index": "First query, which writes the index",
    "queries": "Further queries, a comparison, a subgraph and a download",
}


@dataclass
class Measured:
    """One graph's figures. Seconds and peaks are by step."""

    summary: dict[str, Any] = field(default_factory=dict)
    seconds: dict[str, float] = field(default_factory=dict)
    worker_peaks: dict[str, int] = field(default_factory=dict)
    api_peaks: dict[str, int] = field(default_factory=dict)
    core_seconds: dict[str, float] = field(default_factory=dict)
    storage_peaks: dict[str, int] = field(default_factory=dict)
    idle_bytes: int = 0
    scratch_bytes: int = 0
    quality: dict[str, float] = field(default_factory=dict)


def run(bench: Bench) -> str:
    small, large = (measure(bench, edges) for edges in ((10**5, 10**6) if bench.quick else (10**7, 10**8)))
    peer = _igraph(lfr_parts(10**5 if bench.quick else 10**7, bench.cache))
    return f"""## Sharded runs

LFR graphs (mean degree 20, mixing 0.3, scattered 64-bit ids) as folders of Parquet files, through a service
with {WORKERS} workers of {WORKER_MEMORY} each. The dispatcher picks the shards of a graph that fits no
worker, and one that fits is given `shards={FORCED_SHARDS}`. "In memory" is the same work on the same cores,
with no limit on memory. A job is timed from its request to its answer, loading and storing included. Q is
recomputed from the source and the downloaded labels, and the sharded communities are checked to be connected.
A peak is that of a process's resident memory, mapped files included. No worker was restarted.

{_measurements([small, large])}
On the smaller graph, igraph's `community_leiden` (2 iterations, graph already built) takes
{duration(peer[0])} for Q = {peer[1]:.4f}: the job is **{peer[0] / small.seconds["job"]:.1f}× faster**.

Mean Q over {len(bench.seeds)} seeds, with sharding forced:

{_public(bench)}
### Sizing for 1 and 10 billion edges

**A projection, not a measurement**, from the larger graph's job: the same degree and number of shards, with
memory above an idle worker's, bytes and scratch space in proportion to the edges. Each tenfold step
multiplies the workers' processor time by {_growth(small, large):.1f}, as between the two measured graphs.

{_projection(small, large)}"""


def measure(bench: Bench, edges: int) -> Measured:
    source = lfr_parts(edges, bench.cache).resolve()
    found, sharded = measure_in_shards(bench, source, WORKERS, WORKER_MEMORY)
    with (
        TemporaryDirectory(dir=bench.cache) as data,
        _service(Path(data), source_roots=str(source.parent)) as http,
    ):
        # A graph this large reaches the kernels that a tiny one does not.
        http.run(_import(http, lfr_parts(10**6, bench.cache).resolve()), method="leiden")
        found.seconds["import in memory"], graph = timed(_import, http, source)
        found.seconds["in memory"], job = timed(http.run, graph, method="leiden")
        found.seconds["index in memory"], _ = timed(http.get, f"jobs/{job}/result/communities")
        whole = _assignments(http, job)
    assert sharded["vertex"].equals(whole["vertex"])
    rows = _numbered(source, whole["vertex"].to_numpy())
    found.quality["in memory"] = _modularity(rows, whole["community"].to_numpy())
    return found


def measure_in_shards(bench: Bench, source: Path, workers: int, memory: str) -> tuple[Measured, pa.Table]:
    """Take a source through the `STEPS`, and check the result against it. Also return the labels."""
    tiny, found = lfr_parts(10**5, bench.cache).resolve(), Measured()
    settings = {"workers": str(workers), "worker_memory": memory, "source_roots": str(source.parent)}
    with TemporaryDirectory(dir=bench.cache) as data, _service(Path(data), **settings) as http:
        job = http.run(_import(http, tiny), method="leiden", params={"shards": 2 * WORKERS})
        http.get(f"jobs/{job}/result/communities")
        meter = _Meter(found, Path(data), workers)
        with meter.step("import"):
            graph = _import(http, source)
        params = http.post("estimates", {"graph": graph, "method": "leiden"})["params"]
        with meter.step("job"):
            job = http.run(graph, method="leiden", params={"shards": params["shards"] or FORCED_SHARDS})
        with meter.step("index"):
            http.get(f"jobs/{job}/result/communities")
        with meter.step("queries"):
            assignments = _query(http, job)
        found.summary = json.loads(http.get(f"jobs/{job}/result"))
    note(found)
    rows, labels = _numbered(source, assignments["vertex"].to_numpy()), assignments["community"].to_numpy()
    found.quality["job"] = _modularity(rows, labels)
    assert abs(found.quality["job"] - found.summary["modularity"]) < 1e-9
    assert _components(rows, labels) == found.summary["communities"]
    return found, assignments


def compare_methods(bench: Bench, edges: int, methods: list[str]) -> list[tuple[float, int]]:
    """Return each method's seconds in shards, and the peak bytes of a worker."""
    source, tiny, found = *(lfr_parts(size, bench.cache).resolve() for size in (edges, 10**5)), Measured()
    settings = {"workers": str(WORKERS), "worker_memory": WORKER_MEMORY, "source_roots": str(source.parent)}
    with TemporaryDirectory(dir=bench.cache) as data, _service(Path(data), **settings) as http:
        warm, graph = _import(http, tiny), _import(http, source)
        meter = _Meter(found, Path(data), WORKERS)
        for method in methods:
            http.run(warm, method=method, params={"shards": 2 * WORKERS})
            with meter.step(method):
                http.run(graph, method=method, params={"shards": FORCED_SHARDS})
    return [(found.seconds[method], found.worker_peaks[method]) for method in methods]


@contextmanager
def _service(data: Path, **settings: str) -> Iterator[Http]:
    with serving(data, **{f"CUTSET_{name.upper()}": value for name, value in settings.items()}) as url:
        yield Http(url)


def _import(http: Http, source: Path) -> str:
    graph = http.post("graphs", {"source": str(source)}, wait=3600)
    assert graph["state"] == "ready", graph
    return graph["id"]


def _assignments(http: Http, job: str) -> pa.Table:
    return pq.read_table(io.BytesIO(http.get(f"jobs/{job}/result/assignments", format="parquet")))


def _query(http: Http, job: str) -> pa.Table:
    """Ask one question of each kind, and return all the labels."""
    result = f"jobs/{job}/result"
    central = json.loads(http.get(f"{result}/communities/0"))["central"]
    assert json.loads(http.get(f"{result}/vertices", id=central))["items"][0]["community"] == 0
    http.get(f"{result}/communities", sort="conductance")
    http.get(f"{result}/links", community=0)
    http.get(f"{result}/plots/sizes")
    assert http.post("comparisons", {"first": job, "second": job})["nmi"] == 1
    assert http.post(f"{result}/communities/0/subgraph", {}, wait=3600)["state"] == "ready"
    return _assignments(http, job)


class _Meter:
    """Measures the service that is this process's child."""

    def __init__(self, found: Measured, data: Path, workers: int) -> None:
        self._found, self._storage = found, data / "storage"
        self._api = next(child for child in psutil.Process().children() if "serve" in child.cmdline())
        self._workers = [child for child in self._api.children() if "spawn_main" in " ".join(child.cmdline())]
        assert len(self._workers) == workers
        found.idle_bytes = max(worker.memory_info().rss for worker in self._workers)

    @contextmanager
    def step(self, name: str) -> Iterator[None]:
        for process in (self._api, *self._workers):
            reset_peak(process.pid)
        found, ended, busy = self._found, Event(), self._core_seconds()
        watcher = Thread(target=self._watch_storage, args=[name, ended], daemon=True)
        watcher.start()
        started = perf_counter()
        try:
            yield
        finally:
            ended.set()
        found.seconds[name], found.core_seconds[name] = perf_counter() - started, self._core_seconds() - busy
        watcher.join()
        # These fail if a worker has been replaced.
        found.worker_peaks[name] = max(resident_bytes(worker.pid, "VmHWM") for worker in self._workers)
        found.api_peaks[name] = resident_bytes(self._api.pid, "VmHWM")
        note(
            name,
            duration(found.seconds[name]),
            found.core_seconds[name],
            found.worker_peaks[name],
            found.api_peaks[name],
        )

    def _core_seconds(self) -> float:
        return sum(sum(worker.cpu_times()[:2]) for worker in self._workers)

    def _watch_storage(self, step: str, ended: Event) -> None:
        found, pause = self._found, 0.0
        while not ended.wait(pause) or step not in found.storage_peaks:
            seconds, areas = timed(lambda: {area.name: bytes_in(area) for area in self._storage.iterdir()})
            found.storage_peaks[step] = max(found.storage_peaks.get(step, 0), sum(areas.values()))
            found.scratch_bytes = max(found.scratch_bytes, areas.get("checkpoints", 0))
            # Looking takes no more than a twentieth of a core from the service.
            pause = max(0.1, 20 * seconds)


def bytes_in(folder: Path) -> int:
    """Return the size of the files under a folder, which may be removed meanwhile."""
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(FileNotFoundError):
                total += Path(parent, name).stat().st_size
    return total


def _numbered(source: Path, ids: np.ndarray) -> list[np.ndarray]:
    """Return each file's edges as two rows of positions. A generated id's thousands are distinct."""
    positions = np.zeros(ids[-1] // 1000 + 1, np.int32)
    positions[ids // 1000] = np.arange(len(ids))
    tables = (pq.read_table(file) for file in sorted(source.iterdir()))
    return [np.stack([positions[column.to_numpy() // 1000] for column in rows.columns]) for rows in tables]


def _modularity(parts: list[np.ndarray], labels: np.ndarray) -> float:
    inside, volumes = 0, np.zeros(labels.max() + 1)
    for rows in parts:
        ends = labels[rows]
        inside += np.count_nonzero(ends[0] == ends[1])
        volumes += np.bincount(ends.ravel(), minlength=len(volumes))
    return float(2 * inside / volumes.sum() - ((volumes / volumes.sum()) ** 2).sum())


def _components(parts: list[np.ndarray], labels: np.ndarray) -> int:
    """Count the connected parts of all communities, merging them a few files at a time."""
    count, component = len(labels), np.arange(len(labels), dtype=np.int32)
    for start in range(0, len(parts), 8):
        rows = np.hstack(parts[start : start + 8])
        one, other = component[rows[:, labels[rows[0]] == labels[rows[1]]]]
        apart = one != other
        joined = coo_array((np.ones(apart.sum(), bool), (one[apart], other[apart])), (count, count))
        count, merged = connected_components(joined, directed=False)
        component = merged[component]
    return count


def _igraph(source: Path) -> tuple[float, float]:
    peer = to_igraph(Graph.from_arrow(pq.read_table(source)))
    seconds, found = timed(peer.community_leiden, "modularity", n_iterations=2)
    return seconds, found.modularity


def _measurements(graphs: list[Measured]) -> str:
    def step(one: Measured, name: str) -> str:
        peaks = one.worker_peaks[name], one.api_peaks[name]
        return "; ".join([duration(one.seconds[name]), *map(byte_size, peaks)])

    def column(one: Measured) -> dict[str, str]:
        seconds, quality, details = one.seconds, one.quality, one.summary["details"]
        moved = details["bytes_moved"]
        whole = [seconds[name] for name in ("import in memory", "in memory", "index in memory")]
        sharded = sum(seconds[name] for name in ("import", "job", "index"))
        return {
            "Vertices": f"{one.summary['vertices']:,}",
            "Shards; rounds; tasks": f"{details['shards']}; {details['rounds']}; {one.summary['tasks']:,}",
            **{
                f"{title}: time; peak of a worker; of the API": step(one, name)
                for name, title in STEPS.items()
            },
            "Job: bytes moved; for each edge; scratch space": (
                f"{byte_size(moved)}; **{moved / one.summary['edges']:.0f}**; {byte_size(one.scratch_bytes)}"
            ),
            "In memory: import; job; first query": "; ".join(map(duration, whole)),
            "Sharded time over that: the job; all three": (
                f"**{seconds['job'] / seconds['in memory']:.1f}×**; **{sharded / sum(whole):.1f}×**"
            ),
            "Q sharded; in memory": f"{quality['job']:.4f}; {quality['in memory']:.4f}",
            "Difference": f"**{quality['job'] / quality['in memory'] - 1:+.2%}**",
        }

    columns = list(map(column, graphs))
    header = ["", *(f"{one.summary['edges']:,} edges" for one in graphs)]
    return table(header, ([name, *(cells[name] for cells in columns)] for name in columns[0]))


def _public(bench: Bench) -> str:
    rows = []
    for name in LARGE_PUBLIC[:2] if bench.quick else LARGE_PUBLIC:
        graph = bench.graph(name, directed=False)
        scorer, cells = Scorer(graph.to_scipy()), []
        for shards in (1, FORCED_SHARDS, 4 * FORCED_SHARDS):
            results = [
                partition(graph, "leiden", seed=seed, shards=shards, threads=1) for seed in bench.seeds
            ]
            assert all(scorer.connected(result.labels) for result in results)
            cells.append(mean(scorer.modularity(result.labels) for result in results))
        rows.append(
            [name, f"{cells[0]:.4f}", *(f"{cell:.4f} ({cell / cells[0] - 1:+.2%})" for cell in cells[1:])]
        )
        note(*rows[-1])
    return table(["Graph", "In memory", f"`shards={FORCED_SHARDS}`", f"`shards={4 * FORCED_SHARDS}`"], rows)


def _growth(small: Measured, large: Measured) -> float:
    """Return the factor of processor time for ten times the edges, and never less than ten."""
    return max(large.core_seconds["job"] / small.core_seconds["job"], 10)


def _projection(small: Measured, large: Measured) -> str:
    rows, summary = [], large.summary
    for edges in (10**9, 10**10):
        times = edges / summary["edges"]
        peak = large.idle_bytes + times * (
            max(large.worker_peaks[step] for step in ("job", "index")) - large.idle_bytes
        )
        hours = large.core_seconds["job"] * _growth(small, large) ** np.log10(times) / 3600
        figures = peak / 0.95, times * large.scratch_bytes, times * summary["details"]["bytes_moved"]
        vertices = f"{times * summary['vertices'] / 1e6:,.0f} million"
        rows.append(
            [
                f"{edges // 10**9} billion",
                vertices,
                summary["details"]["shards"],
                *map(byte_size, figures),
                f"{hours:.2g}",
            ]
        )
    return table(
        ["Edges", "Vertices", "Shards", "Memory of a worker", "Scratch space", "Bytes moved", "Core-hours"],
        rows,
    )


def byte_size(count: float) -> str:
    unit, scale = next(
        pair for pair in (("TB", 1e12), ("GB", 1e9), ("MB", 1e6)) if count >= pair[1] or pair[0] == "MB"
    )
    return f"{count / scale:.3g} {unit}"
