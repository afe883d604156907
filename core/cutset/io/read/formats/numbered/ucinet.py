"""UCINET's DL: a matrix with one mode or two, written in full, as a half, or as lists of its entries."""

import re
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cutset.core.arrays import Indices, Offsets
from cutset.core.errors import InputError
from cutset.io.read.builders.matrix import infer_direction, symmetric_matrix_draft
from cutset.io.read.builders.vertex_attributes import name_vertices
from cutset.io.read.draft import Draft
from cutset.io.read.faults import FaultLog
from cutset.io.read.formats.numbered.ucinet_header import Axis, Header, read_header
from cutset.io.read.formats.words import nth_words, split_quoted_words, spread
from cutset.io.read.options import ReadOptions
from cutset.io.read.sinks import SinkFactory
from cutset.io.read.sources.source import Source
from cutset.io.read.tables.conversions import as_positions
from cutset.io.read.tables.names import find_column
from cutset.io.read.tables.weights import WeightParser
from cutset.io.text.messages import counted, listed, shown

_QUOTED = re.compile(rb"""("[^"\n]*"|'(?<![^\s,]')[^'\n]*'(?![^\s,]))""")
_AXES: tuple[Axis, Axis] = ("row", "column")


class _Data(NamedTuple):
    cells: pa.Array
    lines: Offsets


@dataclass
class _Entries:
    """The filled cells of the matrix, with their values still as text."""

    rows: Indices
    columns: Indices
    values: pa.Array | None
    lines: Offsets


def read(source: Source, options: ReadOptions, new_sink: SinkFactory) -> Draft:
    header, block = read_header(source.text())
    height, width = header.shape
    source.check_vertices(height if height == width else height + width)
    is_half = header.layout.endswith("half")
    if height != width and (is_half or not header.has_diagonal):
        raise InputError(f"a matrix of {height:,} by {width:,} has no diagonal or halves")
    data = _chosen_matrix(_Data(*split_quoted_words(block, _QUOTED, {b",": b" "})[:2]), header, options)
    faults = FaultLog()
    two_modes = height != width or header.layout.endswith("2") or _labels_differ(header)
    if "list" in header.layout:
        entries = _list_entries(data, header, faults, two_modes=two_modes)
    else:
        entries = _matrix_entries(data, header)
        two_modes = two_modes or _labels_differ(header)
    weights = None
    if entries.values is not None:
        weights = WeightParser(".", signed=options.signed).parse(entries.values, entries.lines, faults)
    faults.check()
    if two_modes or (options.bipartite and not is_half):
        labels = [_labels(header, axis) for axis in _AXES]
        ids = pa.array(np.concatenate([np.arange(1, size + 1) for size in header.shape]))
        draft = Draft(
            ids, entries.rows, entries.columns + np.uint32(header.shape[0]), weights, header.shape[0]
        )
        name_vertices(draft, pa.concat_arrays(labels), options)
    else:
        ids = pa.array(np.arange(1, header.shape[0] + 1))
        columns = _in_order_of_rows(header)[entries.columns]
        if is_half:
            draft = symmetric_matrix_draft(ids, entries.rows, columns, weights)
        else:
            draft = infer_direction(Draft(ids, entries.rows, columns, weights))
        name_vertices(draft, _labels(header, "row" if "row" in header.labels else "column"), options)
    if header.shape != (height, width):
        draft.warnings.append(f"the header declares {height:,} vertices, but the data names {len(ids):,}")
    draft.report_fields["encoding"] = source.encoding
    return draft


def _chosen_matrix(data: _Data, header: Header, options: ReadOptions) -> _Data:
    """Return the data of the only matrix, or of the one that the options name as the weight."""
    count, is_list = header.sizes["matrix"], "list" in header.layout
    # In the layouts that are lists, a mark ends each matrix.
    marks = np.flatnonzero(pc.is_in(data.cells, pa.array(["!", "|"], data.cells.type))).tolist()
    if count > 1 and (
        len(marks) < count - 1 if is_list else count > len(data.cells) or len(data.cells) % count
    ):
        raise InputError(f"the data does not divide into the {count:,} matrices that the header declares")
    if is_list and len(marks) >= count and marks[count - 1] < len(data.cells) - 1:
        raise InputError(
            f"line {data.lines[marks[count - 1]]}: more matrices follow than the header declares"
        )
    chosen = 0
    if count > 1:
        names = header.labels.get("matrix", [])
        names = names if len(names) == count else [str(number + 1) for number in range(count)]
        if options.weight_column is None:
            raise InputError(
                f"this UCINET DL file holds {count:,} relations, {listed(names)}; "
                "set --weight-column to the one to read"
            )
        chosen = find_column(names, options.weight_column)
    if is_list:
        bounds = [-1, *marks, len(data.cells)]
        start, end = bounds[chosen] + 1, bounds[chosen + 1]
    else:
        start, end = (place * len(data.cells) // count for place in (chosen, chosen + 1))
    return _Data(data.cells[start:end], data.lines[start:end])


def _matrix_entries(data: _Data, header: Header) -> _Entries:
    """Read a full or half matrix, whose rows may wrap over lines. Embedded labels are put in `header`."""
    (height, width), gap = header.shape, int(not header.has_diagonal)
    top, margin = width * ("column" in header.embedded), int("row" in header.embedded)
    is_full = header.layout == "fullmatrix"
    expected = (
        top + margin * height + (height * width if is_full else height * (height + 1) // 2) - gap * height
    )
    if len(data.cells) != expected:
        raise InputError(f"the DL header calls for {expected:,} values, but the data has {len(data.cells):,}")
    numbers = np.arange(height)
    first_columns = numbers + gap if header.layout == "upperhalf" else np.zeros(height, np.int64)
    lengths = {"upperhalf": width - numbers, "lowerhalf": numbers + 1}.get(
        header.layout, np.full(height, width)
    )
    starts = top + np.cumsum(lengths - gap + margin) - (lengths - gap)
    is_filled = pc.not_equal(pc.ascii_trim(data.cells, "0."), "").to_numpy(zero_copy_only=False)
    is_filled[:top] = False
    if top:
        header.labels["column"] = data.cells[:top].to_pylist()
    if margin:
        header.labels["row"] = data.cells.take(starts - 1).to_pylist()
        is_filled[starts - 1] = False
    places = np.flatnonzero(is_filled)
    rows = np.searchsorted(starts, places, side="right") - 1
    columns = places - starts[rows] + first_columns[rows]
    if is_full and gap:
        columns += columns >= rows
    return _Entries(
        rows.astype(np.uint32), columns.astype(np.uint32), data.cells.take(places), data.lines[places]
    )


def _list_entries(data: _Data, header: Header, faults: FaultLog, *, two_modes: bool) -> _Entries:
    """Read lines of one pair and its value, or of a vertex and its partners. Labels are put in `header`."""
    lines, starts, counts = np.unique(data.lines, return_index=True, return_counts=True)
    sources, values = data.cells.take(starts), None
    if header.layout.startswith("edgelist"):
        if len(bad := np.flatnonzero(counts > 3)):
            faults.add("width", int(lines[bad[0]]), "expected two vertices and perhaps a value", len(bad))
        # A vertex may stand alone, which is how one with no ties gets its label.
        rows = np.flatnonzero(counts > 1)
        targets, values = (nth_words(data.cells, starts[rows], counts[rows], place) for place in (1, 2))
        values = None if values.null_count == len(values) else values.fill_null("1")
    else:
        places, rows = spread(starts + 1, counts - 1)
        targets = data.cells.take(places)
    if header.layout == "nodelist1b":
        if len(bad := np.flatnonzero(pc.not_equal(sources, pa.array(counts - 1).cast(sources.type)))):
            faults.add(
                "width", int(lines[bad[0]]), "the line does not start with its number of ties", len(bad)
            )
        sources = pa.array(np.arange(1, len(starts) + 1)).cast(sources.type)
    if two_modes:
        origins = _positions(sources, lines, ["row"], header, faults)
        ends = _positions(targets, lines[rows], ["column"], header, faults)
    else:
        both = pa.concat_arrays([sources, targets]), np.concatenate([lines, lines[rows]])
        origins, ends = np.split(_positions(*both, list(_AXES), header, faults), [len(sources)])
    return _Entries(origins[rows], ends, values, lines[rows])


def _positions(
    cells: pa.Array, lines: Offsets, axes: list[Axis], header: Header, faults: FaultLog
) -> Indices:
    """Return the vertices that some cells give by number or by label. New labels are put in `header`."""
    size, known = (
        header.sizes[axes[0]],
        next((header.labels[axis] for axis in axes if axis in header.labels), []),
    )
    if header.embedded.isdisjoint(axes) and not (known and pc.ascii_is_decimal(cells).false_count):
        return as_positions(cells, size, lines, faults)
    spelled = pa.concat_arrays([pa.array(known, cells.type), cells])
    encoded = spelled.dictionary_encode()
    # UCINET ignores case. Other programs do not, so it is ignored only where the labels are too many.
    if len(encoded.dictionary) > size:
        folded = pc.utf8_lower(spelled).dictionary_encode()
        encoded = folded if len(folded.dictionary) <= size else encoded
    codes: Indices = encoded.indices.to_numpy().astype(np.uint32)
    labels = spelled.take(np.unique(codes, return_index=True)[1]).to_pylist()
    if len(labels) > size == len(known):
        first = np.flatnonzero(codes[size:] >= codes[:size].max() + 1)
        cause = f"{shown(cells[first[0]].as_py())} is not among the {counted(size, 'label')} in the header"
        faults.add("label", int(lines[first[0]]), cause, len(np.unique(lines[first])))
    for axis in axes:
        header.labels[axis], header.sizes[axis] = labels, len(labels)
    return codes[len(known) :]


def _labels_differ(header: Header) -> bool:
    """Whether the rows and the columns have no label in common, and so are two sets of vertices."""
    rows, columns = ({label.lower() for label in header.labels.get(axis, [])} for axis in _AXES)
    return bool(rows and columns) and rows.isdisjoint(columns)


def _in_order_of_rows(header: Header) -> Indices:
    """Return the row that has each column's label, in a matrix with one mode."""
    rows, columns = ([label.lower() for label in header.labels.get(axis, [])] for axis in _AXES)
    if not rows or not columns or rows == columns:
        return np.arange(header.shape[1], dtype=np.uint32)
    places = {label: place for place, label in enumerate(rows)}
    if sorted(columns) != sorted(places) or len(places) != header.shape[0]:
        odd = sorted(set(rows) ^ set(columns)) or rows
        raise InputError(
            f"the labels of the rows and the columns differ only in part, as in {listed(odd)}; "
            "make them the same, or set --bipartite"
        )
    return np.array([places[label] for label in columns], np.uint32)


def _labels(header: Header, axis: Axis) -> pa.Array:
    labels = header.labels.get(axis, [])
    missing = pa.nulls(header.sizes[axis] - len(labels), pa.large_string())
    return pa.concat_arrays([pa.array(labels, pa.large_string()), missing])
