"""The middle stages of a sharded import: sending rows to ranges of the sorted edges, and merging each range.

All rows of an edge have one key, so they meet in one range, where the ordinary merging takes them.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from math import ceil
from secrets import token_hex
from typing import Any, NamedTuple

import numpy as np

from cutset.core.blocks.exchange import Array, ArrayFile, ArrayRef, Inbox, TaskIO, all_to_all, join_records
from cutset.core.blocks.stages import Stages
from cutset.core.errors import LimitError
from cutset.core.graph.edges import Merging, distinct_edges, edge_keys
from cutset.io.read.draft import with_reverse_arcs, without_dropped
from cutset.io.read.sharded.spilling import MergeRules, Spilled
from cutset.io.stored_graph import EdgeFile, read_edge_file, write_edge_file

MERGING_BYTES_PER_BYTE = 6
"""The memory that merging takes, for each byte of the rows."""
_BYTES_PER_ROW = 16
_SORTING_BYTES_PER_ROW = 96
"""The memory that a sender takes to sort one block by range."""


class GraphFolder(NamedTuple):
    """Where the graph is being written."""

    filesystem: Any
    path: str


@dataclass(frozen=True)
class MergedRange:
    file: EdgeFile
    merging: Merging
    """As if the range were the whole table."""
    loops: int
    repeated: tuple[int, int] | None = None
    """If repeats are an error, the ends of the first."""


def merging_bytes(spilled: Spilled, wanted_senders: int, usable_bytes: float) -> tuple[int, float]:
    """Return how many tasks are to send the rows, and the memory that a task of these stages takes.

    Each range reads from every sender. So a sender takes as many blocks as half a worker's memory holds,
    which keeps the reads few and large.
    """
    # A range may be twice as large as planned.
    merging = 2 * spilled.block_rows * _BYTES_PER_ROW * MERGING_BYTES_PER_BYTE
    block_bytes = spilled.block_rows * _BYTES_PER_ROW * (1 + spilled.rules.two_way)
    working = 4 * spilled.vertices + spilled.block_rows * _SORTING_BYTES_PER_ROW
    most_blocks = max((min(usable_bytes, 2**40) / 2 - working) // block_bytes, 1)
    blocks = max(len(spilled.blocks), 1)
    senders = max(min(blocks, wanted_senders), ceil(blocks / most_blocks))
    return senders, max(merging, working + ceil(blocks / senders) * block_bytes)


def merge_spilled(
    stages: Stages, folder: GraphFolder, spilled: Spilled, senders: int, usable_bytes: float
) -> list[MergedRange]:
    """Write the distinct edges to `folder`, as a file for each range."""
    rules = spilled.rules
    folder.filesystem.makedirs(folder.path, exist_ok=True)
    calls = [(rules, spilled.positions, spilled.blocks[first::senders]) for first in range(senders)]
    sent = stages.map(_send_to_ranges, calls)
    stages.discard(*spilled.blocks)
    inboxes = all_to_all(sent)
    if (need := MERGING_BYTES_PER_BYTE * max(inbox.nbytes for inbox in inboxes)) > usable_bytes:
        raise LimitError(
            f"{spilled.name}: one edge is repeated in so many rows that merging them would need about "
            f"{need / 1e9:,.2f} GB of memory, and a worker can spare {usable_bytes / 1e9:,.2f} GB; "
            "add them up beforehand, or give the workers more memory"
        )
    ranges = stages.map(_merge_range, [(folder, rules, inbox) for inbox in inboxes])
    if total_merging(ranges).mirrored:
        return ranges
    summed = iter(stages.map(_count_both_rows, [(folder, part) for part in ranges if part.merging.mirrored]))
    return [next(summed) if part.merging.mirrored else part for part in ranges]


def _send_to_ranges(
    task_io: TaskIO, rules: MergeRules, positions: ArrayRef, blocks: Sequence[ArrayRef]
) -> ArrayFile:
    """Store a record for each range, with the sources, targets and weights of these blocks' rows in it."""
    sides = task_io.load(positions)
    no_rows: list[Array] = [np.empty(0, np.uint32), np.empty(0, np.uint32), np.empty(0)]
    by_block = [_split_by_range(task_io.load(block), sides, rules) for block in blocks]
    return task_io.save(
        join_records([no_rows, *(rows[number] for rows in by_block)]) for number in range(rules.ranges)
    )


def _split_by_range(block: list[Array], sides: list[Array], rules: MergeRules) -> list[list[Array]]:
    source, target, weights = with_reverse_arcs(
        sides[0].take(block[0]),
        sides[-1].take(block[1]),
        block[2] if len(block[2]) else None,
        block[3] if rules.two_way else None,
    )
    source, target, weights = without_dropped(source, target, weights)
    ranges = np.searchsorted(rules.bounds, edge_keys(source, target, directed=rules.directed), "right")
    starts = [0, *np.cumsum(np.bincount(ranges, minlength=rules.ranges)).tolist()]
    order = np.argsort(ranges.astype(np.min_scalar_type(rules.ranges)), kind="stable")
    columns = source.take(order), target.take(order), np.empty(0) if weights is None else weights.take(order)
    return [[column[start:end] for column in columns] for start, end in pairwise(starts)]


def _new_name() -> str:
    """Name a file of edges. A worker that was thought lost may yet write, so no two tries share a name."""
    return f"edges-{token_hex(8)}.parquet"


def _merge_range(task_io: TaskIO, folder: GraphFolder, rules: MergeRules, inbox: Inbox) -> MergedRange:
    source, target, stored = join_records(task_io.load_all(inbox))
    if not len(source):
        return MergedRange(EdgeFile("", 0, False), Merging(), 0)
    repeated, strict = None, rules.duplicates == "error"
    given, duplicates = stored if len(stored) else None, "sum" if strict else rules.duplicates
    first, second, weights, merging = distinct_edges(source, target, given, rules.directed, duplicates, int)
    if strict and merging.merged:
        kept = slice(None) if given is None else given != 0
        keys = np.sort(edge_keys(source[kept], target[kept], directed=rules.directed))
        repeated = divmod(int(keys[(keys[1:] == keys[:-1]).argmax()]), 2**32)
    del source, target, stored, given
    weighted = weights is not None and bool((weights != 1).any())
    file = write_edge_file(*folder, _new_name(), [(first, second, weights)], weighted=weighted)
    return MergedRange(file, merging, int(np.count_nonzero(first == second)), repeated)


def total_merging(ranges: list[MergedRange]) -> Merging:
    """Return what merging all the rows together would have said."""
    linked = [
        part.merging.mirrored for part in ranges if part.file.edges + part.merging.cancelled > part.loops
    ]
    counts = ("rows", "zero_weight", "merged", "reciprocal", "cancelled")
    totals = {count: sum(getattr(part.merging, count) for part in ranges) for count in counts}
    return Merging(**totals, mirrored=bool(linked) and all(linked))


def _count_both_rows(task_io: TaskIO, folder: GraphFolder, part: MergedRange) -> MergedRange:
    """Rewrite a range that lists each edge in both directions, in a table that as a whole does not."""

    def doubled() -> Iterator[tuple[Array, Array, Array]]:
        for source, target, weights in read_edge_file(*folder, part.file):
            yield source, target, np.where(source == target, 1.0, 2.0) * (1 if weights is None else weights)

    weighted = any((block[2] != 1).any() for block in doubled())
    file = write_edge_file(*folder, _new_name(), doubled(), weighted=weighted)
    return replace(part, file=file, merging=replace(part.merging, mirrored=False))
