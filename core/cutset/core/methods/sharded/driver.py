"""The plan of a sharded run: cluster and contract until one task can finish, then refine on the way back."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from cutset.core.arrays import Indices, Network
from cutset.core.catalog.leiden import LeidenParams
from cutset.core.executor import Context, run_task
from cutset.core.kernels.contraction import renumber
from cutset.core.method import Job, Outcome
from cutset.core.methods.leiden import CYCLES
from cutset.core.methods.multilevel import ROUND_OFF, WORTHWHILE_GAIN, Optimiser, find_communities, singletons
from cutset.core.methods.sharded.connecting import split_communities
from cutset.core.methods.sharded.contracting import contract_level
from cutset.core.methods.sharded.levels import Level, distribute, join_rows, load_labels
from cutset.core.methods.sharded.moving import Rules, State, close_gaps, move, open_state
from cutset.core.methods.sharded.site import Crew, Desk, MemorySite, Record
from cutset.core.methods.starting import starting_labels
from cutset.core.seeds import random_state
from cutset.core.sharding import fits_whole

CLUSTERING_ROUNDS = 3
SPLITTING_ROUNDS = 1
SETTLING_ROUNDS = 8
SETTLED_GAIN = 3e-4
"""A round that raises Q by less than this is the last."""
STALLED_GAIN = 1e-7
"""Clusters that gain no more than this are not worth another level."""
PROMISING_GAIN = 0.001
"""Where refinement finds less than this to mend, regrouping would double the time for about as little."""
FINER = 3
"""The graph's own clusters, and parts of communities, are grown at this multiple of the resolution.

Hubs would otherwise gather giant clusters, which no coarser level could take apart.
"""


def in_process(job: Job[LeidenParams]) -> Outcome:
    """Run the shards on threads, for the labels that a cluster would give."""
    site, start, details = run_task(job.executor, "site", _prepare, job.initial)
    crew = Crew(job.executor, site, job.size, job.params.shards or 1)
    record, figures = sharded_leiden(
        crew, job.params, job.seed, None if start is None else crew.one(keep_start, start)
    )
    return Outcome(crew.one(load_labels, record), details | figures | {"bytes_moved": crew.bytes_moved})


def _prepare(context: Context, initial: pa.Table | None) -> tuple[MemorySite, Indices | None, dict[str, int]]:
    graph = context.graph
    start, details = (None, {}) if initial is None else starting_labels(graph, initial, connected=False)
    return MemorySite(graph), start, details


def keep_start(desk: Desk, labels: Indices) -> Record:
    """Store labels to start from, numbered so that it does not matter what their groups were called."""
    close_gaps(labels, int(labels.max()) + 1)
    renumber(labels, singletons(len(labels)))
    return desk.keep(labels)


def sharded_leiden(
    crew: Crew, params: LeidenParams, seed: int, start: Record | None
) -> tuple[Record, dict[str, Any]]:
    """Return connected communities, numbered from 0, and details for the summary."""
    crew.executor.progress("sharding", None)
    level = distribute(crew)
    search = _Search(crew, params, seed, ROUND_OFF if start is None else max(params.min_gain, ROUND_OFF))
    if start is None:
        state, gain = search.merge(level, 0)
        cycles = CYCLES[params.effort] - 1 if gain > PROMISING_GAIN else 0
    else:
        state, _ = search.settle(level, crew.one(open_state, level, start), 0)
        cycles = CYCLES[params.effort]
    for _ in range(cycles):
        state, gain = search.regroup(level, state, 0)
        if gain < WORTHWHILE_GAIN:
            break
    crew.executor.progress("connecting", None)
    labels = split_communities(crew, level, state.labels)
    crew.discard(start, state.shelf, *(piece.shelf for piece in level.pieces))
    return labels, {"shards": crew.shards, "sharded_levels": search.levels, "rounds": crew.rounds}


@dataclass
class _Search:
    """`Optimiser`'s steps, on levels in pieces. Each takes the depth of its level: 0 for the graph itself."""

    crew: Crew
    params: LeidenParams
    seed: int
    group_margin: float
    levels: int = 0

    def merge(self, level: Level, depth: int) -> tuple[State, float]:
        """Return communities grown from single vertices, and what the last refinement gained."""
        clusters, gain = self._cluster(level, depth, CLUSTERING_ROUNDS, None)
        if depth and (clusters.count == level.vertices or gain <= STALLED_GAIN):
            return clusters, 0.0
        coarse = contract_level(self.crew, level, clusters)
        above = self._finish(coarse, None)[0] if self._fits(coarse) else self.merge(coarse, depth + 1)[0]
        return self.settle(level, self._project(level, clusters, coarse, above), depth)

    def regroup(self, level: Level, state: State, depth: int) -> tuple[State, float]:
        """Give up `state` for one in which parts of its communities have moved. Also return the gain."""
        crew = self.crew
        parts, gain = self._cluster(level, depth, SPLITTING_ROUNDS, state.labels)
        if parts.count == level.vertices or gain <= STALLED_GAIN:
            crew.discard(parts.shelf)
            return state, 0.0
        coarse = contract_level(crew, level, parts)
        lifted = crew.one(_lift, parts, state)
        if self._fits(coarse):
            above, gain = self._finish(coarse, lifted)
        else:
            above, gain = self.settle(coarse, crew.one(open_state, coarse, lifted), depth + 1)
            above, more = self.regroup(coarse, above, depth + 1)
            gain += more
        crew.discard(lifted, state.shelf)
        state = self._project(level, parts, coarse, above)
        state, more = self.settle(level, state, depth) if gain else (state, 0.0)
        return state, gain + more

    def settle(self, level: Level, state: State, depth: int) -> tuple[State, float]:
        self.crew.executor.progress(f"refining level {depth}", None)
        margin = self.group_margin if depth else ROUND_OFF
        rules = Rules(self.params.resolution, margin, SETTLING_ROUNDS, SETTLED_GAIN)
        return move(self.crew, level, state, rules, self.seed)

    def _cluster(self, level: Level, depth: int, rounds: int, within: Record | None) -> tuple[State, float]:
        self.crew.executor.progress(f"clustering level {depth}", None)
        self.levels = max(self.levels, depth + 1)
        resolution = self.params.resolution * (FINER if within or not depth else 1)
        rules = Rules(resolution, ROUND_OFF, rounds, SETTLED_GAIN, within)
        return move(self.crew, level, self.crew.one(open_state, level), rules, self.seed)

    def _fits(self, level: Level) -> bool:
        return fits_whole(level.vertices, level.entries, self.crew.size, self.crew.shards)

    def _finish(self, level: Level, start: Record | None) -> tuple[State, float]:
        self.crew.executor.progress("finishing on one worker", None)
        place = self.seed, self.crew.rounds
        return self.crew.one(_solve_whole, level, start, self.params, self.group_margin, place)

    def _project(self, level: Level, parts: State, coarse: Level, above: State) -> State:
        """Give up a coarse level for the communities that it found, as labels of the finer one."""
        state = self.crew.one(open_state, level, parts.labels, above.labels)
        self.crew.discard(parts.shelf, above.shelf, *(piece.shelf for piece in coarse.pieces))
        return state


def _lift(desk: Desk, parts: State, state: State) -> Record:
    """Return the community of each part."""
    above = np.empty(parts.count, np.uint32)
    above[load_labels(desk, parts.labels)] = load_labels(desk, state.labels)
    return desk.keep(above)


def _solve_whole(
    desk: Desk,
    level: Level,
    start: Record | None,
    params: LeidenParams,
    margin: float,
    place: tuple[int, int],
) -> tuple[State, float]:
    """Return the communities of a level that fits in one task, and their gain over `start`."""
    rows = join_rows([piece.rows(desk) for piece in level.pieces])
    network = Network(*rows[:3], np.broadcast_to(rows.strength, (level.vertices, 2)).copy(), level.total)
    optimiser = Optimiser(params.resolution, random_state(*place, "whole"), desk.stop, margin=margin)
    gain = 0.0
    if start is None:
        labels = find_communities(network, optimiser, CYCLES[params.effort])
    else:
        labels = load_labels(desk, start)
        gain = optimiser.settle(network, labels)
        for _ in range(CYCLES[params.effort]):
            gain += (more := optimiser.regroup(network, labels))
            if more < WORTHWHILE_GAIN / 4:
                break
    return State(int(labels.max()) + 1, desk.save([[labels]])), gain
