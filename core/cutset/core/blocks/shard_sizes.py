"""How large the pieces of a sharded run are. Only the graph's size and the number of shards decide."""

from bisect import bisect_left
from collections.abc import Mapping
from typing import Any

from cutset.core.graph.graph import GraphSize

WAVES = 4
"""A shard has this many pieces. One piece of each shard moves at a time, against the others' labels."""
MAX_SHARDS = 256
"""Every piece sends a record to every other, so the reads of an exchange grow with the square of this."""
VERTEX_LOAD = 2
"""A vertex takes the memory and time of this many entries."""

BYTES_PER_LOAD = 90
"""The memory for each unit of a piece's load, at worst: when every entry leads to another community."""
BYTES_BESIDE_A_PIECE = 16
"""For each vertex of the graph: its label, its community's totals, and the community that confines it."""
BYTES_PER_VERTEX = 52
"""The memory of the tasks that hold no piece: numbering, scoring and indexing the communities."""
SIGNED_FACTOR = 2
"""A signed graph takes up to this many times those figures, as it has more strengths for each community."""
IDS_AT_ONCE = 2**19
ID_COPIES = 4
"""Storing and indexing a result hold so many copies of `IDS_AT_ONCE` text ids, or of a sixteenth of all."""
SECONDS_PER_TASK = 4.5e-3
SECONDS_PER_RECORD = 4e-5
SMALL_BYTES = 2**24
"""Every worker has this much to spare."""


def is_sharded(params: Mapping[str, Any]) -> bool:
    """Tell whether a job's resolved parameters, as its record or summary has them, ask for shards."""
    return bool((params.get("shards") or 1) > 1)


def load_of(vertices: int, entries: int) -> int:
    """Return the load of some rows of a network, which is the measure by which pieces are made equal."""
    return entries + VERTEX_LOAD * vertices


def piece_load(size: GraphSize, shards: int) -> int:
    return -(-load_of(size.vertices, 2 * size.edges) // (WAVES * shards))


def task_bytes(size: GraphSize, shards: int) -> int:
    """Return the most memory that a task of a sharded run takes."""
    moving = BYTES_PER_LOAD * piece_load(size, shards) + BYTES_BESIDE_A_PIECE * size.vertices
    factor = SIGNED_FACTOR if size.signed else 1
    ids = ID_COPIES * int(size.id_bytes * min(max(IDS_AT_ONCE / size.vertices, 1 / 16), 1))
    return max(factor * moving, factor * BYTES_PER_VERTEX * size.vertices + ids, SMALL_BYTES)


def overhead_seconds(size: GraphSize, shards: int) -> float:
    """Return what a run's tasks and exchanges cost on a cluster, however little there is in each."""
    pieces = min(WAVES * shards, size.vertices)
    tasks = 60 + 6 * shards + 14 * pieces
    return SECONDS_PER_TASK * tasks + SECONDS_PER_RECORD * WAVES * shards * pieces


def fewest_shards(size: GraphSize, memory_bytes: float) -> int:
    """Return the fewest shards whose tasks fit in this memory, or else the fewest that need the least."""
    enough = max(memory_bytes, task_bytes(size, MAX_SHARDS))
    return 2 + bisect_left(range(2, MAX_SHARDS), True, key=lambda shards: task_bytes(size, shards) <= enough)


def fits_whole(vertices: int, entries: int, size: GraphSize, shards: int) -> bool:
    """Tell whether one task can finish a contracted network, in the memory that a piece takes."""
    return 24 * entries + 150 * vertices <= max(BYTES_PER_LOAD * piece_load(size, shards), SMALL_BYTES)
