"""Matrices written out in full as a table, with or without names for their rows and columns."""

import re
from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cutset.core.arrays import Floats, Indices
from cutset.core.errors import InputError
from cutset.core.graph.edges import edge_keys
from cutset.core.graph.ids import number_ids
from cutset.io.read.builders.matrix import infer_direction, numbered_matrix_draft
from cutset.io.read.draft import Draft, bipartite_draft
from cutset.io.read.faults import FaultLog
from cutset.io.read.options import ReadOptions
from cutset.io.read.sources.source import TextBlock
from cutset.io.read.tables.cells import split_table
from cutset.io.read.tables.conversions import check_ids
from cutset.io.read.tables.layout import TableLayout, is_counter
from cutset.io.read.tables.matrix_detection import NO_ENTRY, find_matrix_headers, loose_name
from cutset.io.read.tables.weights import WeightParser
from cutset.io.text.arrays import as_ids
from cutset.io.text.messages import listed, shown

_DEFAULT_NAME = re.compile(r"^(?:V|X|\[,?)(\d+),?\]?$")
"""R's names for rows and columns that have none: V1, X1, [1,] and [,1]."""
_NARROW_COLUMNS = 30
"""A matrix with fewer columns than this, and no empty corner cell, might be an edge table instead."""


def read_matrix(blocks: Iterable[TextBlock], layout: TableLayout, options: ReadOptions) -> Draft:
    has_column_names, has_row_names, width = find_matrix_headers(layout, options)
    first = layout.rows[0].cells[:width]
    count = width - has_row_names
    if count < 1 or (has_column_names and len(first) < count):
        raise InputError(f"line {layout.rows[0].line}: the row does not fit a matrix of {width} cells a row")
    parser, faults = (
        WeightParser(options.decimal, delimiter=layout.delimiter, signed=options.signed),
        FaultLog(),
    )
    row_names, rows, columns, values, height = [], [], [], [], 0
    for block in split_table(blocks, layout.shape(header=has_column_names, width=width), range(width)):
        faults.update(block.faults)
        if not len(block.lines):
            continue
        if has_row_names:
            row_names.append(block.columns[0].cast(pa.large_string()))
            check_ids(row_names[-1:], ["name"], block.lines, faults)
        for line in block.short_lines:
            faults.add("width", line, f"the row has fewer than the table's {width} cells")
        cells = pa.concat_arrays(block.columns[has_row_names:])
        column, row = np.divmod(
            np.flatnonzero(pc.invert(pc.is_in(cells, pa.array(["", "0", "0.0"])))), len(block.lines)
        )
        cells = cells.take(column * len(block.lines) + row)
        # R and spreadsheets mark the diagonal as not applicable.
        kept = (column != row + height) | ~pc.is_in(cells, pa.array(NO_ENTRY)).to_numpy(zero_copy_only=False)
        order = np.flatnonzero(kept)[np.argsort(row[kept], kind="stable")]
        values.append(parser.parse(cells.take(order), np.asarray(block.lines)[row[order]], faults))
        rows.append(row[order] + height)
        columns.append(column[order])
        height += len(block.lines)
    parser.finish(faults)
    faults.check()
    if not height:
        raise InputError("the matrix is empty: it has no rows")
    weights = np.concatenate(values)
    source, target = (np.concatenate(index)[weights != 0].astype(np.uint32) for index in (rows, columns))
    entries = source, target, weights[weights != 0]
    if has_column_names or has_row_names:
        column_names = pa.array(first[-count:], pa.large_string()) if has_column_names else None
        draft = _named_matrix_draft(
            pa.concat_arrays(row_names) if row_names else None,
            column_names,
            (height, count),
            entries,
            options,
        )
    else:
        draft = numbered_matrix_draft((height, count), *entries, options, base=0)
    if (
        draft.row_vertices
        and options.format != "matrix"
        and count < _NARROW_COLUMNS
        and (first[0] or not has_column_names)
    ):
        draft.warnings.append("the table is read as a matrix; --format edgelist reads its rows as edges")
    draft.report_fields |= {"format": "matrix", "header": has_column_names}
    return draft


def _agree_on_names(
    rows: pa.Array, columns: pa.Array, entries: tuple[Indices, Indices, Floats]
) -> list[pa.Array]:
    """Return the names of a square matrix's rows and columns, made equal if they mean the same vertices.

    They may differ in case, or as R respells a column's name. One side may also have only the numbers that R
    and pandas give where there are no names.
    """
    row_names, column_names = rows.to_pylist(), columns.to_pylist()
    for respell in (str, str.casefold, loose_name):
        places = {respell(name): place for place, name in enumerate(row_names)}
        found = [places.get(respell(name), -1) for name in column_names]
        if sorted(found) == list(range(len(rows))):
            return [rows, rows.take(found)]
    rows_count, columns_count = (
        is_counter([_DEFAULT_NAME.sub(r"\1", name) for name in names]) for names in (row_names, column_names)
    )
    # A table of samples by features may be square too, but it is seldom symmetric or even on its diagonal.
    source, target, weights = entries
    diagonal, arcs = weights[source == target], edge_keys(source, target, directed=True)
    is_adjacency = (
        not len(diagonal)
        or (len(diagonal) == len(rows) and np.ptp(diagonal) == 0)
        or np.array_equal(np.sort(arcs), np.sort(edge_keys(target, source, directed=True)))
    )
    if columns_count and (is_adjacency or (rows_count and row_names[0].strip("[,]").isdecimal())):
        return [rows, rows]
    return [columns, columns] if rows_count and is_adjacency else [rows, columns]


def _warn_of_totals(draft: Draft) -> Draft:
    """Warn of a row or column that is named like a sum, and return the draft."""
    names = draft.ids.cast(pa.large_string())
    totals = names.filter(pc.match_substring_regex(names, "^((grand )?total|sum|all)$", ignore_case=True))
    if len(totals):
        draft.warnings.append(f"{shown(totals[0].as_py())} is read as a vertex; remove it if it holds sums")
    return draft


def _named_matrix_draft(
    row_names: pa.Array | None,
    column_names: pa.Array | None,
    shape: tuple[int, int],
    entries: tuple[Indices, Indices, Floats],
    options: ReadOptions,
) -> Draft:
    """Build the draft of a matrix that has names for its rows, its columns or both.

    A square matrix with the same names on both sides has one set of vertices. Any other is bipartite.
    """
    square = shape[0] == shape[1] and not options.bipartite
    if square and row_names is not None and column_names is not None:
        row_names, column_names = _agree_on_names(row_names, column_names, entries)
    sides = []
    for own_names, other_names, count, kind in (
        (row_names, column_names, shape[0], "rows"),
        (column_names, row_names, shape[1], "columns"),
    ):
        given = other_names if own_names is None and square else own_names
        ids, (rank,) = number_ids([np.arange(count) if given is None else as_ids(given)])
        if len(ids) < count:
            raise InputError(
                f"two {kind} of the matrix are named {shown(ids[np.bincount(rank).argmax()].as_py())}"
            )
        sides.append((ids, rank))
    (row_ids, row_rank), (column_ids, column_rank) = sides
    source, target, weights = row_rank[entries[0]], column_rank[entries[1]], entries[2]
    if square and row_ids.equals(column_ids):
        return _warn_of_totals(infer_direction(Draft(row_ids, source, target, weights)))
    draft = _warn_of_totals(bipartite_draft(row_ids, column_ids, source, target, weights))
    numbered = pa.types.is_integer(draft.ids.type) and not square
    if options.bipartite or numbered:
        return draft
    in_rows, in_columns = (
        {loose_name(str(name)): str(name) for name in ids.to_pylist()} for ids in (row_ids, column_ids)
    )
    if 2 * len(in_rows.keys() & in_columns) >= min(shape):
        only = [
            f"only a {kind} is named {listed(sorted(names[key] for key in names.keys() - others))}"
            for kind, names, others in (("row", in_rows, in_columns), ("column", in_columns, in_rows))
            if names.keys() - others
        ] or ["some differ only in case or punctuation"]
        raise InputError(
            f"the matrix's rows and columns have nearly the same names, but {' and '.join(only)}; "
            "make them agree, or set --bipartite to keep them apart"
        )
    if square:
        draft.warnings.append(
            "the matrix is square, but read as bipartite: its rows and columns differ in name"
        )
    return draft
