"""Finding memberships in stages, each of whose tasks holds the ties of one piece of the vertices.

Overlaps distort the test that looks for them, in two ways. They raise the mixing that chance is measured by.
And a bridge's neighbours seem tied to its first community, although it is the bridge that belongs to theirs.
So the test is made in rounds, each of which sets aside the ties that the round before it has explained.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from cutset.core.blocks.exchange import ArrayFile, ArrayRef, Inbox, TaskIO, all_to_all, join_records
from cutset.core.blocks.shard_sizes import MAX_SHARDS, WAVES, load_of, piece_load
from cutset.core.blocks.stages import GraphStages
from cutset.core.graph.graph import GraphSize
from cutset.core.memberships.chance import (
    FALSE_DISCOVERY_RATE,
    ROUND_OFF,
    Evidence,
    Mask,
    TieStates,
    Totals,
    choose_cutoff,
    count_discoveries,
    weigh,
)
from cutset.core.memberships.ties import (
    Piece,
    Positions,
    add_up,
    by_direction,
    gather_ties,
    pair_keys,
    send_to_pieces,
)

ROUNDS = 3
PIECE_LOAD = 2**19
"""The load of a piece when all are worked on in one process. It bounds the working memory."""
BYTES_PER_LOAD = 170
"""A task's memory for each unit of its piece's load, at worst: when every tie leaves its community."""
BYTES_PER_VERTEX = 24
BYTES_PER_COMMUNITY = 100
SCRATCH_BYTES_PER_LOAD = 60


class _Verdict(NamedTuple):
    """The outcome of a round for one piece."""

    evidence: ArrayRef
    cutoff: float

    def listed(self, task_io: TaskIO) -> Mask:
        """Return which candidates are memberships."""
        return Evidence(*task_io.load(self.evidence)).p_value <= self.cutoff


def shards_in_one_process(size: GraphSize) -> int:
    return min(-(-load_of(size.vertices, 2 * size.edges) // (WAVES * PIECE_LOAD)), MAX_SHARDS)


def task_bytes(size: GraphSize, communities: int, shards: int) -> int:
    """Return the most memory that one task takes."""
    beside = BYTES_PER_VERTEX * size.vertices + BYTES_PER_COMMUNITY * communities
    return BYTES_PER_LOAD * piece_load(size, shards) + beside


def shards_that_fit(size: GraphSize, communities: int, least: int, memory_bytes: float) -> int:
    """Return the fewest shards, from `least`, whose tasks fit in this memory, or else the most allowed."""
    counts = range(least, MAX_SHARDS)
    return least + bisect_left(counts, True, key=lambda n: task_bytes(size, communities, n) <= memory_bytes)


def bytes_in_one_process(size: GraphSize, communities: int) -> int:
    """Return the most memory that the stages take if their scratch files are in memory too."""
    scratch = SCRATCH_BYTES_PER_LOAD * load_of(size.vertices, 2 * size.edges)
    return scratch + task_bytes(size, communities, shards_in_one_process(size))


def find_in_stages(stages: GraphStages, labels: ArrayRef) -> list[ArrayRef]:
    """Return the memberships of each piece, as records for `membership_blocks`."""
    pieces, bounds = gather_ties(stages, labels)
    states = stages.map(_set_aside, [(piece,) for piece in pieces])
    # Many overlaps could hide one another for good, so the first round is lenient.
    verdicts = _test_all(stages, labels, pieces, states, FALSE_DISCOVERY_RATE)
    for _ in range(ROUNDS - 1):
        calls = list(zip(pieces, verdicts, strict=True))
        claims = stages.map(_claim_ties, [(*call, bounds) for call in calls])
        states = stages.map(_set_aside, zip(pieces, verdicts, all_to_all(claims), strict=True))
        stages.discard(*claims, *(verdict.evidence for verdict in verdicts))
        verdicts = _test_all(stages, labels, pieces, states)
    found = stages.map(_list_memberships, zip(pieces, verdicts, strict=True))
    stages.discard(*pieces, *(verdict.evidence for verdict in verdicts))
    return found


def membership_blocks(
    task_io: TaskIO, found: Sequence[ArrayRef], keys: Callable[[Positions], pa.Table]
) -> Iterator[pa.Table]:
    """Yield the table a piece at a time. `keys` gives the `vertex`, and any `side`, at some positions."""
    for record in found:
        position, community, share = task_io.load(record)
        table = keys(position.astype(np.int64)).add_column(1, "community", pa.array(community, pa.int64()))
        yield table.add_column(2, "share", pa.array(share))


def _test_all(
    stages: GraphStages,
    labels: ArrayRef,
    pieces: Sequence[ArrayFile],
    states: Sequence[ArrayFile],
    cutoff: float | None = None,
) -> list[_Verdict]:
    """Test every candidate. Unless a `cutoff` is given, the false discovery rate decides it."""
    totals = stages.one(_add_totals, labels, [file[1] for file in states])
    tested = stages.map(_test, [(*call, totals) for call in zip(pieces, states, strict=True)])
    stages.discard(totals, *states)
    if cutoff is None:
        cutoff = choose_cutoff(np.sum([counts for _, counts in tested], axis=0), stages.size.vertices)
    return [_Verdict(evidence, cutoff) for evidence, _ in tested]


def _claim_ties(task_io: TaskIO, stored: ArrayFile, verdict: _Verdict, bounds: Positions) -> ArrayFile:
    """Tell the neighbour at the end of each tie of a membership how large that membership's share is."""
    vertices, candidates, crossing = Piece.load(task_io, stored)
    claimed = verdict.listed(task_io)[crossing.candidate]
    candidate = crossing.candidate[claimed]
    claimant = vertices.position[candidates.vertex[candidate]]
    return send_to_pieces(
        task_io, bounds, [crossing.neighbour[claimed], claimant, candidates.share[candidate]]
    )


def _set_aside(
    task_io: TaskIO, stored: ArrayFile, verdict: _Verdict | None = None, claims: Inbox | None = None
) -> ArrayFile:
    """Store the states of a piece's ties, and then what the piece adds to its communities' totals."""
    vertices, candidates, crossing = Piece.load(task_io, stored)
    vertex = candidates.vertex[crossing.candidate]
    counted, stray = np.ones((2, len(vertex)), bool)
    exposure = np.ones(len(vertices.position))
    if verdict is not None and claims is not None:
        listed, landing = verdict.listed(task_io), Evidence(*task_io.load(verdict.evidence)).landing
        stray = ~listed[crossing.candidate]
        exposure -= np.minimum(add_up(candidates.vertex, landing * listed, len(exposure)), 1)
        own, claimant, share = join_records(task_io.load_all(claims))
        ties = np.searchsorted(
            pair_keys(vertices.position[vertex], crossing.neighbour), pair_keys(own, claimant)
        )
        stray[ties] = False
        # Of two vertices that each seem to belong to the other's community, the greater share has the tie.
        counted[ties] = share <= candidates.share[crossing.candidate[ties]] * (1 + ROUND_OFF)
    present, place = np.unique(vertices.community, return_inverse=True)
    volume, exposed = (
        [add_up(place, row * part, len(present)) for row in vertices.ties] for part in (1, exposure)
    )
    strays = by_direction(place[vertex], crossing.amount * stray, crossing.outward, len(present))
    return task_io.save([TieStates(counted, stray), [present, *volume, *strays, *exposed]])


def _add_totals(task_io: TaskIO, labels: ArrayRef, parts: Sequence[ArrayRef]) -> ArrayRef:
    sums = np.zeros((6, int(task_io.load(labels)[0].max()) + 1))
    for part in parts:
        present, *rows = task_io.load(part)
        sums[:, present] += rows
    return task_io.keep(*Totals(*np.split(sums, 3)))


def _test(
    task_io: TaskIO, stored: ArrayFile, states: ArrayFile, totals: ArrayRef
) -> tuple[ArrayRef, Positions]:
    piece = Piece.load(task_io, stored)
    evidence = weigh(piece, TieStates(*task_io.load(states[0])), Totals(*task_io.load(totals)))
    return task_io.keep(*evidence), count_discoveries(evidence.p_value)


def _list_memberships(task_io: TaskIO, stored: ArrayFile, verdict: _Verdict) -> ArrayRef:
    """Store each vertex's own community, followed by its others by falling share."""
    vertices, candidates, _ = Piece.load(task_io, stored)
    listed = np.flatnonzero(verdict.listed(task_io))
    # Rounding keeps round-off from ordering equal shares, so that they stay in order of community.
    listed = listed[np.lexsort((-candidates.share[listed].round(9), candidates.vertex[listed]))]
    vertex = candidates.vertex[listed].astype(np.int64)
    return task_io.keep(
        np.insert(vertices.position, vertex + 1, vertices.position[vertex]),
        np.insert(vertices.community, vertex + 1, candidates.community[listed]),
        np.insert(vertices.share, vertex + 1, candidates.share[listed]),
    )
