"""`objective=cpm` beside igraph, and signed graphs beside leidenalg."""

import random
from collections.abc import Callable
from statistics import geometric_mean, mean, median
from typing import Any, NamedTuple

import igraph
import leidenalg
import numpy as np
from scipy.sparse import triu
from sklearn.metrics import adjusted_mutual_info_score

from benchmarks.graphs import generated
from benchmarks.harness import Bench, duration, note, table, timed, to_igraph
from cutset.core import Graph, partition

PUBLIC = ["cond-mat-2005", "email-Enron", "copter2", "soc-Slashdot0902", "Cornell5"]
RESOLUTIONS = (0.002, 0.03, 0.3)
CPM_SEEDS = 3


class Factions(NamedTuple):
    """Edges within a faction are positive and the others negative, but for a share that is flipped."""

    vertices: int
    factions: int
    degree: int
    inside: float
    """The share of edges that are drawn within a faction. The rest join any two vertices."""
    flipped: float


FACTIONS = [
    Factions(128, 4, 32, 0, 0.2),
    Factions(200, 2, 10, 0, 0.1),
    Factions(1000, 2, 20, 0, 0.2),
    Factions(1000, 4, 20, 0, 0.1),
    Factions(1000, 10, 40, 0, 0.05),
    Factions(2000, 20, 20, 0.4, 0.1),
    Factions(5000, 50, 20, 0.5, 0.2),
]


def run(bench: Bench) -> str:
    return f"## Objectives\n\n{_cpm(bench)}\n{_signed(bench)}"


def _cpm(bench: Bench) -> str:
    rows, figures = [], []
    partition(bench.graph(PUBLIC[0]), "leiden", objective="cpm", resolution=RESOLUTIONS[0])
    for name in PUBLIC[:1] if bench.quick else PUBLIC + generated(1):
        graph = bench.graph(name, directed=False)
        peer = to_igraph(graph)
        for resolution in RESOLUTIONS:
            (theirs, their_seconds), (ours, alone), (_, together) = _race_cpm(
                graph, peer, resolution, bench.seeds[:CPM_SEEDS]
            )
            figures.append((ours / theirs, their_seconds / alone, their_seconds / together))
            times = map(duration, (their_seconds, alone, together))
            rows.append([name, resolution, f"{theirs:,.0f}", *times, *_ratios(*figures[-1])])
            note(*rows[-1])
    rows.append(["**Geometric mean**", *[""] * 5, *_ratios(*map(geometric_mean, zip(*figures, strict=True)))])
    header = ["Graph", "Resolution", "igraph's score", "Its time", "1 thread", "2 threads", "Cutset's score"]
    return (
        "### The constant Potts model\n\n"
        "`leiden` with `objective=cpm`, and igraph's `community_leiden` with its default 2 iterations.\n"
        f"Scores are recomputed with SciPy, and are means over {CPM_SEEDS} seeds.\n\n"
        + table([*header, "1 thread faster by", "2 threads faster by"], rows)
    )


def _ratios(score: float, *speeds: float) -> list[str]:
    return [f"{score - 1:+.2%}", *(f"{speed:.1f}×" for speed in speeds)]


def _race_cpm(graph: Graph, peer: Any, resolution: float, seeds: range) -> list[tuple[float, float]]:
    """Return the mean score and the median seconds of igraph, and of Cutset on one thread and on two."""
    edges = triu(graph.to_scipy(), format="coo")

    def theirs(seed: int) -> Any:
        random.seed(seed)
        weights = "weight" if graph.size.weighted else None
        return peer.community_leiden("CPM", weights=weights, resolution=resolution).membership

    def ours(threads: int) -> Callable[[int], Any]:
        options: dict[str, Any] = {"objective": "cpm", "resolution": resolution, "threads": threads}
        return lambda seed: partition(graph, "leiden", seed=seed, **options).labels

    def score(labels: np.ndarray) -> float:
        sizes = np.bincount(labels)
        inside = edges.data @ (labels[edges.row] == labels[edges.col])
        return float(inside - resolution * (sizes @ (sizes - 1)) / 2)

    runs = [[timed(entrant, seed) for seed in seeds] for entrant in (theirs, ours(1), ours(2))]
    return [
        (mean(score(np.asarray(labels)) for _, labels in own), median(seconds for seconds, _ in own))
        for own in runs
    ]


def _signed(bench: Bench) -> str:
    rows, means = [], []
    for shape in FACTIONS[: 2 if bench.quick else None]:
        # The scores on small graphs vary most, and cost least.
        seeds = range(len(bench.seeds) * (6 if shape.vertices < 1000 else 1))
        scores = np.mean([_race_factions(shape, seed) for seed in seeds], axis=0)
        means.append(scores)
        rows.append([*shape, *(f"{score:.3f}" for score in scores)])
        note(*rows[-1])
    rows.append(["**Mean**", *[""] * 4, *(f"{score:.3f}" for score in np.mean(means, axis=0))])
    header = ["Vertices", "Factions", "Mean degree", "Drawn inside", "Signs flipped"]
    header += ["leidenalg, two layers", "`leiden`", "`auto`", "leidenalg, CPM", "`leiden`, CPM"]
    return (
        "### Signed graphs\n\n"
        "AMI with planted factions, as means over 5 graphs, or 30 of those under 1,000 vertices.\n"
        "leidenalg maximises modularity on a positive and a negative layer, and then CPM.\n"
        "Both CPM runs have a tenth of the graph's density as their resolution.\n\n" + table(header, rows)
    )


def _race_factions(shape: Factions, seed: int) -> list[float]:
    """Return the AMI of each entrant on one graph, in the order of the table's columns."""
    ends, signs, truth = _plant(shape, seed)
    graph = Graph.from_edges(np.column_stack([ends, signs]), vertices=range(shape.vertices), signed=True)
    resolution = shape.degree / shape.vertices / 10
    layers = [
        leidenalg.RBConfigurationVertexPartition(igraph.Graph(n=shape.vertices, edges=ends[signs == sign]))
        for sign in (1, -1)
    ]
    optimiser = leidenalg.Optimiser()
    optimiser.set_rng_seed(seed)
    optimiser.optimise_partition_multiplex(layers, layer_weights=[1, -1])
    potts = leidenalg.find_partition(
        igraph.Graph(n=shape.vertices, edges=ends),
        leidenalg.CPMVertexPartition,
        weights=signs.tolist(),
        resolution_parameter=resolution,
        seed=seed,
    )
    found = [
        layers[0].membership,
        partition(graph, "leiden", seed=seed).labels,
        partition(graph, "auto", seed=seed).labels,
        potts.membership,
        partition(graph, "leiden", seed=seed, objective="cpm", resolution=resolution).labels,
    ]
    return [adjusted_mutual_info_score(truth, labels) for labels in found]


def _plant(shape: Factions, seed: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the distinct edges' ends, their signs, and each vertex's faction."""
    draw, count = np.random.default_rng(seed), shape.vertices * shape.degree // 2
    truth = np.arange(shape.vertices) % shape.factions
    one, other = draw.integers(shape.vertices, size=(2, count))
    other = np.where(draw.random(count) < shape.inside, other - truth[other] + truth[one], other)
    ends = np.unique(np.sort(np.column_stack([one, other])[one != other], axis=1), axis=0)
    friendly = (truth[ends[:, 0]] == truth[ends[:, 1]]) ^ (draw.random(len(ends)) < shape.flipped)
    return ends, np.where(friendly, 1, -1), truth
