"""`leiden` on one and two threads beside its peers, and how its time and memory grow."""

import random
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from statistics import geometric_mean, mean, median
from typing import Any, NamedTuple

import graspologic_native
import networkit
import numpy as np
from scipy.sparse import triu

from benchmarks.graphs import LARGE_PUBLIC, Scorer, generated
from benchmarks.gve_peer import gve_leiden
from benchmarks.harness import Bench, added_peak_bytes, duration, note, table, timed, to_igraph
from benchmarks.shapes import awkward_shapes
from cutset.core import Graph, partition

WITH_HUBS = ["powerlaw-3M", "cliques-15M"]
FEW_SEEDS_FROM = 2_000_000


class Run(NamedTuple):
    seconds: float
    modularity: float


Race = dict[str, Run]
"""The medians of each entrant on one graph."""
Entrant = Callable[[int], tuple[float, Any]]
"""Takes a seed, and returns its seconds and its labels."""


def run(bench: Bench) -> str:
    real = LARGE_PUBLIC[:2] if bench.quick else [*LARGE_PUBLIC, "com-dblp"]
    made = ["powerlaw-0.1M", "cliques-0.1M"] if bench.quick else [*generated(1, 10), *WITH_HUBS]
    partition(bench.graph("fe_pwt"), "leiden")
    races, peaks = {}, {}
    for name in real + made:
        graph = bench.graph(name, directed=False)
        if name.endswith("-10M"):
            peaks[name] = [_added_bytes_per_edge(graph, threads) for threads in (1, 2)]
        races[name] = _race(graph, _ours(graph) | _peers(graph), bench.seeds)
        races[name]["GVE-Leiden"] = Run(*gve_leiden(graph, bench.cache))
        note(name, races[name])
    kinds = {"Real": {name: races[name] for name in real}, "Generated": {name: races[name] for name in made}}
    one_and_two = [("standard 1", "1 thread"), ("standard 2", "2 threads")]
    return f"""## Leiden

Cutset's time includes numbering and scoring the result. Its communities are checked to be connected, and to
be the same on 1 and 2 threads. GVE-Leiden reports its own Q and the mean time of three runs. Every other Q
is recomputed with SciPy. igraph runs `community_leiden` with modularity and 2 iterations, NetworKit's
ParallelLeiden has its defaults, and its PLM has refinement. graspologic-native runs 2 iterations, once.
Above {FEW_SEEDS_FROM // 10**6} million edges every peer runs one seed. The rows in bold have geometric means
of ratios, and means of Q.

### Beside GVE-Leiden

Both have 2 threads. The default effort:

{_compared(kinds, ["GVE-Leiden"], [("standard 2", "`leiden`")])}
With `effort=fast`, also beside PLM on 2 threads:

{_compared(kinds, ["GVE-Leiden", "PLM"], [("fast 2", "`leiden`")])}
### Beside the Python packages

igraph has one thread:

{_compared(kinds, ["igraph"], one_and_two)}
On 2 threads, beside NetworKit on 2 and graspologic-native on its one:

{_compared(kinds, ["ParallelLeiden", "graspologic"], [("standard 2", "`leiden`")])}
### Growth

{_growth(races, peaks)}
### Awkward shapes

One run on 2 threads.

{_shapes(bench)}"""


def _added_bytes_per_edge(graph: Graph, threads: int) -> float:
    return added_peak_bytes(lambda: partition(replace(graph), "leiden", threads=threads)) / graph.size.edges


def _growth(races: dict[str, Race], peaks: dict[str, list[float]]) -> str:
    rows = []
    for name, per_edge in peaks.items():
        alone, shared = (races[name][f"standard {threads}"].seconds for threads in (1, 2))
        small = races[name.replace("-10M", "-1M")]["standard 1"].seconds
        ratios = f"{alone / shared:.2f}× faster", f"{alone / small:.1f}×"
        rows.append([name, *ratios, *(f"{peak:.1f}" for peak in per_edge)])
    header = ["2 threads against 1", "Time against a tenth of the edges", "Added peak bytes per edge"]
    return table(["Graph", *header, "on 2 threads"], rows)


def _ours(graph: Graph) -> dict[str, Entrant]:
    def entrant(effort: str, threads: int) -> Entrant:
        def enter(seed: int) -> tuple[float, Any]:
            # A copy has nothing cached from the run before.
            copy = replace(graph)
            seconds, result = timed(partition, copy, "leiden", seed=seed, threads=threads, effort=effort)
            return seconds, result.labels

        return enter

    return {
        "standard 1": entrant("standard", 1),
        "standard 2": entrant("standard", 2),
        "fast 2": entrant("fast", 2),
    }


def _peers(graph: Graph) -> dict[str, Entrant]:
    matrix, weighted, for_igraph = graph.to_scipy(), graph.size.weighted, to_igraph(graph)

    def by_igraph(seed: int) -> tuple[float, Any]:
        random.seed(seed)
        weights = "weight" if weighted else None
        seconds, found = timed(for_igraph.community_leiden, "modularity", weights=weights, n_iterations=2)
        return seconds, found.membership

    def by_graspologic(seed: int) -> tuple[float, Any]:
        rows = matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32), matrix.data
        seconds, (_, found) = timed(
            graspologic_native.leiden_csr, *rows, graph.order, iterations=2, seed=seed + 1
        )
        return seconds, [found[vertex] for vertex in range(graph.order)]

    return {"igraph": by_igraph, "graspologic": by_graspologic, **_networkit(graph)}


def _networkit(graph: Graph) -> dict[str, Entrant]:
    upper = triu(graph.to_scipy(), format="coo")
    ends = upper.row.astype(np.uint64), upper.col.astype(np.uint64)
    peer = networkit.GraphFromCoo((upper.data, ends), n=graph.order, weighted=graph.size.weighted)
    assert peer.numberOfEdges() == graph.size.edges

    def entrant(algorithm: Any) -> Entrant:
        def enter(seed: int) -> tuple[float, Any]:
            networkit.setNumberOfThreads(2)
            networkit.setSeed(seed, True)
            seconds, found = timed(lambda: algorithm(peer).run().getPartition())
            return seconds, found.getVector()

        return enter

    louvain, leiden = partial(networkit.community.PLM, refine=True), networkit.community.ParallelLeiden
    return {"PLM": entrant(louvain), "ParallelLeiden": entrant(leiden)}


def _race(graph: Graph, entrants: dict[str, Entrant], seeds: range) -> Race:
    scorer, runs = Scorer(graph.to_scipy()), defaultdict(list)
    for seed in seeds:
        checked = {}
        for name, enter in entrants.items():
            effort = name.split()[0]
            is_ours = effort in ("standard", "fast")
            if seed and not is_ours and (name == "graspologic" or graph.size.edges > FEW_SEEDS_FROM):
                continue
            seconds, labels = enter(seed)
            if effort in checked:
                assert np.array_equal(labels, checked[effort])
            elif is_ours:
                assert scorer.connected(labels)
                checked[effort] = labels
            runs[name].append(Run(seconds, scorer.modularity(labels)))
    return {name: Run(*map(median, zip(*measured, strict=True))) for name, measured in runs.items()}


def _compared(kinds: dict[str, dict[str, Race]], peers: list[str], ours: list[tuple[str, str]]) -> str:
    """Tabulate entrants that find the same labels, each under its title, beside some peers."""
    header = ["Graph", "Cutset's Q", *(title for _, title in ours)]
    for name in peers:
        header += [
            name,
            "its Q",
            *(f"{title} faster by" if len(ours) > 1 else "Faster by" for _, title in ours),
        ]

    def row(title: str, some: list[Race]) -> list[str]:
        def quality(name: str) -> str:
            return f"{mean(race[name].modularity for race in some):.4f}"

        def time(name: str) -> str:
            return duration(some[0][name].seconds) if len(some) == 1 else ""

        cells = [title, quality(ours[0][0]), *(time(name) for name, _ in ours)]
        for other in peers:
            ratios = (
                geometric_mean(race[other].seconds / race[name].seconds for race in some) for name, _ in ours
            )
            cells += [time(other), quality(other), *(f"{ratio:.1f}×" for ratio in ratios)]
        return cells

    rows = []
    for kind, races in kinds.items():
        rows += [*(row(name, [race]) for name, race in races.items()), row(f"**{kind}**", [*races.values()])]
    return table(header, rows)


def _shapes(bench: Bench) -> str:
    rows = []
    for name, graph in awkward_shapes(10_000 if bench.quick else 1_000_000):
        entrants = _ours(graph) | _networkit(graph)
        race = _race(graph, {key: entrants[key] for key in ("standard 2", "fast 2", "PLM")}, range(1))
        cells = (cell for run in race.values() for cell in (duration(run.seconds), f"{run.modularity:.4f}"))
        rows.append([name, f"{graph.size.edges:,}", *cells])
        note(*rows[-1])
    return table(["Graph", "Edges", "`leiden`", "Q", "`effort=fast`", "Q", "PLM", "Q"], rows)
