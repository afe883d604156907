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
from cutset.client import Client
from cutset.core import Graph, partition

SMALL = 1000
REQUESTS = 100


def run(bench: Bench) -> str:
    return f"{_queries(bench)}\n{_rewiring(bench)}"


def _queries(bench: Bench) -> str:
    large = 200_000 if bench.quick else 10_000_000
    rows, notes = [], []
    with TemporaryDirectory(dir=bench.cache) as data, serving(Path(data)) as url, Client(url) as client:
        (api,) = psutil.Process().children()
        for ids in ("integer", "text"):
            small, big = (_Subject(client, order, ids) for order in (SMALL, large))
            client.community(small.job, 0)
            before = resident_bytes(api.pid)
            reset_peak(api.pid)
            first, _ = timed(client.community, big.job, 0)
            for name in small.queries:
                times = [
                    [timed(subject.queries[name])[0] for subject in (small, big)] for _ in range(REQUESTS)
                ]
                one, other = np.median(times, axis=0)
                rows.append([name, ids, duration(one), duration(other), f"{other / one:.2f}"])
                note(*rows[-1])
            many, _ = timed(client.vertices, big.job, big.random_ids(5000))
            added = (resident_bytes(api.pid, "VmHWM") - before) / 2**20
            notes.append([ids, f"{big.communities:,}", duration(first), duration(many), f"{added:.0f} MiB"])
    return f"""## Queries on a result

Results of `leiden` on {SMALL:,} and {large:,} vertices (random trees of 100, with one more edge for each ten
vertices), asked about through `cutset.client` on an embedded service with its defaults. Each time is the
median of {REQUESTS} requests for random vertices or communities, taken in turn from the two results.

{table(["Query", "Ids", f"{SMALL:,} vertices", f"{large:,} vertices", "Ratio"], rows)}
On the large result, the first query about communities waits while a worker writes the index. The last
column is how far the API process's resident memory rose at its peak, over that and all the other requests.

{table(["Ids", "Communities", "First query", "5,000 vertices at once", "API memory"], notes)}"""


class _Subject:
    """A result on the service, and the queries to time on it."""

    def __init__(self, client: Client, order: int, ids: str) -> None:
        self._order, self._text, self._random = order, ids == "text", np.random.default_rng(1)
        vertices = np.flatnonzero(np.arange(order) % 100)
        parents = vertices - 1 - self._random.integers(vertices % 100)
        extra = self._random.integers(order, size=(2, order // 10))
        edges = {"source": np.append(vertices, extra[0]), "target": np.append(parents, extra[1])}
        graph = client.add_graph({name: self._named(ends) for name, ends in edges.items()})
        job = client.wait(client.submit(graph, method="leiden", params={"effort": "fast"}).id)
        assert job.summary is not None and job.summary.vertices == order, job
        self.job, self.communities = job.id, job.summary.communities
        self.queries: dict[str, Callable[[], object]] = {
            "One vertex": lambda: client.vertex(self.job, *self.random_ids(1)),
            "A page of members": lambda: client.community(self.job, self._random_community(), members=50),
            "A community's links": lambda: self._get(client, "links", community=self._random_community()),
            "Communities by conductance": lambda: self._get(client, "communities", sort="conductance"),
        }

    def random_ids(self, count: int) -> list[int | str]:
        return self._named(self._random.integers(self._order, size=count)).to_pylist()

    def _random_community(self) -> int:
        return int(self._random.integers(self.communities))

    def _get(self, client: Client, route: str, **params: object) -> object:
        path = f"/v1/jobs/{self.job}/result/{route}"
        return client.transport.request("GET", path, params={"page_size": 10, **params}).json()

    def _named(self, numbers: np.ndarray) -> pa.Array:
        ids = pa.array(numbers)
        return pc.binary_join_element_wise("user", ids.cast(pa.string()), "-") if self._text else ids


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
