"""Adjacency lists: a vertex on each line, followed by its neighbours, as networkx and many programs write."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import chain, islice

import pyarrow as pa

from cutset.core.errors import InputError
from cutset.io.read.builders.edge_table import EdgeTableBuilder
from cutset.io.read.builders.vertex_attributes import add_vertices
from cutset.io.read.draft import Draft
from cutset.io.read.memory_claims import claim_repeated_ids
from cutset.io.read.options import ReadOptions
from cutset.io.read.sinks import SinkFactory
from cutset.io.read.sources.source import ReadBlocks
from cutset.io.read.tables.cells import WHITESPACE, blocks_from, split_rows
from cutset.io.read.tables.columns import EdgeColumns
from cutset.io.read.tables.ends import Column
from cutset.io.read.tables.layout import SAMPLE_LINES
from cutset.io.text.arrays import as_ids
from cutset.io.text.messages import listed

_DECLARATION = re.compile(r"# GMT \w{3} \w{3} |#+ *adjacency[ -]list\W*$", re.IGNORECASE)
"""networkx starts an adjacency list with the time, and an edge list with no comment at all."""
_NEIGHBOURS_NAME = re.compile(r"\W(?:neighbou?r|adjacen)", re.IGNORECASE)
_LIST_MARKS = re.compile(r"[\s,;|\[\]{}']+")


def is_declared(comments: Sequence[str]) -> bool:
    """Whether the comments above a table say that it is an adjacency list."""
    return any(map(_DECLARATION.match, comments))


def refuse_if_lists(rows: Sequence[Sequence[str]]) -> None:
    """Refuse a table whose rows hold several neighbours, of which a list of edges would keep only one."""
    filled = [[cell for cell in row if cell] for row in rows]
    if all(row[0].endswith(":") for row in filled) or _are_ragged_lists(filled):
        raise InputError(
            "the rows look like an adjacency list; set --format adjlist, or --source-column and "
            f"--target-column. The first rows are {listed([' | '.join(row) for row in filled[:3]])}"
        )


def _are_ragged_lists(rows: list[list[str]]) -> bool:
    """Whether many rows differ in length from the rest, and the cells after their second are ids too."""
    lengths, further = Counter(map(len, rows)), [cell for row in rows for cell in row[2:]]
    odd = len(rows) - max(lengths.values())
    if not further or odd < min(3, 0.3 * len(rows)) or Column(further).is_measure:
        return False
    # Rows of two and three numbers are more often edges with a weight missing, which has its own message.
    if lengths.keys() == {2, 3} and all(map(str.isdecimal, further)):
        return False
    ids = {cell for row in rows for cell in row[:2]}
    return len(lengths) > 4 or 4 * sum(cell in ids for cell in further) >= len(further)


def refuse_if_packed(sources: Sequence[str], targets: Sequence[str]) -> None:
    """Refuse a column of targets whose cells are lists of the sources' ids, such as "2,5,7"."""
    ids = set(sources)
    if _LIST_MARKS.search("".join(ids)) or not _LIST_MARKS.search("".join(targets)):
        return
    lists = [cell for cell in targets if len(ids.intersection(_LIST_MARKS.split(cell))) > 1]
    if 5 * len(lists) >= len(targets):
        raise InputError(f"targets such as {listed(lists[:1])} are lists of ids; write one edge to a row")


def read_adjacency_list(blocks: ReadBlocks, options: ReadOptions, new_sink: SinkFactory) -> Draft:
    lines = chain.from_iterable(block.lines() for block in blocks_from(blocks(), options.skip_lines + 1))
    top = dict(
        islice(((line, text) for line, text in lines if text.strip() and text[0] != "#"), SAMPLE_LINES)
    )
    first_line = min(top, default=1)
    if options.header or (options.header is None and _NEIGHBOURS_NAME.search(top.get(first_line, ""))):
        first_line += 1
    delimiter = options.delimiter or next(
        (mark for mark in "\t;," if mark in "".join(top.values())), WHITESPACE
    )
    columns = EdgeColumns(["vertex", "neighbour"], 0, 1, declared_ids=False)
    table, alone = EdgeTableBuilder(columns, options, new_sink), dict[str, None]()
    for block in blocks_from(blocks(), first_line):
        sources, targets, places = list[str](), list[str](), list[int]()
        for line, cells in split_rows(block.lines(), delimiter):
            if not any(cells):
                continue
            vertex, *neighbours = _without_colon(cells)
            if not neighbours:
                alone[vertex] = None
            sources += [vertex] * len(neighbours)
            targets += neighbours
            places += [line] * len(neighbours)
        claim_repeated_ids(sum(map(len, sources)))
        refuse_if_packed(sources[:SAMPLE_LINES], targets[:SAMPLE_LINES])
        table.add([as_ids(pa.array(ids, pa.large_string())) for ids in (sources, targets)], places)
    draft = table.finish()
    if alone:
        add_vertices(draft, as_ids(pa.array(list(alone), pa.large_string())), {})
    draft.report_fields = {"format": "adjlist", "delimiter": delimiter}
    return draft


def _without_colon(cells: list[str]) -> list[str]:
    """Return a row's ids, without the colon in "1: 2 3" or "1: 2, 3"."""
    vertex, _, first = f"{cells[0]} ".partition(": ")
    return [vertex.strip(), *filter(None, [first.strip(), *cells[1:]])]
