"""Queries on a large result against a small one, and following communities after a graph changes."""

from collections.abc import Callable
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import triu

from benchmarks.graphs import Scorer
from benchmarks.harness import Bench, duration, note, reset_peak, resident_bytes, table, timed
from benchmarks.suites.batch import serving
from cutset.api.graphs import Graph as GraphRecord
from cutset.client import Client
from cutset.core import Graph, partition

SMALL = 1000
REQUESTS = 100
MAP_REQUESTS = 10


def run(bench: Bench) -> str:
    return f"{_queries(bench)}\n{_rewiring(bench)}"


def _queries(bench: Bench) -> str:
    large = 200_000 if bench.quick else 10_000_000
    rows, notes = [], []
    with TemporaryDirectory(dir=bench.cache) as data, serving(Path(data)) as url, Client(url) as client:
        (api,) = psutil.Process().children()
        graphs = {
            text: [_add_graph(client, order, text) for order in (SMALL, large)] for text in (False, True)
        }
        for kind, text, fine in (
            ("integer", False, False),
            ("text", True, False),
            ("text, fine", True, True),
        ):
            small, big = (_Subject(client, graph, text, fine) for graph in graphs[text])
            for query in small.queries.values():
                query()
            before = resident_bytes(api.pid)
            reset_peak(api.pid)
            builds = big.build_indexes()
            for name in small.queries:
                requests = range(MAP_REQUESTS if "map" in name else REQUESTS)
                times = [[timed(subject.queries[name])[0] for subject in (small, big)] for _ in requests]
                one, other = np.median(times, axis=0)
                rows.append([name, kind, duration(one), duration(other), duration(np.max(times, axis=0)[1])])
                note(*rows[-1])
            many, _ = timed(client.vertices, big.job, big.random_ids(5000))
            added = (resident_bytes(api.pid, "VmHWM") - before) / 2**20
            notes.append([kind, f"{big.communities:,}", *map(duration, [*builds, many]), f"{added:.0f} MiB"])
    indexes = ["Index of communities", "Of edges", "For search"]
    return f"""## Queries on a result

Results of `leiden` on {SMALL:,} and {large:,} vertices (random trees of 100, with one more edge for each ten
vertices), asked about through `cutset.client` on an embedded service with its defaults. Text ids are such as
`user-1234`, and the fine result is at a resolution that gives communities of about five vertices. Each time
is the median of {REQUESTS} requests ({MAP_REQUESTS} for a map) for random vertices or communities, taken in
turn from the two results. A search is for ten matches of any stretch of a random id, from one character up.

{table(["Query", "Ids", f"{SMALL:,} vertices", f"{large:,} vertices", "The slowest of those"], rows)}
On the large result, the first query that needs an index waits while a worker writes it. The last
column is how far the API process's resident memory rose at its peak, over those and all the other requests.

{table(["Ids", "Communities", *indexes, "5,000 vertices at once", "API memory"], notes)}"""


def _named(numbers: np.ndarray, text: bool) -> pa.Array:
    ids = pa.array(numbers)
    return pc.binary_join_element_wise("user", ids.cast(pa.string()), "-") if text else ids


def _add_graph(client: Client, order: int, text: bool) -> GraphRecord:
    random = np.random.default_rng(1)
    vertices = np.flatnonzero(np.arange(order) % 100)
    parents = vertices - 1 - random.integers(vertices % 100)
    extra = random.integers(order, size=(2, order // 10))
    edges = {"source": np.append(vertices, extra[0]), "target": np.append(parents, extra[1])}
    return client.add_graph({name: _named(ends, text) for name, ends in edges.items()})


class _Subject:
    """A result on the service, and the queries to time on it."""

    def __init__(self, client: Client, graph: GraphRecord, text: bool, fine: bool) -> None:
        self._order, self._text, self._random = graph.vertices, text, np.random.default_rng(1)
        self._client = client
        params = {"effort": "fast", "resolution": graph.vertices / 25 if fine else 1}
        job = client.wait(client.submit(graph, method="leiden", params=params).id)
        assert job.summary is not None, job
        self.job, self.communities = job.id, job.summary.communities
        self.queries: dict[str, Callable[[], object]] = {
            "One vertex": lambda: client.vertex(self.job, *self.random_ids(1)),
            "A search": lambda: client.search(self.job, self._random_stretch()),
            "A vertex's neighbours": lambda: self._get("neighbours", id=self.random_ids(1)[0]),
            "A page of members": lambda: client.community(self.job, self._random_community(), members=50),
            "A community's links": lambda: self._get("links", community=self._random_community()),
            "Communities by conductance": lambda: self._get("communities", sort="conductance"),
            "The map of communities": lambda: client.community_map(self.job),
            "A map of members": lambda: client.member_map(self.job, self._random_community()),
        }

    def build_indexes(self) -> list[float]:
        """Return the time of the first query that needs each index."""
        first = "A page of members", "A vertex's neighbours", "A search"
        return [timed(self.queries[name])[0] for name in first]

    def random_ids(self, count: int) -> list[int | str]:
        return _named(self._random.integers(self._order, size=count), self._text).to_pylist()

    def _random_stretch(self) -> str:
        whole = str(self.random_ids(1)[0])
        return whole[slice(*sorted(self._random.choice(len(whole) + 1, 2, replace=False)))]

    def _random_community(self) -> int:
        return int(self._random.integers(self.communities))

    def _get(self, route: str, **params: object) -> object:
        path = f"/v1/jobs/{self.job}/result/{route}"
        return self._client.transport.request("GET", path, params={"page_size": 10, **params}).json()


def _rewiring(bench: Bench) -> str:
    original = bench.graph("cond-mat-2005")
    seeds = range(3 if bench.quick else 11)
    runs: dict[str, list[tuple[float, float, float]]] = {"Cold": [], "Cold, aligned": [], "Warm, aligned": []}
    for seed in seeds:
        earlier, graph = partition(original, "leiden", seed=seed, threads=1), rewired(original, 0.01, seed)
        scorer = Scorer(graph.to_scipy())
        starts = [{}, {"align_to": earlier}, {"initial": earlier, "align_to": earlier}]
        for name, start in zip(runs, starts, strict=True):
            tries = [timed(partition, graph, "leiden", seed=seed + 100, threads=1, **start) for _ in range(3)]
            result = tries[0][1]
            kept = np.mean((result.stable_ids if start else result.labels) == earlier.labels)
            runs[name].append((min(seconds for seconds, _ in tries), scorer.modularity(result.labels), kept))
    cold = median(seconds for seconds, *_ in runs["Cold"])
    rows = []
    for name, figures in runs.items():
        seconds, quality, kept = np.median(figures, axis=0)
        least = min(share for *_, share in figures)
        rows.append(
            [
                name,
                f"{kept:.1%}",
                f"{least:.1%}",
                duration(seconds),
                f"{cold / seconds:.1f}×",
                f"{quality:.4f}",
            ]
        )
    return f"""## Change over time

cond-mat-2005 is partitioned with `leiden`. Then 1% of its edges are rewired, each keeping one end and
getting a random vertex as the other, and it is partitioned again with another seed, on one thread. Times are
of the whole `partition` call, alignment included, and the best of three. Figures are medians over
{len(seeds)} seeds. Without alignment, a vertex counts as kept if its community has the same number.

{table(["Second run", "Vertices under their id", "Worst seed", "Time", "Speed", "Modularity"], rows)}"""


def rewired(graph: Graph, share: float, seed: int) -> Graph:
    random = np.random.default_rng(seed)
    edges = triu(graph.to_scipy(), format="coo")
    ends = np.array([edges.row, edges.col], np.uint32)
    chosen = random.choice(edges.nnz, round(share * edges.nnz), replace=False)
    ends[random.integers(2, size=len(chosen)), chosen] = random.integers(graph.order, size=len(chosen))
    ids = graph.vertices["vertex"].combine_chunks()
    return Graph.from_positions(ids, ends[0], ends[1], edges.data, duplicates="max")
