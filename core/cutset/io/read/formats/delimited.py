"""Edge tables in text: CSV, TSV and lists separated by whitespace, such as SNAP's and KONECT's."""

import re
from collections.abc import Iterable, Iterator
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cutset.core.errors import InputError
from cutset.io.read.builders.edge_table import EdgeTableBuilder
from cutset.io.read.draft import Draft
from cutset.io.read.first_rows import note_first_rows
from cutset.io.read.formats import adjacency_list
from cutset.io.read.formats.dense_matrix import read_matrix
from cutset.io.read.options import ReadOptions
from cutset.io.read.registry import FORMATS
from cutset.io.read.rows.choosing import RowChooser
from cutset.io.read.rows.predicates import predicates_of
from cutset.io.read.sinks import SinkFactory
from cutset.io.read.sources.source import ReadBlocks, Source, TextBlock
from cutset.io.read.tables.cells import CellBlock, split_table
from cutset.io.read.tables.columns import EdgeColumns, choose_columns, find_weight, unused_numbers_warning
from cutset.io.read.tables.conversions import is_number
from cutset.io.read.tables.declarations import Declarations
from cutset.io.read.tables.ends import Column
from cutset.io.read.tables.layout import TableLayout, find_layout, has_header, is_counter
from cutset.io.read.tables.matrix_detection import is_matrix
from cutset.io.read.tables.names import find_ends, find_numbered_ends, is_weight_name, name_hint
from cutset.io.read.tables.per_vertex import HeaderRules, PerVertexTable, from_text
from cutset.io.text.arrays import as_ids
from cutset.io.text.messages import listed

_NETWORKX_ROW = re.compile(rb"(?m)\A(?:#.*\n)*.+[ \t,;]\{(?:'.*)?\}\r?$")
_NUMBER_KEY = re.compile(rb"'([^'\n]*)': (?:np\.\w+\()?[-\d]")
_TUPLE = re.compile(rb"(?m)^[ \t]*\(([^()\n,]+,[^()\n]+)\),?[ \t]*$")
_SINGLE_QUOTED = re.compile(rb"""(?m)(^|, ?)'([^'"\n]*)'(?=,|$)""")
_TUPLE_ENDS = re.compile(rb'(?m)^(\([^()"\n]*\)) (\([^()"\n]*\)) ')
_TOP_BYTES = 2**12


def read(source: Source, options: ReadOptions, new_sink: SinkFactory) -> Draft:
    delimiter = options.delimiter or ("\t" if options.format == "tsv" else None)
    blocks: ReadBlocks = source.blocks
    top = source.head[:_TOP_BYTES].removeprefix(b"\xef\xbb\xbf").splitlines()
    rows = [text for text in top if text.strip() and not text.startswith(b"#")]
    if rows and all(map(_TUPLE.fullmatch, rows[:-1] or rows)):
        blocks = lambda: _without_parentheses(source.blocks())  # noqa: E731
    format = options.format or ("adjlist" if source.suffix in FORMATS["adjlist"].suffixes else None)
    options = options.model_copy(update={"delimiter": delimiter, "format": format})
    if _NETWORKX_ROW.match(source.head, 0, _TOP_BYTES):
        draft = _read_networkx(source, options, new_sink)
    else:
        draft = read_table(blocks, options, new_sink)
    draft.report_fields["encoding"] = source.encoding
    return draft


def read_per_vertex(source: Source, rules: HeaderRules) -> PerVertexTable:
    return from_text(source.blocks, rules, delimiter=None)


def _read_networkx(source: Source, options: ReadOptions, new_sink: SinkFactory) -> Draft:
    """Read networkx's edge lists, whose rows end in a dictionary. Its keys count as further columns."""
    keys = [key.decode(errors="replace") for key in dict.fromkeys(_NUMBER_KEY.findall(source.head))]
    if options.weight_column == "3":
        options = options.model_copy(update={"weight_column": None})
    index = find_weight(keys, range(len(keys)), options)
    if index is None and options.weighted:
        if len(keys) != 1:
            raise InputError("no one attribute is clearly the weight; set --weight-column")
        index = 0
    if _TUPLE_ENDS.match(source.head):
        options = options.model_copy(update={"delimiter": " "})
    name = "weight" if index is None else keys[index]
    draft = read_table(
        lambda: _without_dictionaries(source.blocks(), name),
        options.model_copy(update={"weight_column": None if index is None else "3", "format": "edgelist"}),
        new_sink,
    )
    draft.report_fields |= {"ignored_columns": [key for key in keys if key != name], "column_choice": None}
    weighted = index is not None or (draft.weights is not None and (draft.weights != 1).any())
    draft.report_fields["weight_column"] = name if weighted else None
    if not weighted and keys and options.weighted is not False:
        draft.warnings.append(unused_numbers_warning(keys))
    return draft


def read_table(blocks: ReadBlocks, options: ReadOptions, new_sink: SinkFactory) -> Draft:
    """Read text that holds a table of edges, a matrix or an adjacency list."""
    if options.format == "adjlist":
        return adjacency_list.read_adjacency_list(blocks, options, new_sink)
    given = [options.source_column, options.target_column, *(each.column for each in predicates_of(options))]
    named = [name for name in (*given, *(options.group_by or ())) if name and not is_number(name)]
    layout = find_layout(
        blocks(),
        lambda cells: find_ends(cells) or (named and all(name in cells for name in named)),
        delimiter=options.delimiter,
        skip_lines=options.skip_lines,
        header=options.header,
    )
    if options.format is None and not layout.known_header and adjacency_list.is_declared(layout.comments):
        return adjacency_list.read_adjacency_list(blocks, options, new_sink)
    if not layout.rows:
        return Draft(pa.array([], pa.int64()), np.empty(0, np.uint32), np.empty(0, np.uint32))
    _name_columns(layout, header=layout.known_header or bool(options.header))
    draft = (
        read_matrix(blocks(), layout, options)
        if is_matrix(layout, options)
        else _read_edges_deciding_header(blocks, layout, options, new_sink)
    )
    draft.report_fields["delimiter"] = layout.delimiter
    draft.notes[:0] = layout.notes
    draft.warnings[:0] = layout.warnings
    return draft


def _read_edges_deciding_header(
    blocks: ReadBlocks, layout: TableLayout, options: ReadOptions, new_sink: SinkFactory
) -> Draft:
    """Read a table of edges, deciding whether its first row is a header. Raises if that stays unclear."""
    line, first = layout.rows[0]
    if len(first) < 2 and layout.width < 2:
        raise InputError(
            f"line {line}: expected a source and a target, but found only {listed(first)}; "
            "if this is a graph, set --delimiter or --format"
        )
    if not (layout.known_header or options.target_column or options.format == "edgelist"):
        adjacency_list.refuse_if_lists([row.cells for row in layout.rows])
    if options.header is not None or layout.known_header:
        return _read_edges(blocks, layout, options, new_sink, header=options.header is not False)
    _drop_upper_header(layout)
    line, first = layout.rows[0]
    _refuse_short_counts(layout)
    header = True if _names_a_weight(layout, 0) else has_header(layout, 2)
    if header or (header is None and _looks_like_names(layout)):
        draft = _read_edges(blocks, layout, options, new_sink, header=True)
        # If the cells of the supposed header recur as ids below the sample, it was an edge after all.
        if pa.types.is_integer(draft.ids.type) or not pc.is_in(draft.ids, pa.array(first[:2])).true_count:
            return draft
    draft = _read_edges(blocks, layout, options, new_sink, header=False)
    if header is None and not any(draft.first_row_ends().values()):
        raise InputError(
            f"line {line}: {listed(first)} could be a header or an edge; set --header or --no-header"
        )
    if _starts_with_counts(draft, first):
        raise InputError(
            f"line {line}: {listed(first)} could be the numbers of vertices and edges, or an edge; "
            "set --skip-lines or --no-header"
        )
    return draft


def _looks_like_names(layout: TableLayout) -> bool:
    """Whether the first row has the names of columns, or a cell unlike the few labels below it."""
    first = layout.rows[0].cells
    further = (Column(layout.column(index, header=True)) for index in range(2, len(first)))
    return bool(find_numbered_ends(first) or any(map(name_hint, filter(str.isidentifier, first)))) or any(
        cell not in column.distinct and 0 < 8 * len(column.distinct) <= len(column.values)
        for cell, column in zip(first[2:], further, strict=True)
    )


def _refuse_short_counts(layout: TableLayout) -> None:
    """Refuse a first row of two or three whole numbers above rows of another width."""
    (line, first), *rest = layout.rows
    are_counts = len(first) in (2, 3) and all(map(str.isdecimal, first))
    if are_counts and len(rest) > 1 and all(len(first) != len(row.cells) == layout.width for row in rest):
        raise InputError(
            f"line {line}: the row has {len(first)} cells, but those below have {layout.width}; "
            f"if it counts the vertices and edges, set --skip-lines {line}"
        )


def _starts_with_counts(draft: Draft, first: list[str]) -> bool:
    """Whether the first row could be the number of vertices and the number of rows that follow."""
    rows = draft.rows - 1
    if rows < 3 or len(first) > 3 or first[-1] != str(rows) or not pa.types.is_integer(draft.ids.type):
        return False
    only_first = [end for end, recurs in draft.first_row_ends().items() if not recurs]
    highest = np.delete(draft.ids.to_numpy(), only_first).max()
    if len(first) == 3:
        return first[0] == first[1] and first[0] in (str(highest), str(highest + 1))
    return first[0] == str(highest + 1) or (highest < rows and first[0] == str(highest))


def _names_a_weight(layout: TableLayout, row: int) -> bool:
    """Whether a row has a weight-like name above a column of numbers."""
    return any(
        is_weight_name(name) and any(map(is_number, layout.column(index, header=True)[row:] or ["1"]))
        for index, name in enumerate(layout.rows[row].cells[2:], 2)
    )


def _drop_upper_header(layout: TableLayout) -> None:
    """Leave out the upper row of a two-row header, which only names groups of columns."""
    upper = len(layout.rows) > 2 and not any(map(is_number, layout.rows[0].cells))
    if upper and _names_a_weight(layout, 1) and not _names_a_weight(layout, 0):
        layout.drop_titles(1)


def _read_edges(
    blocks: ReadBlocks, layout: TableLayout, options: ReadOptions, new_sink: SinkFactory, *, header: bool
) -> Draft:
    names = _name_columns(layout, header=header)
    declarations = Declarations(layout.comments, names)
    options = declarations.adjust(options)
    shape = layout.shape(header=header, width=len(names))
    sample = cache(lambda: layout.sample_columns(shape))
    columns = choose_columns(names, options, lambda index: sample()[index], named=header)
    if not options.target_column:
        adjacency_list.refuse_if_packed(*(layout.column(end, header=header) for end in columns.used[:2]))
    table = EdgeTableBuilder(columns, options, new_sink, delimiter=layout.delimiter)
    chooser = RowChooser(columns, options, table.faults, delimiter=layout.delimiter)
    skipped = layout.rows[0].line - 1

    def convert_ids(block: CellBlock) -> None:
        block.columns[:2] = map(as_ids, block.columns[:2])
        declarations.see_rows(block.columns[: 2 + (columns.weight is not None)])

    def convert(block: CellBlock) -> None:
        if header:
            _drop_repeated_headers(block, columns)
        if not chooser.is_active:
            convert_ids(block)

    for block in split_table(blocks(), shape, chooser.columns, convert):
        chooser.faults.update(block.faults)
        # The chooser takes the blocks in order, so it cannot run on the threads that split them.
        if chooser.is_active:
            block.columns, block.lines = chooser.choose(block.columns, block.lines)
            convert_ids(block)
        table.add(block.columns, block.lines)
        skipped += block.skipped
    draft = table.finish()
    draft.report_fields |= {"format": "edgelist", "header": header, "skipped_lines": skipped}
    chooser.report(draft)
    declarations.apply(draft)
    return draft


def _name_columns(layout: TableLayout, *, header: bool) -> list[str]:
    """Return the columns' names or numbers, and note the first rows under them."""
    names = (
        _header_names(layout) if header else [str(number + 1) for number in range(_headerless_width(layout))]
    )
    note_first_rows(names, lambda: (row.cells for row in layout.rows[header:]))
    return names


def _header_names(layout: TableLayout) -> list[str]:
    names = layout.rows[0].cells
    # R writes a name before each row, but no header cell for that column.
    if len(names) == layout.width - 1 and is_counter(layout.column(0, header=True), [1]):
        return ["", *names]
    return names


def _headerless_width(layout: TableLayout) -> int:
    """Return the usual width, or 3 if only some rows have a weight, so that the others are refused."""
    return max(layout.width, min(len(layout.rows[0].cells), 3), 2)


def _drop_repeated_headers(block: CellBlock, columns: EdgeColumns) -> None:
    """Leave out the headers of files that were joined end to end."""
    name = columns.names[columns.source]
    repeated = pc.or_(pc.equal(block.columns[0], name), pc.equal(block.columns[0], f"#{name}"))
    if repeated.true_count:
        for cells, index in zip(block.columns[1:], columns.used[1:], strict=False):
            repeated = pc.and_(repeated, pc.equal(cells, columns.names[index]))
        kept = pc.invert(repeated)
        block.columns = [cells.filter(kept) for cells in block.columns]
        block.lines = np.asarray(block.lines)[kept.to_numpy(zero_copy_only=False)]
        block.skipped += kept.false_count


def _without_parentheses(blocks: Iterable[TextBlock]) -> Iterator[TextBlock]:
    """Turn tuples as Python prints them into rows of CSV."""
    for line, data in blocks:
        yield TextBlock(line, _SINGLE_QUOTED.sub(rb'\1"\2"', _TUPLE.sub(rb"\1", data)))


def _without_dictionaries(blocks: Iterable[TextBlock], name: str) -> Iterator[TextBlock]:
    """Replace the `{'weight': 4}` that networkx writes after each edge with the weight alone."""
    weight = re.compile(rb"'%s': (?:np\.\w+\()?([^,)}]*)" % re.escape(name).encode())

    def replace(dictionary: re.Match[bytes]) -> bytes:
        return found[1] if (found := weight.search(dictionary[0])) else b"1"

    for line, data in blocks:
        yield TextBlock(line, re.sub(rb"(?m)\{(?:'.*)?\}$", replace, _TUPLE_ENDS.sub(rb'"\1" "\2" ', data)))
