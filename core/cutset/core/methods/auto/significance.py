"""Whether a random graph would do as well: by the evidence, or else against rewirings of the graph."""

from math import sqrt
from typing import NamedTuple

import numpy as np

from cutset.core.arrays import Csr32, Floats, Network, Offsets
from cutset.core.executor import Stop
from cutset.core.graph.row_kernels import build_rows
from cutset.core.methods.auto.model.ties import IN, OUT, Ties
from cutset.core.multilevel.threaded import ThreadedOptimiser
from cutset.core.objectives.modularity import Modularity
from cutset.core.primitives.subnetworks import group_sums
from cutset.core.runtime.seeds import random_state

DECISIVE_EVIDENCE = 3.0
"""A random graph has a description this many nats shorter with a probability of less than e⁻³, or 5%."""
MAX_EDGES = 20_000
"""A random graph's modularity depends on its degrees and hardly on its size, so a sample of them serves."""
HUB_DEGREE = 100
"""A sample keeps more of the vertices above this degree, and fewer of each one's ties."""
MAX_REWIRINGS, REWIRED_EDGES = 8, 600
"""A small graph is rewired several times, until this many edges have been."""
SPREAD, BIAS, MIN_MARGIN = 0.28, 0.008, 0.015
"""Modularity must beat the rewirings' by the first over the root of their number of effective edges, plus
the second, and by at least the third. That is two standard deviations or more.
"""


class Stubs(NamedTuple):
    """Ends of ties, in order of their vertices."""

    vertices: Offsets
    outward: Floats
    """The share of the vertex's ties that leave it."""
    weights: Floats


def sample_stubs(rows: Csr32, first: int, ties: Ties, edges: int) -> Stubs:
    """Return some rows' share of a sample of the positive entries of a graph, mostly as whole rows."""
    degrees, stride = np.diff(rows.indptr), max(edges / MAX_EDGES, 1.0)
    chances = np.minimum(np.maximum(degrees / HUB_DEGREE, 1) / stride, 1)
    kept = np.flatnonzero(np.diff(np.cumsum(chances).astype(np.int64), prepend=0))
    counts = np.rint(degrees[kept] / (chances[kept] * stride)).astype(np.int64)
    owners = np.repeat(kept, counts)
    places = np.arange(len(owners)) - np.repeat(np.cumsum(counts) - counts, counts)
    entries = rows.indptr[owners] + places * degrees[owners] // np.repeat(counts, counts)
    weights = rows.weights[entries].astype(np.float64) if len(rows.weights) else np.ones(len(entries))
    owners, weights = owners[weights > 0], weights[weights > 0]
    leaving, entering = ties[owners, 0, OUT].astype(np.float64), ties[owners, 0, IN]
    return Stubs(first + owners, leaving / (leaving + entering), weights)


def beats_rewirings(modularity: float, stubs: Stubs, density: float, seed: int, stop: Stop) -> bool:
    """Tell whether a quick run's modularity is clearly above that of random graphs with these stubs."""
    if len(stubs.weights) < 2:
        return False
    rewirings = min(-(-2 * REWIRED_EDGES // len(stubs.weights)), MAX_REWIRINGS)
    chance = sum(_rewired_modularity(stubs, seed, number, stop) for number in range(rewirings)) / rewirings
    effective_edges = stubs.weights.sum() ** 2 / (stubs.weights**2).sum() / 2
    # The rewirings may repeat an edge, so they vary more than a dense graph that cannot.
    chance *= sqrt(max(1 - density * 2 * effective_edges / len(stubs.weights), 0.5))
    return bool(modularity - chance > max(SPREAD / sqrt(effective_edges) + BIAS, MIN_MARGIN))


def _rewired_modularity(stubs: Stubs, seed: int, number: int, stop: Stop) -> float:
    state = random_state(seed, "rewiring", number)
    random, edges = np.random.default_rng(state), len(stubs.weights) // 2
    vertices = np.cumsum(np.diff(stubs.vertices, prepend=stubs.vertices[0]) > 0, dtype=np.uint32)
    # The half of the stubs that is likeliest to leave its vertex is paired at random with the other half.
    order = np.argsort(random.random(len(vertices)) - stubs.outward)
    leaving, entering = order[:edges], random.permutation(order[-edges:])
    source, target, weights = vertices[leaving], vertices[entering], stubs.weights[leaving]
    count, total = int(vertices[-1]) + 1, float(weights.sum())
    strength = np.column_stack([np.bincount(ends, weights, count) for ends in (source, target)]).astype(float)
    if (stubs.outward == 0.5).all():
        strength[:] = strength.mean(axis=1, keepdims=True)
    indptr, indices, values = build_rows(count, source, target, weights, mirror=True)
    network = Network(indptr, indices, values.astype(np.float32), strength, total, total)
    labels, _ = ThreadedOptimiser(Modularity(), state, stop).louvain_cycle(network)
    sums, cut = group_sums(network, labels, count)
    return float(1 - cut / total - sums[:, 0] @ sums[:, 1] / total**2)
