"""The plan of a sharded run: cluster and contract until one task can finish, then refine on the way back."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from cutset.core.blocks.exchange import ArrayRef, MemoryWorkspace, StageRunner, TaskIO
from cutset.core.blocks.shard_sizes import fits_whole
from cutset.core.blocks.sharded_network import Level, distribute, join_rows, load_labels
from cutset.core.executor import Context, run_task
from cutset.core.graph.arrays import Indices, Network
from cutset.core.methods.leiden.driver import CYCLES
from cutset.core.methods.leiden.multilevel import (
    ROUND_OFF,
    WORTHWHILE_GAIN,
    Optimiser,
    find_communities,
    singletons,
)
from cutset.core.methods.leiden.params import LeidenParams
from cutset.core.methods.leiden.sharded.components import split_communities
from cutset.core.methods.leiden.sharded.contraction import contract_level
from cutset.core.methods.leiden.sharded.local_moving import Rules, State, close_gaps, move, open_state
from cutset.core.methods.method import Job, Outcome
from cutset.core.methods.warm_start import starting_labels
from cutset.core.primitives.contraction import renumber
from cutset.core.runtime.seeds import random_state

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
    workspace, start, details = run_task(job.executor, "site", _prepare, job.initial)
    stages = StageRunner(job.executor, workspace, job.size, job.params.shards or 1)
    record, figures = sharded_leiden(
        stages, job.params, job.seed, None if start is None else stages.one(keep_start, start)
    )
    return Outcome(stages.one(load_labels, record), details | figures | {"bytes_moved": stages.bytes_moved})


def _prepare(
    context: Context, initial: pa.Table | None
) -> tuple[MemoryWorkspace, Indices | None, dict[str, int]]:
    graph = context.graph
    start, details = (None, {}) if initial is None else starting_labels(graph, initial, connected=False)
    return MemoryWorkspace(graph), start, details


def keep_start(task_io: TaskIO, labels: Indices) -> ArrayRef:
    """Store labels to start from, numbered so that it does not matter what their groups were called."""
    close_gaps(labels, int(labels.max()) + 1)
    renumber(labels, singletons(len(labels)))
    return task_io.keep(labels)


def sharded_leiden(
    stages: StageRunner, params: LeidenParams, seed: int, start: ArrayRef | None
) -> tuple[ArrayRef, dict[str, Any]]:
    """Return connected communities, numbered from 0, and details for the summary."""
    stages.executor.progress("sharding", None)
    level = distribute(stages)
    search = _Search(stages, params, seed, ROUND_OFF if start is None else max(params.min_gain, ROUND_OFF))
    if start is None:
        state, gain = search.merge(level, 0)
        cycles = CYCLES[params.effort] - 1 if gain > PROMISING_GAIN else 0
    else:
        state, _ = search.settle(level, stages.one(open_state, level, start), 0)
        cycles = CYCLES[params.effort]
    for _ in range(cycles):
        state, gain = search.regroup(level, state, 0)
        if gain < WORTHWHILE_GAIN:
            break
    stages.executor.progress("connecting", None)
    labels = split_communities(stages, level, state.labels)
    stages.discard(start, state.array_file, *(piece.array_file for piece in level.pieces))
    return labels, {"shards": stages.shards, "sharded_levels": search.levels, "rounds": stages.rounds}


@dataclass
class _Search:
    """`Optimiser`'s steps, on levels in pieces. Each takes the depth of its level: 0 for the graph itself."""

    stages: StageRunner
    params: LeidenParams
    seed: int
    group_margin: float
    levels: int = 0

    def merge(self, level: Level, depth: int) -> tuple[State, float]:
        """Return communities grown from single vertices, and what the last refinement gained."""
        clusters, gain = self._cluster(level, depth, CLUSTERING_ROUNDS, None)
        if depth and (clusters.count == level.vertices or gain <= STALLED_GAIN):
            return clusters, 0.0
        coarse = contract_level(self.stages, level, clusters)
        above = self._finish(coarse, None)[0] if self._fits(coarse) else self.merge(coarse, depth + 1)[0]
        return self.settle(level, self._project(level, clusters, coarse, above), depth)

    def regroup(self, level: Level, state: State, depth: int) -> tuple[State, float]:
        """Give up `state` for one in which parts of its communities have moved. Also return the gain."""
        stages = self.stages
        parts, gain = self._cluster(level, depth, SPLITTING_ROUNDS, state.labels)
        if parts.count == level.vertices or gain <= STALLED_GAIN:
            stages.discard(parts.array_file)
            return state, 0.0
        coarse = contract_level(stages, level, parts)
        lifted = stages.one(_lift, parts, state)
        if self._fits(coarse):
            above, gain = self._finish(coarse, lifted)
        else:
            above, gain = self.settle(coarse, stages.one(open_state, coarse, lifted), depth + 1)
            above, more = self.regroup(coarse, above, depth + 1)
            gain += more
        stages.discard(lifted, state.array_file)
        state = self._project(level, parts, coarse, above)
        state, more = self.settle(level, state, depth) if gain else (state, 0.0)
        return state, gain + more

    def settle(self, level: Level, state: State, depth: int) -> tuple[State, float]:
        self.stages.executor.progress(f"refining level {depth}", None)
        margin = self.group_margin if depth else ROUND_OFF
        rules = Rules(self.params.resolution, margin, SETTLING_ROUNDS, SETTLED_GAIN)
        return move(self.stages, level, state, rules, self.seed)

    def _cluster(self, level: Level, depth: int, rounds: int, within: ArrayRef | None) -> tuple[State, float]:
        self.stages.executor.progress(f"clustering level {depth}", None)
        self.levels = max(self.levels, depth + 1)
        resolution = self.params.resolution * (FINER if within or not depth else 1)
        rules = Rules(resolution, ROUND_OFF, rounds, SETTLED_GAIN, within)
        return move(self.stages, level, self.stages.one(open_state, level), rules, self.seed)

    def _fits(self, level: Level) -> bool:
        return fits_whole(level.vertices, level.entries, self.stages.size, self.stages.shards)

    def _finish(self, level: Level, start: ArrayRef | None) -> tuple[State, float]:
        self.stages.executor.progress("finishing on one worker", None)
        place = self.seed, self.stages.rounds
        return self.stages.one(_solve_whole, level, start, self.params, self.group_margin, place)

    def _project(self, level: Level, parts: State, coarse: Level, above: State) -> State:
        """Give up a coarse level for the communities that it found, as labels of the finer one."""
        state = self.stages.one(open_state, level, parts.labels, above.labels)
        self.stages.discard(
            parts.array_file, above.array_file, *(piece.array_file for piece in coarse.pieces)
        )
        return state


def _lift(task_io: TaskIO, parts: State, state: State) -> ArrayRef:
    """Return the community of each part."""
    above = np.empty(parts.count, np.uint32)
    above[load_labels(task_io, parts.labels)] = load_labels(task_io, state.labels)
    return task_io.keep(above)


def _solve_whole(
    task_io: TaskIO,
    level: Level,
    start: ArrayRef | None,
    params: LeidenParams,
    margin: float,
    place: tuple[int, int],
) -> tuple[State, float]:
    """Return the communities of a level that fits in one task, and their gain over `start`."""
    rows = join_rows([piece.rows(task_io) for piece in level.pieces])
    network = Network(*rows[:3], np.broadcast_to(rows.strength, (level.vertices, 2)).copy(), level.total)
    optimiser = Optimiser(params.resolution, random_state(*place, "whole"), task_io.stop, margin=margin)
    gain = 0.0
    if start is None:
        labels = find_communities(network, optimiser, CYCLES[params.effort])
    else:
        labels = load_labels(task_io, start)
        gain = optimiser.settle(network, labels)
        for _ in range(CYCLES[params.effort]):
            gain += (more := optimiser.regroup(network, labels))
            if more < WORTHWHILE_GAIN / 4:
                break
    return State(int(labels.max()) + 1, task_io.save([[labels]])), gain
