"""Finding a stored result's vertices by any part of an id or a name.

Each id and name is folded to its plain letters and digits. These entries are thought of as one long text,
the shortest first, with a zero byte before each. The index lists, for every three bytes in a row (a
trigram), the places of that text where they stand. A query matches where its trigrams stand at the right
distances from each other, so no id is read to find it. Earlier places are better matches, and so a search
ends as soon as it has enough.

- `postings`: a trigram and a place in each integer, sorted;
- `entries`: the position of each entry's vertex. Its facts say how many entries have each length.

The index is written when a result is first searched, and serves all its levels.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from math import isqrt

import numpy as np
import pyarrow as pa
from fsspec import AbstractFileSystem
from numpy.typing import NDArray

from cutset.core.blocks.exchange import TaskIO
from cutset.core.blocks.external_sort import HELD_ROWS, sort_blocks
from cutset.core.blocks.stages import GraphStages
from cutset.core.explanations import NAME, has_names
from cutset.core.graph.graph import GraphSize
from cutset.io.store.parquet_file import VERTICES_PER_GROUP, StoredTable, write_blocks
from cutset.io.store.result_index import ResultFolder
from cutset.io.text.folding import fold

Integers = NDArray[np.int64]
ReadGroup = Callable[[int], Integers]

SEARCH_LAYOUT = 1
"""Raise this when the files or the folding change, so that earlier results are indexed anew."""
POSTINGS_PER_GROUP = 2**16
TEXT_BYTES_PER_BLOCK = 2**18
_PLACE_BITS = 39
_LAST_PLACE = 2**_PLACE_BITS - 1
_REMEMBERED_GROUPS = 32


class _Text:
    """Where the entries stand in the long text, given how many there are of each length."""

    def __init__(self, lengths: Iterable[int], counts: Iterable[int]) -> None:
        self.lengths, entries = np.fromiter(lengths, np.int64), np.fromiter(counts, np.int64)
        self._first_entries = np.append(0, np.cumsum(entries))
        self._first_places = np.append(0, np.cumsum(entries * (self.lengths + 1)))
        self.entries, self.places = int(self._first_entries[-1]), int(self._first_places[-1])

    def first_entries(self) -> Integers:
        return self._first_entries[:-1].copy()

    def entries_at(self, places: Integers) -> Integers:
        kinds = self._first_places.searchsorted(places, "right") - 1
        before = (places - self._first_places[kinds]) // (self.lengths[kinds] + 1)
        return np.asarray(self._first_entries[kinds] + before)

    def places_of(self, entries: Integers) -> Integers:
        kinds = self._first_entries.searchsorted(entries, "right") - 1
        before = (entries - self._first_entries[kinds]) * (self.lengths[kinds] + 1)
        return np.asarray(self._first_places[kinds] + before)


class SearchIndex:
    """Opening raises `FileNotFoundError` until the index is written. A search holds only a few row groups."""

    def __init__(self, filesystem: AbstractFileSystem, path: str) -> None:
        self._entries, self._postings = (
            StoredTable(filesystem, f"{path}/{_filename(name)}") for name in ("entries", "postings")
        )
        self._text = _Text(**self._entries.facts)
        ranges = self._postings.ranges if self._text.entries else []
        self._least, self._most = np.array(ranges, np.int64).reshape(-1, 2).T.copy()

    def find(self, text: str, limit: int) -> list[int]:
        """Return the positions of up to `limit` vertices: those that begin with the text, then others."""
        pattern = fold(pa.array([text]))[0].tobytes()
        found: dict[int, None] = {}
        with self._postings.group_reader() as read_rows:
            read = lru_cache(_REMEMBERED_GROUPS)(lambda group: read_rows(group).column(0).to_numpy())
            for wanted in (b"\0" + pattern, pattern):
                if pattern and len(found) < limit:
                    match = self._match_short if len(wanted) < 3 else self._match
                    # Both a vertex's id and its name may match.
                    entries = match(wanted, 2 * limit, read)
                    found |= dict.fromkeys(self._entries.take(entries).column(0).to_pylist())
        return list(found)[:limit]

    def _match(self, pattern: bytes, count: int, read: ReadGroup) -> Integers:
        """Return the first entries that hold a pattern of three bytes or more."""
        (offset, rarest), *others = self._rarest_cover(pattern)
        found, batch = np.empty(0, np.int64), count
        for group in self._groups(rarest, rarest | _LAST_PLACE):
            waiting = _places(read(group), rarest, rarest | _LAST_PLACE) - offset
            waiting = waiting[waiting >= 0]
            # Batches start small, since each candidate may cost a read for every common trigram.
            while len(waiting):
                starts, waiting, batch = waiting[:batch], waiting[batch:], min(2 * batch, POSTINGS_PER_GROUP)
                for distance, trigram in others:
                    if len(starts):
                        starts = starts[self._has(trigram + starts + distance, read)]
                if len(found := np.union1d(found, self._text.entries_at(starts))) >= count:
                    return found[:count]
        return found

    def _match_short(self, pattern: bytes, count: int, read: ReadGroup) -> Integers:
        """Return the first entries that hold one or two bytes, with which many trigrams may begin."""
        least, most = _key(pattern.ljust(3, b"\0")), _key(pattern.ljust(3, b"\xff")) | _LAST_PLACE
        found, cutoff = np.empty(0, np.int64), _LAST_PLACE
        for group in self._groups(least, most):
            first, last = int(self._least[group]), int(self._most[group])
            if first >> _PLACE_BITS == last >> _PLACE_BITS and first & _LAST_PLACE >= cutoff:
                continue
            places = _places(read(group), least, most)
            found = np.union1d(found, self._text.entries_at(places[places < cutoff]))[:count]
            if len(found) == count:
                cutoff = int(self._text.places_of(found[-1:])[0])
        return found

    def _rarest_cover(self, pattern: bytes) -> list[tuple[int, int]]:
        """Return offsets and trigrams that take in every byte of the pattern, the rarest first."""
        trigrams = [(offset, _key(pattern[offset : offset + 3])) for offset in range(len(pattern) - 2)]
        cover, covered = [], set[int]()
        trigrams.sort(key=lambda pair: len(self._groups(pair[1], pair[1] | _LAST_PLACE)))
        for offset, trigram in trigrams:
            if not covered.issuperset(own := range(offset, offset + 3)):
                cover.append((offset, trigram))
                covered.update(own)
        return cover

    def _groups(self, least: int, most: int) -> range:
        return range(self._most.searchsorted(least), self._least.searchsorted(most, "right"))

    def _has(self, postings: Integers, read: ReadGroup) -> NDArray[np.bool_]:
        """Tell which of these sorted postings the index has."""
        groups, present = self._most.searchsorted(postings), np.zeros(len(postings), bool)
        for group in np.unique(groups[groups < len(self._most)]).tolist():
            span, stored = slice(*groups.searchsorted([group, group + 1])), read(group)
            present[span] = stored[stored.searchsorted(postings[span])] == postings[span]
        return present


def _key(trigram: bytes) -> int:
    return int.from_bytes(trigram) << _PLACE_BITS


def _places(postings: Integers, least: int, most: int) -> Integers:
    span = slice(postings.searchsorted(least), postings.searchsorted(most, "right"))
    return np.asarray(postings[span] & _LAST_PLACE)


def search_index_bytes(size: GraphSize) -> int:
    """Return the memory that writing the index takes."""
    text = _most_text_bytes(size)
    row_group = text * min(VERTICES_PER_GROUP, size.vertices) // size.vertices
    blocks = 16 * row_group + 80 * min(text, TEXT_BYTES_PER_BLOCK)
    return 2**23 + 8 * size.vertices + blocks + 48 * min(text, _held_postings(size))


def write_search_index(stages: GraphStages, folder: ResultFolder) -> None:
    """Write the index in one task. Each file appears only once it is whole, so two callers may do it."""
    stages.one(_write, folder, _held_postings(stages.size))


def _most_text_bytes(size: GraphSize) -> int:
    return (size.id_bytes or 20 * size.vertices) + size.attribute_bytes


def _held_postings(size: GraphSize) -> int:
    """Return how many the sort holds. With the root of their number, its reads grow only as they do."""
    return max(HELD_ROWS, 256 * isqrt(_most_text_bytes(size)))


def _write(task_io: TaskIO, folder: ResultFolder, held: int) -> None:
    vertices, counts = folder.open_vertices(), Counter[int]()
    for _, _, lengths in _entry_blocks(task_io, vertices):
        counts.update(dict(np.transpose(np.unique(lengths, return_counts=True)).tolist()))
    facts = {"lengths": sorted(counts), "counts": [counts[length] for length in sorted(counts)]}
    text = _Text(**facts)
    owners, next_entries = np.empty(text.entries, np.uint32), text.first_entries()

    def postings() -> Iterator[list[Integers]]:
        yield [np.empty(0, np.int64)]
        for positions, letters, lengths in _entry_blocks(task_io, vertices):
            kinds, order = text.lengths.searchsorted(lengths), np.lexsort((positions, lengths))
            in_order, entries = kinds[order], np.empty(len(kinds), np.int64)
            entries[order] = next_entries[in_order] + np.arange(len(order)) - in_order.searchsorted(in_order)
            np.add.at(next_entries, kinds, 1)
            owners[entries] = positions
            yield [_postings(letters, lengths, text.places_of(entries))]

    ordered = sort_blocks(task_io, postings(), text.places, "postings", held)
    with folder.create(_filename("postings")) as file:
        tables = (pa.table({"posting": keys}) for (keys,) in ordered)
        write_blocks(tables, file, POSTINGS_PER_GROUP, ["posting"])
    with folder.create(_filename("entries")) as file:
        write_blocks([pa.table({"position": owners})], file, VERTICES_PER_GROUP, ["position"], facts)


def _entry_blocks(
    task_io: TaskIO, vertices: StoredTable
) -> Iterator[tuple[Integers, NDArray[np.uint8], Integers]]:
    """Yield the entries that have any letters: their vertices' positions, their bytes and their lengths."""
    start = 0
    for group in vertices.scan(["vertex", *[NAME] * has_names(vertices.schema)]):
        step = max(len(group) * TEXT_BYTES_PER_BLOCK // max(group.nbytes, 1), 1)
        for rows in group.to_batches(step):
            task_io.stop.check()
            letters, lengths = fold(pa.concat_arrays([cells.cast(pa.large_string()) for cells in rows]))
            positions = np.tile(np.arange(start, start := start + len(rows)), rows.num_columns)
            yield positions[lengths > 0], letters, lengths[lengths > 0]


def _postings(letters: NDArray[np.uint8], lengths: Integers, places: Integers) -> Integers:
    """Return a posting for the zero before each entry and for each of its bytes. Zeros pad its end."""
    starts = np.cumsum(lengths) - lengths
    text = np.append(np.insert(letters, starts, 0), np.zeros(2, np.uint8))
    postings = np.repeat(places - starts - np.arange(len(starts)), lengths + 1) + np.arange(len(text) - 2)
    for shift, column in ((16, text[:-2]), (8, text[1:-1]), (0, text[2:] * (text[1:-1] > 0))):
        postings |= column.astype(np.int64) << _PLACE_BITS + shift
    return postings


def _filename(name: str) -> str:
    return f"search{SEARCH_LAYOUT}-{name}.parquet"
