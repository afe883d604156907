"""Every method, query and picture, through the library, the command, HTTP and the client."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.harness import Bench, duration, note, table, timed, to_igraph
from benchmarks.processes import CUTSET, Http, keep_bytecode, process_seconds
from benchmarks.suites.batch import serving
from cutset.client import Client
from cutset.core import Graph, Result, partition
from cutset.core.communities import community_figures, community_links, community_members, community_subgraph
from cutset.core.comparison import compare
from cutset.core.dendrogram import recut
from cutset.core.methods.estimates import estimate
from cutset.core.methods.registry import METHODS
from cutset.core.metrics import score
from cutset.io import export_graph, read_graph, write_assignments
from cutset.io.write.result_archive import save_archive
from cutset.plots import KINDS, plot

SIZES = (1_000_000, 100_000, 10_000, 3000, 1000)
SMALL = 300
MOST_ESTIMATED_SECONDS = 3
INTERFACES = ["Library", "Command", "HTTP", "Client"]
MADE_BY = {"scales": "auto", "vector": "fiedler", "merges": "hierarchical", None: "leiden"}

Call = Callable[[], object] | None


@cache
def small_world(edges: int) -> np.ndarray:
    """Return a ring with links of heavy-tailed length from vertices of heavy-tailed degree, shuffled."""
    random, order = np.random.default_rng(edges), edges // 6
    appeal = 1 + random.pareto(2.2, order)
    source = np.append(np.arange(order), random.choice(order, 3 * edges, p=appeal / appeal.sum()))
    reach = np.append(np.ones(order), np.minimum(1 + 6 * random.pareto(0.7, 3 * edges), order - 1))
    ends = np.sort(random.permutation(order)[[source, (source + reach.astype(int)) % order]], axis=0)
    kept = np.sort(np.unique(ends[0] * order + ends[1], return_index=True)[1])[:edges]
    return random.permutation(ends.T[kept])


@dataclass
class Subject:
    """One graph and one result on it, in each form that an interface needs."""

    file: Path
    graph: Graph
    graph_id: str
    result: Result
    job: str


@dataclass
class Survey:
    folder: Path
    url: str
    http: Http
    client: Client
    sizes: tuple[int, ...]

    def __post_init__(self) -> None:
        self.stored = cache(self._stored)
        self.subject = cache(self._subject)

    def _stored(self, edges: int, bipartite: bool) -> tuple[Path, Graph, str]:
        file = self.folder / f"{edges}.parquet"
        source, target = small_world(edges).T.copy()
        pq.write_table(pa.table({"source": source, "target": target}), file)
        return (
            file,
            read_graph(file, bipartite=bipartite),
            self.client.add_graph(file, bipartite=bipartite).id,
        )

    def _subject(self, edges: int, method: str) -> Subject:
        file, graph, graph_id = self.stored(edges, "undirected" not in METHODS[method].takes)
        job = self.client.wait(self.client.submit(graph_id, method=method).id).id
        return Subject(file, graph, graph_id, self.client.result(job), job)

    def sizes_for(self, name: str) -> tuple[int, int]:
        """Return the small size, and the largest on which a method is estimated to be quick."""
        method = METHODS[name]
        for edges in self.sizes:
            size = self.stored(edges, "undirected" not in method.takes)[1].size
            if estimate(method, size, method.resolve({})).seconds < MOST_ESTIMATED_SECONDS:
                break
        return SMALL, edges

    def row(self, name: str, edges: int, *calls: Call) -> list[str]:
        self.http.reconnect()
        if edges == SMALL:
            # A first call loads modules and kernels, which is no part of later ones but for the command's.
            for call in filter(None, (calls[0], *calls[2:])):
                call()
        row = [name, f"{edges:,}", *("" if call is None else duration(_seconds(call)) for call in calls)]
        note(*row)
        return row


def _seconds(call: Callable[[], object]) -> float:
    """Return the median time of a quick call, and the only time of a slow one."""
    times = [timed(call)[0]]
    while len(times) < 5 and sum(times) < 0.1:
        times.append(timed(call)[0])
    return median(times[1:] or times)


def command(*arguments: object) -> Callable[[], float]:
    return partial(process_seconds, *CUTSET, *arguments)


@contextmanager
def surveying(bench: Bench) -> Iterator[Survey]:
    """Start a service, and give what measures calls to it and to the command."""
    keep_bytecode(bench.cache)
    with TemporaryDirectory(dir=bench.cache) as temporary:
        folder = Path(temporary)
        with serving(folder / "data") as url, Client(url) as client:
            survey = Survey(folder, url, Http(url), client, SIZES[3:] if bench.quick else SIZES)
            # This writes the bytecode of nearly all that the commands import.
            command("plot", "graph", survey.stored(SMALL, False)[0], "--out", folder / "first.png")()
            yield survey


def run(bench: Bench) -> str:
    with surveying(bench) as survey:
        methods, queries, plots = (list(rows(survey)) for rows in (_methods, _queries, _plots))
    return f"""## Interfaces

The graphs are small worlds: a ring, with links of heavy-tailed length from vertices of heavy-tailed degree.
Everything has its defaults and all cores. The command is a whole process, so its times include starting one.
HTTP is Python's `http.client`, and both it and the client talk to an embedded service. A call of under a
tenth of a second is repeated, and its first time is dropped. An empty cell is a call that does not exist.

### Methods

The larger graph is the largest on which the method's estimate is under {MOST_ESTIMATED_SECONDS} s.
The command also reads the file, and the client also fetches the result. Peers are in the sections above.

{table(["Method", "Edges", *INTERFACES], methods)}
### Queries

The library has the graph and the result in memory, the command reads them from files, and the service has its
index of communities written.

{table(["Query", "Edges", *INTERFACES, "igraph"], queries)}
### Pictures

As PNG. The command reads the graph and the result from files.

{table(["Picture", "Edges", *INTERFACES], plots)}"""


def _methods(survey: Survey) -> Iterator[list[str]]:
    for name in METHODS:
        for edges in survey.sizes_for(name):
            subject = survey.subject(edges, name)
            flags = ["--bipartite"] * (subject.graph.kind == "bipartite")
            record = survey.client.graph(subject.graph_id)
            yield survey.row(
                f"`{name}`",
                edges,
                partial(partition, subject.graph, name),
                command("run", subject.file, "--method", name, *flags),
                partial(survey.http.run, subject.graph_id, method=name),
                partial(survey.client.partition, record, name, progress=False),
            )


def _queries(survey: Survey) -> Iterator[list[str]]:
    rows = [
        survey.row(name, edges, *calls)
        for edges in survey.sizes_for("leiden")
        for name, calls in _questions(survey, survey.subject(edges, "leiden")).items()
    ]
    yield from (row for pair in zip(rows, rows[len(rows) // 2 :], strict=False) for row in pair)
    for edges in survey.sizes_for("hierarchical"):
        tree = survey.subject(edges, "hierarchical")
        save_archive(tree.result, kept := survey.folder / "tree.zip")
        yield survey.row(
            "Cut a dendrogram",
            edges,
            partial(recut, tree.result, 7),
            command("dendrogram", kept, "-k", 7),
            partial(survey.http.get, f"jobs/{tree.job}/result/dendrogram/7"),
            partial(survey.client.summary, tree.job, k=7),
            None,
        )


def _questions(survey: Survey, subject: Subject) -> dict[str, list[Call]]:
    import igraph

    graph, result, job, http, client = subject.graph, subject.result, subject.job, survey.http, survey.client
    write_assignments(result.to_arrow(), labels := survey.folder / "labels.parquet")
    other, out = client.wait(client.submit(subject.graph_id, seed=1).id).id, survey.folder / "out.graphml"
    second, peer, membership = client.result(other), to_igraph(graph), result.labels.tolist()
    clustering = igraph.VertexClustering(peer, membership)
    client.community(job, 0)

    def get(route: str, **query: Any) -> Call:
        return partial(http.get, f"jobs/{job}/result/{route}", **query)

    return {
        "All labels": [
            result.to_arrow,
            None,
            get("assignments", format="parquet"),
            partial(client.assignments, job),
            None,
        ],
        "One vertex": [None, None, get("vertices", id=7), partial(client.vertex, job, 7), None],
        "Communities": [
            partial(community_figures, graph, result),
            None,
            get("communities", page_size=10_000),
            lambda: list(client.communities(job)),
            None,
        ],
        "Members": [
            partial(community_members, graph, result),
            None,
            get("communities/0", page_size=10_000),
            lambda: list(client.members(job, 0)),
            None,
        ],
        "Links": [
            partial(community_links, graph, result),
            None,
            get("links", page_size=10_000),
            lambda: list(client.links(job)),
            clustering.cluster_graph,
        ],
        "Subgraph": [
            partial(community_subgraph, graph, result, 0),
            None,
            partial(http.post, f"jobs/{job}/result/communities/0/subgraph", {}, wait=60),
            partial(client.subgraph, job, 0),
            partial(clustering.subgraph, 0),
        ],
        "Score": [
            partial(score, graph, result),
            command("score", subject.file, labels),
            None,
            None,
            partial(peer.modularity, membership),
        ],
        "Compare": [
            partial(compare, result, second),
            command("compare", labels, labels),
            partial(http.post, "comparisons", {"first": job, "second": other}),
            partial(client.compare, job, other),
            partial(igraph.compare_communities, membership, second.labels.tolist(), "nmi"),
        ],
        "Export as GraphML": [
            partial(export_graph, graph, result, out),
            command("export", subject.file, labels, "--out", out),
            get("export"),
            partial(client.export_result, job, out),
            partial(peer.write_graphml, str(out)),
        ],
    }


def _draw(kind: str, subject: Subject, out: Path) -> None:
    plot(kind, subject.result, subject.graph).save(out)


def _plots(survey: Survey) -> Iterator[list[str]]:
    out, kept = survey.folder / "picture.png", survey.folder / "kept.zip"
    for name, kind in KINDS.items():
        method = kind.method or MADE_BY[kind.needs]
        for edges in survey.sizes_for(method):
            subject = survey.subject(edges, method)
            save_archive(subject.result, kept)
            yield survey.row(
                f"`{name}`",
                edges,
                partial(_draw, name, subject, out),
                command("plot", name, *[subject.file] * kind.needs_graph, "--result", kept, "--out", out),
                partial(survey.http.get, f"jobs/{subject.job}/result/plots/{name}", format="png"),
                partial(survey.client.plot, subject.job, name, format="png"),
            )
