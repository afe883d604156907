"""Building a draft from the rows of an edge table, whichever format held them."""

from collections.abc import Sequence
from typing import cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from cutset.core.graph.ids import common_type
from cutset.io.read.draft import Draft
from cutset.io.read.faults import FaultLog
from cutset.io.read.options import ReadOptions
from cutset.io.read.sinks import GroupingSink, SinkFactory
from cutset.io.read.tables.columns import BACKWARD, DIRECTIONS, ONE_WAY, EdgeColumns
from cutset.io.read.tables.conversions import Lines, check_ids
from cutset.io.read.tables.id_spellings import IdSpellings
from cutset.io.read.tables.weights import WeightParser
from cutset.io.text.messages import shown


class EdgeTableBuilder:
    """Checks the ids, weights and directions of each block of rows, and passes the rows to a sink."""

    def __init__(
        self,
        columns: EdgeColumns,
        options: ReadOptions,
        new_sink: SinkFactory,
        *,
        unit: str = "line",
        delimiter: str | None = None,
    ) -> None:
        self.faults = FaultLog(unit)
        self._columns = columns
        self._sink = new_sink(bipartite=options.bipartite)
        leaves_rows_out = options.skip_bad_rows or options.filters_rows or bool(options.group_by)
        self._spellings = IdSpellings(bipartite=options.bipartite, leaves_rows_out=leaves_rows_out)
        self._weights = WeightParser(options.decimal, delimiter=delimiter, signed=options.signed)

    def add(self, cells: Sequence[pa.Array], lines: Lines) -> None:
        """Take a block of the columns `EdgeColumns.used`, and then any groups. Ids are integers or text."""
        source, target, *rest = cells
        groups = rest.pop() if len(cells) > len(self._columns.used) else None
        check_ids([source, target], ["source", "target"], lines, self.faults)
        if not self._columns.declared_ids:
            source, target = self._spellings.check([source, target], lines, self.faults)
        weights = None if self._columns.weight is None else self._weights.parse(rest[0], lines, self.faults)
        undirected = None
        if self._columns.direction is not None:
            undirected, backward = self._directions(rest[-1], lines)
            source, target = _swap_backward_arcs(source, target, backward)
        if not self.faults:
            self._sink.add(source, target, weights, undirected)
            if groups is not None:
                cast(GroupingSink, self._sink).add_groups(groups.to_numpy())
        weights_pending = not self._weights.resolve_pending(self.faults)
        self._sink.end_block(weights_pending=weights_pending)

    def finish(self) -> Draft:
        """Return the sink's draft, or raise for the first bad row."""
        self._weights.finish(self.faults)
        self._spellings.finish(self.faults)
        self.faults.check()
        draft = self._sink.finish()
        draft.report_fields |= self._columns.report_fields()
        draft.warnings += self._columns.warnings
        draft.notes += self._columns.notes + self._spellings.notes
        if self._weights.decimal == ",":
            draft.notes.append("weights are read with a decimal comma")
        return draft

    def _directions(self, cells: pa.Array, lines: Lines) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
        """Return which rows are undirected, and which point backward."""
        kinds = pc.utf8_lower(cells.cast(pa.string()).fill_null(""))
        codes = pc.index_in(kinds, pa.array([*DIRECTIONS, ""]))
        if codes.null_count:
            row = pc.index(codes.is_null(), True).as_py()
            cause = f"the type {shown(cells[row].as_py())} is neither Directed nor Undirected"
            self.faults.add("type", int(lines[row]), cause, codes.null_count)
        places: NDArray[np.int32] = codes.fill_null(0).to_numpy()
        undirected = places >= len(ONE_WAY) + len(BACKWARD)
        return undirected, (places >= len(ONE_WAY)) & ~undirected


def _swap_backward_arcs(
    source: pa.Array, target: pa.Array, backward: NDArray[np.bool_]
) -> tuple[pa.Array, pa.Array]:
    if not backward.any():
        return source, target
    ends = common_type([pa.chunked_array([source]), pa.chunked_array([target])])
    source, target = (end.combine_chunks() for end in ends)
    return pc.if_else(backward, target, source), pc.if_else(backward, source, target)
