"""Tables that are read a block of rows at a time. A table in memory is the case of one block."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import pyarrow as pa

Transform = Callable[[pa.Table], pa.Table]


class BlockTable(ABC):
    """A table with a `vertex` column, such as a graph's vertices or a partition."""

    @abstractmethod
    def blocks(self) -> Iterator[pa.Table]:
        """Yield all the rows, in order."""

    @abstractmethod
    def near(self, ids: pa.ChunkedArray) -> Iterator[pa.Table]:
        """Yield blocks that have every row of these vertices, and perhaps other rows."""

    @abstractmethod
    def empty(self) -> pa.Table:
        """Return the columns, with no rows."""

    def map(self, transform: Transform) -> "BlockTable":
        """Return the table whose blocks are `transform` of this one's."""
        return _MappedTable(self, transform)

    def checking(self, check: Callable[[], None]) -> "BlockTable":
        """Return the same table, but call `check`, which may raise, for each block that is read."""

        def checked(block: pa.Table) -> pa.Table:
            check()
            return block

        return self.map(checked)

    def numbered_blocks(self) -> Iterator[tuple[slice, pa.Table]]:
        """Yield each block with the numbers of its rows."""
        start = 0
        for block in self.blocks():
            yield slice(start, start := start + len(block)), block

    def count_rows(self) -> int:
        return sum(map(len, self.blocks()))

    def has_column(self, name: str) -> bool:
        return name in self.empty().column_names


@dataclass(frozen=True)
class MemoryTable(BlockTable):
    table: pa.Table

    def blocks(self) -> Iterator[pa.Table]:
        yield self.table

    def near(self, ids: pa.ChunkedArray) -> Iterator[pa.Table]:
        yield self.table

    def empty(self) -> pa.Table:
        return self.table[:0]

    def map(self, transform: Transform) -> BlockTable:
        return MemoryTable(transform(self.table))


@dataclass(frozen=True)
class _MappedTable(BlockTable):
    table: BlockTable
    transform: Transform

    def blocks(self) -> Iterator[pa.Table]:
        return map(self.transform, self.table.blocks())

    def near(self, ids: pa.ChunkedArray) -> Iterator[pa.Table]:
        return map(self.transform, self.table.near(ids))

    def empty(self) -> pa.Table:
        return self.transform(self.table.empty())


def in_blocks(table: pa.Table | BlockTable) -> BlockTable:
    return table if isinstance(table, BlockTable) else MemoryTable(table)
