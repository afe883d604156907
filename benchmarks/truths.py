"""Graphs whose true groups are known, and random graphs that have none. Each is drawn from a seed."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array
from scipy.spatial import KDTree

from benchmarks.generators import networkit_lfr
from cutset.core import Graph


class Known(NamedTuple):
    """Edges between the vertices 0 to n − 1, and each vertex's true group, or −1 if that is not judged."""

    ends: np.ndarray
    truth: np.ndarray
    weights: np.ndarray | None = None
    directed: bool = False
    row_vertices: int = 0
    """If set, the graph is bipartite, and the first this many vertices are its rows."""

    def graph(self) -> Graph:
        order, rows, (source, target) = len(self.truth), self.row_vertices, self.ends.T
        weights = np.ones(len(source)) if self.weights is None else self.weights
        if rows:
            matrix = coo_array((weights, (source, target - rows)), (rows, order - rows))
            return Graph.from_scipy(matrix, bipartite=True)
        matrix = coo_array((weights, (source, target)), (order, order))
        return Graph.from_scipy(matrix if self.directed else matrix + matrix.T, directed=self.directed)


Draw = Callable[[int], Known]

LABELLED = [
    *("karate", "dolphins", "football", "polbooks", "polblogs", "eu-core", "school", "cora", "cora-full"),
    *("as-countries", "newsgroups"),
]


def labelled(folder: Path, name: str) -> Known:
    ends = np.loadtxt(folder / f"{name}.tsv.gz", np.int64, skiprows=1)
    vertices, labels = np.loadtxt(folder / f"{name}.labels.tsv", np.int64, skiprows=1).T
    return Known(ends, labels[np.argsort(vertices)])


def lfr(vertices: int, degree: tuple[int, int], sizes: tuple[int, int], mixing: float, seed: int) -> Known:
    return _shuffled(Known(*networkit_lfr(vertices, degree, sizes, mixing, seed + 1)))


def blobs(dimensions: int, seed: int, points: int = 30_000, groups: int = 25) -> Known:
    """Gaussian groups of very unequal size, at least six deviations apart, joined to their 15 nearest."""
    random = np.random.default_rng(seed)
    centres = np.zeros((1, dimensions))
    side = 14 * groups ** (1 / dimensions) / np.sqrt(dimensions / 3)
    while len(centres) < groups:
        centre = random.uniform(-side / 2, side / 2, dimensions)
        if np.linalg.norm(centres - centre, axis=1).min() > 6:
            centres = np.vstack([centres, centre])
    shares = np.arange(1, groups + 1) ** -1.3
    truth = random.choice(groups, points, p=shares / shares.sum())
    places = centres[truth] + random.normal(size=(points, dimensions))
    nearest = KDTree(places).query(places, 16)[1][:, 1:]
    return Known(_distinct(np.repeat(np.arange(points), 15), nearest.ravel()), truth)


def blocks(
    vertices: int,
    groups: int,
    degree: float,
    mixing: float,
    seed: int,
    *,
    tail: float = 0,
    kind: str = "undirected",
    weights: str = "",
) -> Known:
    """A block model in which a share `mixing` of the edges ignore the groups, whose sizes vary fivefold.

    `tail` is the exponent of a power law of expected degrees. `weights` are "random" (log-normal), "counts"
    (geometric), or "telling": three times as heavy inside the groups.
    """
    random, rows = np.random.default_rng(seed), vertices * 2 // 3 if kind == "bipartite" else 0
    shares = 5 ** random.random(groups)
    truth = random.choice(groups, vertices, p=shares / shares.sum())
    pull = np.minimum(random.pareto(tail - 1, vertices) + 1, vertices**0.5) if tail else np.ones(vertices)
    count, senders = int(vertices * degree / 2), rows or vertices
    source = random.choice(senders, count, p=pull[:senders] / pull[:senders].sum())
    # The targets stand in order of their groups, so a group is a range of their cumulative pull.
    targets = rows + np.argsort(truth[rows:], kind="stable")
    reach = np.append(0, pull[targets].cumsum())
    bounds, anywhere = (
        reach[np.searchsorted(truth[targets], np.arange(groups + 1))],
        random.random(count) < mixing,
    )
    low, high = (
        np.where(anywhere, 0, bounds[truth[source]]),
        np.where(anywhere, reach[-1], bounds[truth[source] + 1]),
    )
    target = targets[np.minimum(np.searchsorted(reach, random.uniform(low, high), "right"), len(targets)) - 1]
    ends = _distinct(source, target, directed=kind == "directed")
    heavy = {
        "": None,
        "random": random.lognormal(0, 1, len(ends)),
        "counts": random.geometric(0.3, len(ends)).astype(float),
        "telling": random.gamma(2, 1 + 2 * (truth[ends[:, 0]] == truth[ends[:, 1]])),
    }[weights]
    truth[np.bincount(ends.ravel(), minlength=vertices) == 0] = -1
    return Known(ends, truth, heavy, kind == "directed", rows)


def nested(seed: int, vertices: int = 8000, groups: int = 10, parts: int = 8) -> Known:
    """Groups within groups. The truth is the finer ones, which hold half of the edges."""
    random, count = np.random.default_rng(seed), vertices * 10
    truth, source = np.arange(vertices) * groups * parts // vertices, random.integers(vertices, size=count)
    span = random.choice(
        [vertices // groups // parts, vertices // groups, vertices], count, p=[0.5, 0.3, 0.2]
    )
    return _shuffled(Known(_distinct(source, source // span * span + random.integers(span)), truth))


def rings(seed: int, vertices: int = 50_000, count: int = 150) -> Known:
    """Dense rings of 5 to 50 vertices in a random graph of mean degree 6. Only their members are judged."""
    random = np.random.default_rng(seed)
    pairs, truth, first = [random.integers(vertices, size=(3 * vertices, 2))], np.full(vertices, -1), 0
    for ring, size in enumerate(random.integers(5, 51, count)):
        inside = first + np.column_stack(np.triu_indices(size, 1))
        pairs.append(inside[random.random(len(inside)) < max(0.5, 6 / size)])
        truth[first : first + size], first = ring, first + size
    return _shuffled(Known(_distinct(*np.concatenate(pairs).T), truth))


def preferential(vertices: int, links: int, seed: int) -> Known:
    """Barabási and Albert's growing graph."""
    import networkx

    ends = np.array(networkx.barabasi_albert_graph(vertices, links, seed).edges)
    return Known(ends, np.zeros(vertices, np.int64))


def _distinct(source: np.ndarray, target: np.ndarray, *, directed: bool = False) -> np.ndarray:
    if not directed:
        source, target = np.minimum(source, target), np.maximum(source, target)
    keys = np.unique((source << 32 | target)[source != target])
    return np.column_stack([keys >> 32, keys & 0xFFFFFFFF])


def _shuffled(known: Known) -> Known:
    place = np.random.default_rng(2).permutation(len(known.truth))
    return known._replace(ends=place[known.ends], truth=known.truth[np.argsort(place)])


LFR: dict[str, Draw] = {
    "degree 20 to 50, sizes 20–100, μ 0.6": partial(lfr, 50_000, (20, 50), (20, 100), 0.6),
    "degree 20 to 50, sizes 20–100, μ 0.75": partial(lfr, 50_000, (20, 50), (20, 100), 0.75),
    "degree 20 to 200, sizes 20–2,000, μ 0.6": partial(lfr, 50_000, (20, 200), (20, 2000), 0.6),
    "degree 20 to 200, sizes 20–2,000, μ 0.7": partial(lfr, 50_000, (20, 200), (20, 2000), 0.7),
    "degree 12 to 100, sizes 1,000–5,000, μ 0.5": partial(lfr, 50_000, (12, 100), (1000, 5000), 0.5),
}
LARGE_LFR: dict[str, Draw] = {
    "10 million edges: degree 20 to 200, sizes 20–2,000, μ 0.6": partial(
        lfr, 10**6, (20, 200), (20, 2000), 0.6
    )
}
BLOBS: dict[str, Draw] = {f"blobs in {count} dimensions": partial(blobs, count) for count in (3, 10, 30)}
OTHER_KINDS: dict[str, Draw] = {
    "2 groups, degree 10": partial(blocks, 4000, 2, 10, 0.45),
    "5 groups, degree 5": partial(blocks, 4000, 5, 5, 0.2),
    "40 groups, heavy tail": partial(blocks, 8000, 40, 16, 0.55, tail=2.5),
    "300 groups, directed": partial(blocks, 10_000, 300, 14, 0.5, kind="directed"),
    "8 groups, directed, heavy tail": partial(blocks, 5000, 8, 14, 0.45, kind="directed", tail=2.3),
    "200 groups, bipartite": partial(blocks, 12_000, 200, 12, 0.4, kind="bipartite"),
    "6 groups, bipartite, counts": partial(blocks, 5000, 6, 16, 0.4, kind="bipartite", weights="counts"),
    "100 groups, random weights": partial(blocks, 6000, 100, 18, 0.5, weights="random"),
    "30 groups, telling weights": partial(blocks, 4000, 30, 20, 0.75, weights="telling"),
    "groups within groups": nested,
    "rings in a random graph": rings,
}
RANDOM: dict[str, Callable[[int, int], Known]] = {
    "uniform, degree 3": lambda vertices, seed: blocks(vertices, 1, 3, 1, seed),
    "uniform, degree 10": lambda vertices, seed: blocks(vertices, 1, 10, 1, seed),
    "uniform, degree 30": lambda vertices, seed: blocks(vertices, 1, 30, 1, seed),
    "power law 2.1": lambda vertices, seed: blocks(vertices, 1, 6, 1, seed, tail=2.1),
    "power law 2.8": lambda vertices, seed: blocks(vertices, 1, 12, 1, seed, tail=2.8),
    "preferential attachment": lambda vertices, seed: preferential(vertices, 3, seed),
    "directed": lambda vertices, seed: blocks(vertices, 1, 8, 1, seed, kind="directed", tail=2.5),
    "bipartite": lambda vertices, seed: blocks(vertices, 1, 6, 1, seed, kind="bipartite", tail=2.5),
    "random weights": lambda vertices, seed: blocks(vertices, 1, 8, 1, seed, weights="random"),
    "counts as weights": lambda vertices, seed: blocks(vertices, 1, 8, 1, seed, weights="counts", tail=2.5),
}
"""Each takes a number of vertices, and a seed."""
