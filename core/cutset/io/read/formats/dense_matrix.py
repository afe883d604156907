"""Matrices written out in full as a table, with or without names for their rows and columns."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cutset.core.errors import InputError
from cutset.core.graph.arrays import Floats, Indices
from cutset.core.graph.ids import number_ids
from cutset.io.read.builders.matrix import numbered_matrix, settle_direction
from cutset.io.read.draft import Draft, bipartite_draft
from cutset.io.read.faults import Faults
from cutset.io.read.options import ReadOptions
from cutset.io.read.sources.source import TextBlock
from cutset.io.read.tables.cells import map_batches
from cutset.io.read.tables.layout import Layout
from cutset.io.read.tables.matrix_detection import NO_ENTRY, find_margins
from cutset.io.read.tables.values import check_ids
from cutset.io.read.tables.weights import WeightParser
from cutset.io.text.arrays import as_ids
from cutset.io.text.messages import listed, shown

_NARROW = 30
"""Fewer columns than this, with no empty corner above them, might be those of an edge table."""


def read_matrix(blocks: Iterable[TextBlock], layout: Layout, options: ReadOptions) -> Draft:
    has_names, has_labels, width = find_margins(layout, options)
    first = layout.rows[0].cells[:width]
    count = width - has_labels
    if count < 1 or (has_names and len(first) < count):
        raise InputError(f"line {layout.rows[0].line}: the row does not fit a matrix of {width} cells a row")
    parser, faults = WeightParser(options.decimal, delimiter=layout.delimiter), Faults()
    labels, rows, columns, values, height = [], [], [], [], 0
    for batch in map_batches(
        blocks, layout.shape(header=has_names, width=width), range(width), lambda one: one
    ):
        faults.update(batch.faults)
        if not len(batch.lines):
            continue
        if has_labels:
            labels.append(batch.columns[0].cast(pa.large_string()))
            check_ids(labels[-1:], ["name"], batch.lines, faults)
        for line in batch.short_lines:
            faults.add("width", line, f"the row has fewer than the table's {width} cells")
        cells = pa.concat_arrays(batch.columns[has_labels:])
        column, row = np.divmod(
            np.flatnonzero(pc.invert(pc.is_in(cells, pa.array(["", "0", "0.0"])))), len(batch.lines)
        )
        cells = cells.take(column * len(batch.lines) + row)
        # R and spreadsheets mark the diagonal as not applicable.
        kept = (column != row + height) | ~pc.is_in(cells, pa.array(NO_ENTRY)).to_numpy(zero_copy_only=False)
        order = np.flatnonzero(kept)[np.argsort(row[kept], kind="stable")]
        values.append(parser.parse(cells.take(order), np.asarray(batch.lines)[row[order]], faults))
        rows.append(row[order] + height)
        columns.append(column[order])
        height += len(batch.lines)
    parser.finish(faults)
    faults.check()
    if not height:
        raise InputError("the matrix is empty: it has no rows")
    weights = np.concatenate(values)
    source, target = (np.concatenate(part)[weights > 0].astype(np.uint32) for part in (rows, columns))
    entries = source, target, weights[weights > 0]
    if has_names or has_labels:
        names = pa.array(first[-count:], pa.large_string()) if has_names else None
        draft = _named(pa.concat_arrays(labels) if labels else None, names, (height, count), entries, options)
    else:
        draft = numbered_matrix((height, count), *entries, options, base=0)
    if draft.row_vertices and options.format != "matrix" and count < _NARROW and (first[0] or not has_names):
        draft.warnings.append("the table is read as a matrix; --format edgelist reads its rows as edges")
    draft.report_fields |= {"format": "matrix", "header": has_names}
    return draft


def _spelled_as(labels: pa.Array, names: pa.Array) -> pa.Array:
    """Return the columns' names as the rows spell them, if the two differ only in case."""
    places = pc.index_in(pc.utf8_lower(names), pc.utf8_lower(labels))
    return labels.take(places) if pc.count_distinct(places).as_py() == len(labels) else names


def _with_warning_of_totals(draft: Draft) -> Draft:
    names = draft.ids.cast(pa.large_string())
    totals = names.filter(pc.match_substring_regex(names, "^((grand )?total|sum|all)$", ignore_case=True))
    if len(totals):
        draft.warnings.append(f"{shown(totals[0].as_py())} is read as a vertex; remove it if it holds sums")
    return draft


def _named(
    labels: pa.Array | None,
    names: pa.Array | None,
    shape: tuple[int, int],
    entries: tuple[Indices, Indices, Floats],
    options: ReadOptions,
) -> Draft:
    square = shape[0] == shape[1] and not options.bipartite
    if square and labels is not None and names is not None:
        names = _spelled_as(labels, names)
    sides = []
    for own, other, count, kind in ((labels, names, shape[0], "rows"), (names, labels, shape[1], "columns")):
        given = other if own is None and square else own
        ids, (rank,) = number_ids([np.arange(count) if given is None else as_ids(given)])
        if len(ids) < count:
            raise InputError(
                f"two {kind} of the matrix are named {shown(ids[np.bincount(rank).argmax()].as_py())}"
            )
        sides.append((ids, rank))
    (row_ids, row_rank), (column_ids, column_rank) = sides
    source, target, weights = row_rank[entries[0]], column_rank[entries[1]], entries[2]
    if square and row_ids.equals(column_ids):
        return _with_warning_of_totals(settle_direction(Draft(row_ids, source, target, weights)))
    draft = _with_warning_of_totals(bipartite_draft(row_ids, column_ids, source, target, weights))
    numbered = pa.types.is_integer(draft.ids.type) and not square
    if options.bipartite or numbered:
        return draft
    in_rows, in_columns = ({str(name) for name in ids.to_pylist()} for ids in (row_ids, column_ids))
    if 2 * len(in_rows & in_columns) >= min(shape):
        only = [
            f"only a {kind} is named {listed(sorted(odd))}"
            for kind, odd in (("row", in_rows - in_columns), ("column", in_columns - in_rows))
            if odd
        ]
        raise InputError(
            f"the matrix's rows and columns have nearly the same names, but {' and '.join(only)}; "
            "make them agree, or set --bipartite to keep them apart"
        )
    if square:
        draft.warnings.append(
            "the matrix is square, but read as bipartite: its rows and columns differ in name"
        )
    return draft
