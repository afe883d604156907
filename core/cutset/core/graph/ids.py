"""Vertex ids: their types, their canonical order and their positions."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from cutset.core.arrays import Indices
from cutset.core.errors import InputError, LimitError

if TYPE_CHECKING:
    from cutset.core.graph.text_codes import TextCodes

MAX_VERTICES = 2**31 - 1
INTEGER_PATTERN = r"0|-?[1-9]\d*"
"""An integer as it is written plainly."""
WITH_POINT_PATTERN = rf"({INTEGER_PATTERN})\.0+"
"""An integer as pandas and R write it once it has been a float: `7.0`. The group is the integer."""
_SLICE = 2**20
"""How many ids are numbered at a time."""
_MAX_BUFFERED_TEXT_BYTES = 2**25
"""Beyond this, text ids are encoded as they arrive, and not all together at the end."""
Item = TypeVar("Item")


def id_column(values: Any) -> pa.ChunkedArray:
    """Return ids from Arrow, NumPy or a list as an Arrow column of integers or text."""
    if not isinstance(values, pa.Array | pa.ChunkedArray):
        values = pa.array(values)
    column = values if isinstance(values, pa.ChunkedArray) else pa.chunked_array([values])
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    if column.null_count:
        first = pc.index(column.is_null(), True).as_py() + 1
        raise InputError(f"row {first} has no vertex id ({column.null_count} such rows)")
    if pa.types.is_integer(column.type):
        return column
    if column.type == pa.uuid():
        return pa.chunked_array(map(uuids_as_text, column.chunks), pa.large_string())
    try:
        # Whole numbers turn into floats on their way through pandas or a stacked NumPy array.
        return column.cast(pa.int64() if pa.types.is_floating(column.type) else pa.large_string())
    except pa.ArrowException as error:
        raise InputError(f"vertex ids must be whole numbers or text, not {column.type}: {error}") from error


def uuids_as_text(uuids: pa.Array) -> pa.Array:
    """Return UUIDs as they are usually written: in lower case, with four hyphens."""
    count, stored = len(uuids), uuids.storage
    raw = memoryview(stored.buffers()[1] or b"")[16 * stored.offset : 16 * (stored.offset + count)]
    digits = np.frombuffer(raw.hex().encode(), np.uint8).reshape(count, 32)
    characters = np.ascontiguousarray(np.insert(digits, [8, 12, 16, 20], ord("-"), axis=1))
    offsets = np.arange(count + 1, dtype=np.int64) * 36
    text = pa.LargeStringArray.from_buffers(count, pa.py_buffer(offsets), pa.py_buffer(characters))
    return pc.if_else(stored.is_valid(), text, None) if stored.null_count else text


def common_type(columns: Sequence[pa.ChunkedArray]) -> list[pa.ChunkedArray]:
    """Cast id columns to the first of int64, uint64 and text that holds them all."""
    if all(pa.types.is_integer(column.type) for column in columns if len(column)):
        for kind in (pa.int64(), pa.uint64()):
            try:
                return [column.cast(kind) for column in columns]
            except pa.ArrowInvalid:
                continue
    return [column.cast(pa.large_string()) for column in columns]


def number_ids(columns: Iterable[Any]) -> tuple[pa.Array, list[Indices]]:
    """Return the distinct ids of the columns in sorted order, and each column as positions among them."""
    given = [id_column(column) for column in columns]
    if not all(pa.types.is_signed_integer(column.type) for column in given if len(column)):
        given = common_type(given)
    numbering = Numbering(len(given))
    for index, column in enumerate(given):
        for chunk in column.chunks:
            for start in range(0, len(chunk), _SLICE):
                numbering.add(index, chunk.slice(start, _SLICE))
    return numbering.finish()


class Numbering:
    """Numbers the ids of several columns as they arrive in chunks, keeping about four bytes a cell.

    Chunks are integers or text, without nulls. Unless one 64-bit type holds every id, all are text.
    """

    def __init__(self, columns: int) -> None:
        self._columns = columns
        self._integers: list[tuple[int, NDArray[Any]]] = []
        self._text: list[tuple[int, pa.Array]] = []
        self._text_bytes = 0
        self._codes: list[tuple[int, NDArray[Any]]] = []
        self._table: TextCodes | None = None

    @property
    def text_peak_bytes(self) -> int:
        """About the most memory that the text ids so far take, while their table grows and is sorted."""
        distinct = 0 if self._table is None else 5 * self._table.text_bytes + 140 * self._table.count
        return distinct + 3 * sum(texts.nbytes for _, texts in self._text)

    def add(self, column: int, chunk: pa.Array) -> None:
        if not len(chunk):
            return
        if not self._text_bytes and pa.types.is_integer(chunk.type):
            values = chunk.to_numpy()
            narrow = chunk.type == pa.int64() and values.min() >= 0 and values.max() < 2**31
            self._integers.append((column, values.astype(np.int32) if narrow else values))
            return
        self._integers_to_text()
        self._add_text(column, chunk)

    def finish(self) -> tuple[pa.Array, list[Indices]]:
        """Return the distinct ids in sorted order, and each column as positions among them."""
        if self._table is not None:
            dictionary, self._table = self._table.dictionary(), None
        elif self._integers:
            lowest = min(int(values.min()) for _, values in self._integers)
            span = max(int(values.max()) for _, values in self._integers) + 1
            if lowest >= 0 and span <= 2 * sum(len(values) for _, values in self._integers) + 2**12:
                return self._finish_dense(span)
            if lowest < 0 and span > 2**63:
                self._integers_to_text()
                return self.finish()
            kind = np.uint64 if span > 2**63 else np.int64
            dictionary = self._encode(
                [
                    (column, pa.array(values.astype(kind, copy=False)))
                    for column, values in _drain(self._integers)
                ]
            )
        else:
            dictionary = self._encode(list(_drain(self._text)))
        return self._positions(*sort_ids(dictionary), self._codes)

    def _integers_to_text(self) -> None:
        for column, values in _drain(self._integers):
            self._add_text(column, pa.array(values))

    def _add_text(self, column: int, chunk: pa.Array) -> None:
        self._text.append((column, chunk.cast(pa.large_string())))
        self._text_bytes += self._text[-1][1].nbytes
        # A small amount of text is left for Arrow to encode in `finish`, which needs no kernel.
        if self._text_bytes > _MAX_BUFFERED_TEXT_BYTES:
            from cutset.core.graph.text_codes import TextCodes

            self._table = self._table or TextCodes()
            self._codes += [(own, self._table.encode(texts)) for own, texts in _drain(self._text)]
            check_count(self._table.count)

    def _finish_dense(self, span: int) -> tuple[pa.Array, list[Indices]]:
        """Number integers below `span` with a table that has an entry for each, which needs no hashing."""
        present = np.zeros(span, bool)
        for _, values in self._integers:
            present[values] = True
        ids = np.flatnonzero(present)
        # Ids that count up without gaps, as most do, need no look-up.
        gapless = ids[0] + len(ids) == span
        rank = int(ids[0]) if gapless else np.cumsum(present, dtype=np.uint32) - np.uint32(1)
        return self._positions(pa.array(ids), rank, self._integers)

    def _positions(
        self, ids: pa.Array, rank: Indices | int, chunks: list[tuple[int, NDArray[Any]]]
    ) -> tuple[pa.Array, list[Indices]]:
        """Turn the chunks' codes into positions. `rank` maps each code, or is an offset to subtract."""
        check_count(len(ids))
        lengths = [sum(len(codes) for own, codes in chunks if own == index) for index in range(self._columns)]
        positions, filled = [np.empty(length, np.uint32) for length in lengths], [0] * self._columns
        for column, codes in _drain(chunks):
            place = slice(filled[column], filled[column] + len(codes))
            positions[column][place] = codes - rank if isinstance(rank, int) else rank.take(codes)
            filled[column] = place.stop
        return ids, positions

    def _encode(self, chunks: list[tuple[int, pa.Array]]) -> pa.Array:
        """Record the chunks' codes, and return the ids that they stand for."""
        if not chunks:
            return pa.array([], pa.int64())
        encoded = pa.chunked_array([chunk for _, chunk in chunks]).dictionary_encode().chunks
        for (column, _), codes in zip(chunks, encoded, strict=True):
            self._codes.append((column, codes.indices.to_numpy()))
        return encoded[-1].dictionary


def sort_ids(distinct: pa.Array) -> tuple[pa.Array, Indices]:
    """Return the ids in canonical order, and the new position of each."""
    order = pc.sort_indices(distinct).to_numpy().astype(np.uint32)
    # Arrow would keep the sort's scratch space, which is as large as the ids.
    if len(order) > _SLICE:
        pa.default_memory_pool().release_unused()
    return distinct.take(order), inverse_order(order)


def inverse_order(order: NDArray[np.integer[Any]]) -> Indices:
    """Return the place that each position has in `order`."""
    rank = np.empty(len(order), np.uint32)
    rank[order] = np.arange(len(order), dtype=np.uint32)
    return rank


def check_count(count: int) -> None:
    if count > MAX_VERTICES:
        raise LimitError(f"a graph can have at most {MAX_VERTICES:,} vertices")


def _drain(items: list[Item]) -> Iterator[Item]:
    """Yield a list's items in order while removing them, so that each is freed once it has been used."""
    items.reverse()
    while items:
        yield items.pop()


def are_integers(items: Sequence[Any]) -> bool:
    """Tell whether Python ids are all integers that fit int64."""
    kinds = set(map(type, items))
    if bool in kinds or not all(issubclass(kind, int | np.integer) for kind in kinds):
        return False
    return bool(min(items, default=0) >= -(2**63) and max(items, default=0) < 2**63)


def object_keys(items: Sequence[Any]) -> pa.Array:
    """Return the Arrow form of Python ids: int64 if they `are_integers`, and otherwise each `as_text`."""
    if are_integers(items):
        return pa.array(np.array(items, np.int64))
    return pa.array(items if set(map(type, items)) == {str} else map(as_text, items), pa.large_string())


def object_order(items: Sequence[Any]) -> tuple[pa.Array, Indices]:
    """Sort distinct Python ids canonically. Return their Arrow form, and where each was among `items`."""
    keys = object_keys(items)
    order = pc.sort_indices(keys).to_numpy().astype(np.uint32)
    keys = keys.take(order)
    if len(clashes := np.flatnonzero(pc.equal(keys[1:], keys[:-1]).to_numpy(zero_copy_only=False))):
        one, other = (items[place] for place in order[clashes[0] :][:2])
        if one == other:
            raise InputError(f"the vertex {one!r} is listed twice")
        raise InputError(f"two different vertex ids are both written {keys[clashes[0]].as_py()!r}")
    return keys, order


def as_text(item: object) -> str:
    """Return the text that stands for a Python id in Arrow and in the service."""
    # A set prints in hash order, which differs between processes.
    if isinstance(item, frozenset):
        return "{" + ", ".join(sorted(map(repr, item))) + "}"
    return str(item)
