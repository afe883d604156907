"""Finding the rows of an edge table that `skip_bad_rows` leaves out, where they would be refused."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cutset.core.graph.edges import bad_weights
from cutset.io.read.options import ReadOptions
from cutset.io.read.rows.comparing import Mask, as_mask
from cutset.io.read.tables.columns import DIRECTIONS, EdgeColumns
from cutset.io.read.tables.id_spellings import MissingIds
from cutset.io.read.tables.weights import parse_numbers, weight_fault
from cutset.io.text.arrays import is_text
from cutset.io.text.messages import shown

Cause = Callable[[int], str]
"""Says what is wrong with a row of a block."""


class BadRowFinder:
    """Looks at each block of a table in turn."""

    def __init__(self, columns: EdgeColumns, options: ReadOptions) -> None:
        self._columns, self._options = columns, options
        self._ends = {"source": MissingIds(), "target": MissingIds()}

    def find(self, cells: Sequence[pa.Array]) -> Iterator[tuple[Mask, Cause]]:
        """Yield the rows with each kind of fault in the columns `EdgeColumns.used`."""
        for (role, end), ids in zip(self._ends.items(), cells, strict=False):
            if (missing := end.find(ids)).any():
                yield missing, partial(_lacks, role)
        if self._columns.weight is not None:
            yield from self._bad_weights(cells[2])
        if self._columns.direction is not None:
            kinds = pc.utf8_lower(cells[-1].cast(pa.string()).fill_null(""))
            if (unknown := ~as_mask(pc.is_in(kinds, pa.array([*DIRECTIONS, ""])))).any():
                yield unknown, partial(_unknown_direction, cells[-1])

    def _bad_weights(self, cells: pa.Array) -> Iterator[tuple[Mask, Cause]]:
        """A weight that either decimal mark can read is not bad, so that no doubt of the mark loses rows."""
        decimal = self._options.decimal
        if is_text(cells.type):
            weights = parse_numbers(cells, decimal or ".")
            if decimal is None and np.isnan(weights).any():
                weights = np.where(np.isnan(weights), parse_numbers(cells, ","), weights)
        else:
            weights = cells.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
        if len(rows := bad_weights(weights, signed=self._options.signed)):
            bad = np.zeros(len(cells), bool)
            bad[rows] = True
            yield bad, lambda row: weight_fault(weights[row], cells[row].as_py())


def _lacks(role: str, row: int) -> str:
    return f"the row has no {role}"


def _unknown_direction(kinds: pa.Array, row: int) -> str:
    return f"the type {shown(kinds[row].as_py())} is neither Directed nor Undirected"
