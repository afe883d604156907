"""The multilevel loop within one kernel, for small networks, on which Python would take most of the time.

The kernel is compiled from the source of `Optimiser` and `SerialOptimiser`, so it gives their labels. That
takes some seconds, which only many networks repay. Once it is on disk, it serves every small network.
"""

from collections.abc import Sequence
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from cutset.core.arrays import Flags, Floats, Indices, Network, Offsets, singletons
from cutset.core.executor import no_progress
from cutset.core.multilevel.loop import Clusters
from cutset.core.multilevel.presets import Preset
from cutset.core.multilevel.serial import SerialOptimiser
from cutset.core.objectives.gains import community_strengths
from cutset.core.objectives.objective import Objective
from cutset.core.primitives.components import join_rows
from cutset.core.primitives.contraction import contract_range, group_by_label
from cutset.core.primitives.local_moving import flag_movable
from cutset.core.primitives.size_limits import NO_LIMITS, SizeLimits
from cutset.core.primitives.union_find import number_trees
from cutset.core.runtime.compiled_methods import MethodCompiler
from cutset.core.runtime.intrinsics import Random
from cutset.core.runtime.jit import is_compiled, kernel

MANY_NETWORKS = 1000
"""A process that has this many small networks to solve compiles the kernel."""
_solved = count(1)


def repays_compiling(networks: int = 0) -> bool:
    """Tell whether to use the kernel, for one more small network or for so many at once."""
    return max(next(_solved), networks) >= MANY_NETWORKS or is_compiled(_find_in_each)


def find_in_each(
    optimiser: SerialOptimiser, joined: Network, starts: Offsets, totals: Sequence[tuple[float, float]]
) -> Indices:
    """Return what `optimiser.find_communities` would for each of several networks, end to end.

    They are the ranges of `joined` between `starts`, and `totals` has each one's `total` and `null_total`.
    Each begins with the same random state. The optimiser must have no limits and no `group_margin`.
    """
    tactics, (cycles, *shares) = optimiser._tactics(joined), optimiser.preset
    steps = _KernelOptimiser(
        _Objective(float(optimiser.objective.resolution)),
        Preset(cycles, *map(float, shares)),
        _Tactics(np.array(tactics.loosening, np.float64), tactics.thinning, tactics.extra_rounds),
        optimiser.random,
        _Stop(optimiser.stop.flag),
        optimiser.margin,
    )
    # The kernel would be compiled again for a read-only array, as those of a stored graph are.
    arrays: list[Any] = [np.require(array, requirements=["C", "W"]) for array in joined[:4]]
    joined = Network._make([*arrays, 1.0, 1.0])
    labels = np.empty(joined.order, np.uint32)
    _find_in_each(steps, joined, starts, np.array(totals, np.float64), labels)
    optimiser.stop.check()
    return labels


class _Objective(NamedTuple):
    resolution: float


class _Tactics(NamedTuple):
    loosening: Floats
    thinning: float
    extra_rounds: int


class _Stop(NamedTuple):
    flag: Flags

    def check(self) -> None:
        """Do nothing: once the flag is set no vertex moves, so the loop ends, and its caller raises."""


class _KernelOptimiser(NamedTuple):
    """The fields of `SerialOptimiser` as a kernel can hold them, and the steps in which that uses a team."""

    objective: _Objective
    preset: Preset
    tactics: _Tactics
    random: Random
    stop: _Stop
    margin: float
    parts: int = 0
    no_limits: SizeLimits = NO_LIMITS

    def limits(self, labels: Indices, count: int) -> SizeLimits:
        return self.no_limits

    def _tactics(self, level: Network) -> _Tactics:
        return self.tactics

    def _scaled(self, factor: float) -> "_KernelOptimiser":
        objective, preset, tactics, random, stop, margin, parts, no_limits = self
        scaled = _Objective(objective.resolution * factor)
        return _KernelOptimiser(scaled, preset, tactics, random, stop, margin, parts, no_limits)

    def _contract(self, level: Network, clusters: Clusters[Indices]) -> tuple[Network, "_KernelOptimiser"]:
        labels, count, _ = clusters
        starts, members = group_by_label(labels, count, singletons(level.order))
        indptr, indices, weights = contract_range(
            level.indptr, level.indices, level.weights, labels, starts, members, 0, count
        )
        entries, strength = indptr[count], community_strengths(level.strength, labels, count)
        coarse = Network(
            indptr, indices[:entries], weights[:entries], strength, level.total, level.null_total
        )
        return coarse, self

    def _restrict(self, coarse: Network, clusters: Clusters[Indices], partition: Indices) -> Indices:
        coarse_partition = np.empty(clusters.count, np.uint32)
        for vertex in range(len(partition)):
            coarse_partition[clusters.partition[vertex]] = partition[vertex]
        return coarse_partition

    def _project(
        self, level: Network, clusters: Clusters[Indices], coarse_partition: Indices, replaced: Indices
    ) -> Indices:
        for vertex in range(len(replaced)):
            replaced[vertex] = coarse_partition[clusters.partition[vertex]]
        return replaced

    def _movable(self, network: Network, labels: Indices, totals: Floats) -> Flags:
        flags = np.empty(network.order, np.uint8)
        penalty = self.objective.penalty(network.null_total)  # type: ignore[attr-defined]
        flag_movable(network, labels, totals, penalty, flags, np.int64(0), network.order)  # type: ignore[arg-type]
        return flags

    def _split_components(self, level: Network, partition: Indices) -> Indices:
        parent = singletons(level.order)
        join_rows(level.indptr, level.indices, level.weights, partition, parent, np.int64(0), level.order)  # type: ignore[arg-type]
        number_trees(parent)
        return parent

    def solve(self, level: Network) -> Indices:
        return self.find_communities(level, None, no_progress)  # type: ignore[attr-defined, no-any-return]


_solve = MethodCompiler(
    (_KernelOptimiser, SerialOptimiser, Network, Objective, _Stop),
    recursive={"louvain_cycle", "leiden_cycle"},
    inlined={
        *("solve_coarse", "_improve_coarse", "_leiden_cycles", "_cluster", "_grow_clusters", "_refine"),
        *("move_vertices", "_move_in_order", "_move_once", "_loosen", "_grow_subcommunities"),
    },
).for_kernels(_KernelOptimiser.solve)


@kernel
def _find_in_each(
    optimiser: _KernelOptimiser,
    joined: Network,
    starts: Offsets,
    totals: Floats,
    labels: Indices,
) -> None:
    indptr, indices, weights, strength, _, _ = joined
    state = optimiser.random[0]
    for number in range(len(totals)):
        first, end = starts[number], starts[number + 1]
        low, high = indptr[first], indptr[end]
        own_indptr, own_indices = np.empty(end - first + 1, np.int64), np.empty(high - low, np.uint32)
        for vertex in range(first, end + 1):
            own_indptr[vertex - first] = indptr[vertex] - low
        for entry in range(low, high):
            own_indices[entry - low] = indices[entry] - first
        network = Network(
            own_indptr,
            own_indices,
            weights[low:high],
            strength[first:end],
            totals[number, 0],
            totals[number, 1],
        )
        optimiser.random[0] = state
        found = _solve(optimiser, network)
        for vertex in range(first, end):
            labels[vertex] = found[vertex - first]
