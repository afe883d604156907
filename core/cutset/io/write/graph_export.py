"""Writing a graph with its communities as GraphML or GEXF, for Gephi and Cytoscape."""

import colorsys
import os
from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cutset.core.blocks.block_table import MemoryTable
from cutset.core.errors import InputError, unknown_name
from cutset.core.graph.edges import edge_blocks
from cutset.core.graph.graph import Graph
from cutset.core.results.assignment import ABSENT, as_assignment, look_up, match_labels, with_labels
from cutset.core.results.levels import LEVEL_COLUMN, STABLE_ID
from cutset.core.results.result import Result
from cutset.io.text.arrays import as_ids, can_be_text, concatenated_bytes, longest_value
from cutset.io.text.messages import shown
from cutset.io.write.destination import Destination, format_by_name, whole_or_nothing
from cutset.io.write.xml_text import DECLARATION, FORBIDDEN, TEXT, escape_markup, join

EXPORT_FORMATS = ("graphml", "gexf")
CONFIDENCE = "confidence"
_BLOCK_ROWS = 2**16
_BLOCK_BYTES = 2**23


def export_format(path: str | os.PathLike[str]) -> str:
    """Return the format that an exported file's name asks for."""
    return format_by_name(path, EXPORT_FORMATS, "an exported graph")


def export_graph(graph: Graph, partition: Any, destination: Destination, *, format: str | None = None) -> int:
    """Write a graph with each vertex's attributes, and its `community` unless `partition` is None.

    `partition` is a result, or anything else that `initial` takes. Its levels, stable ids and confidence are
    written too. A path ends up with the whole file or stays as it was. In a bipartite graph, ids are written
    as "row:7" and "column:7".
    Returns how many vertices have no community.
    """
    if format is None:
        format = export_format(destination) if isinstance(destination, str | os.PathLike) else "graphml"
    if format not in EXPORT_FORMATS:
        raise unknown_name("export format", format, EXPORT_FORMATS)
    columns = {name: graph.vertices[name].combine_chunks() for name in graph.vertices.column_names}
    ids = columns.pop("vertex").cast(TEXT)
    labels = pc.coalesce(columns["name"].cast(TEXT), ids) if _is_exportable(columns.get("name")) else ids
    if "side" in columns:
        ids = join(columns["side"], ":", ids)
    columns = {name: values for name, values in columns.items() if _is_exportable(values)}
    # The export has a `label` of its own. An attribute of that name is dropped if it is the same.
    if "label" in columns and columns["label"].cast(TEXT).equals(labels):
        del columns["label"]
    _free_name(columns, "label")
    if partition is not None:
        for name, values in _partition_columns(graph, partition).items():
            _free_name(columns, name)
            columns[name] = values
    write = _graphml if format == "graphml" else _gexf
    with whole_or_nothing(destination) as file:
        for text in write(graph, _escaped(ids), _escaped(labels), columns):
            file.write(text.encode() if isinstance(text, str) else concatenated_bytes(text).data)
    return graph.order if partition is None else int(columns["community"].null_count)


def _is_exportable(values: pa.Array | None) -> bool:
    return values is not None and can_be_text(values.type)


def _free_name(columns: dict[str, pa.Array], name: str) -> None:
    """Free a name that the export needs, by prefixing "original_" to the attribute that has it."""
    if name in columns:
        spare = name
        while spare in columns:
            spare = f"original_{spare}"
        columns[spare] = columns.pop(name)


def _partition_columns(graph: Graph, partition: Any) -> dict[str, pa.Array]:
    """Return `community`, and any levels, stable ids and confidence, in the order of the graph's vertices."""
    if isinstance(partition, Result) and CONFIDENCE in partition.columns:
        assignment = partition.to_arrow([CONFIDENCE])
    else:
        assignment = as_assignment(partition, graph)
    columns = {"community": _communities(graph, assignment)}
    further = [
        field.name
        for field in assignment.schema
        if (field.name in (STABLE_ID, CONFIDENCE) or LEVEL_COLUMN.fullmatch(field.name))
        and can_be_text(field.type)
    ]
    if further:
        numbered = MemoryTable(with_labels(assignment, np.arange(len(assignment))))
        rows, _ = look_up(graph.keys, numbered, strict=False)
        places = pa.array(rows, mask=rows == ABSENT)
        columns |= {name: assignment[name].take(places).combine_chunks() for name in further}
    return columns


def _communities(graph: Graph, assignment: pa.Table) -> pa.Array:
    """Return each vertex's community under the partition's own name for it, or null."""
    matched = match_labels(graph.keys, assignment)
    if not matched.listed.any():
        raise InputError("the partition has none of the graph's vertices")
    return as_ids(matched.names).take(pa.array(matched.labels, mask=~matched.listed))


def _graphml(graph: Graph, ids: pa.Array, labels: pa.Array, columns: dict[str, pa.Array]) -> Iterator[Any]:
    yield f'{DECLARATION}<graphml xmlns="http://graphml.graphdrawing.org/xmlns">\n'
    yield '  <key id="label" for="node" attr.name="label" attr.type="string"/>\n'
    for key, (name, values) in enumerate(columns.items()):
        name = _escaped_name(name)
        yield f'  <key id="d{key}" for="node" attr.name="{name}" attr.type="{_xml_type(values)}"/>\n'
    yield '  <key id="weight" for="edge" attr.name="weight" attr.type="double"/>\n'
    yield f'  <graph edgedefault="{"directed" if graph.directed else "undirected"}">\n'
    for block in _blocks(ids, labels, *columns.values()):
        data = [
            join(f'<data key="d{key}">', _xml_value(values[block], "Infinity"), "</data>").fill_null("")
            for key, values in enumerate(columns.values())
        ]
        yield join(
            '    <node id="', ids[block], '"><data key="label">', labels[block], "</data>", *data, "</node>\n"
        )
    for _, *edges in _edges(graph, ids):
        yield _fill('    <edge source="{}" target="{}"><data key="weight">{}</data></edge>\n', *edges)
    yield "  </graph>\n</graphml>\n"


def _gexf(graph: Graph, ids: pa.Array, labels: pa.Array, columns: dict[str, pa.Array]) -> Iterator[Any]:
    space = "http://www.gexf.net/1.2draft"
    yield f'{DECLARATION}<gexf xmlns="{space}" xmlns:viz="{space}/viz" version="1.2">\n'
    yield f'  <graph mode="static" defaultedgetype="{"directed" if graph.directed else "undirected"}">\n'
    yield '    <attributes class="node" mode="static">\n'
    for key, (name, values) in enumerate(columns.items()):
        yield f'      <attribute id="{key}" title="{_escaped_name(name)}" type="{_xml_type(values)}"/>\n'
    yield "    </attributes>\n    <nodes>\n"
    colours = _colours(columns.get("community", pa.nulls(len(ids), TEXT)))
    for block in _blocks(ids, labels, *columns.values()):
        data = [
            join(f'<attvalue for="{key}" value="', _xml_value(values[block], "INF"), '"/>').fill_null("")
            for key, values in enumerate(columns.values())
        ]
        opening = join('      <node id="', ids[block], '" label="', labels[block], '">')
        yield join(opening, "<attvalues>", *data, "</attvalues>", colours[block], "</node>\n")
    yield "    </nodes>\n    <edges>\n"
    for edges in _edges(graph, ids):
        yield _fill('      <edge id="{}" source="{}" target="{}" weight="{}"/>\n', *edges)
    yield "    </edges>\n  </graph>\n</gexf>\n"


def _colours(communities: pa.Array) -> pa.Array:
    """Return an element for each vertex that colours it by community, with hues a golden angle apart."""
    palette = [colorsys.hsv_to_rgb(step * 0.381966 % 1, 0.65, 230 - 40 * (step % 3)) for step in range(64)]
    tags = pa.array([f'<viz:color r="{r:.0f}" g="{g:.0f}" b="{b:.0f}"/>' for r, g, b in palette])
    return tags.take(pc.bit_wise_and(communities.dictionary_encode().indices, 63)).fill_null("")


def _edges(graph: Graph, ids: pa.Array) -> Iterator[tuple[pa.Array, ...]]:
    """Yield the edges in blocks: their numbers, sources, targets and weights."""
    blocks, written = edge_blocks(graph.adjacency, graph.loops, _BLOCK_ROWS, directed=graph.directed), 0
    # One long id may be in every edge of a block.
    step = max(_BLOCK_BYTES // (longest_value(ids) + 1), 1)
    for block in blocks:
        for start in range(0, len(block[0]), step):
            source, target, weights = (column[start : start + step] for column in block)
            numbers = written + np.arange(len(source))
            yield pa.array(numbers), ids.take(source), ids.take(target), pa.array(weights)
            written += len(source)


def _blocks(*columns: pa.Array) -> Iterator[slice]:
    """Cut the vertices into blocks, each of which has about `_BLOCK_BYTES` of these columns at most."""
    count, size = len(columns[0]), sum(column.nbytes for column in columns)
    step = min(max(_BLOCK_BYTES * count // max(size, 1), 1), _BLOCK_ROWS)
    return (slice(start, start + step) for start in range(0, count, step))


def _fill(template: str, *columns: pa.Array) -> pa.Array:
    """Return the template for each row, with each {} replaced by the row's value in the next column."""
    *before, end = template.split("{}")
    return join(*chain.from_iterable(zip(before, columns, strict=True)), end)


def _xml_type(values: pa.Array) -> str:
    if pa.types.is_integer(values.type) and values.type != pa.uint64():
        return "long"
    if pa.types.is_floating(values.type):
        return "double"
    return "boolean" if values.type == pa.bool_() else "string"


def _xml_value(values: pa.Array, infinity: str) -> pa.Array:
    """Return an attribute as text. GraphML spells its numbers as Java does, and GEXF as XML Schema does."""
    text = _escaped(values)
    if pa.types.is_floating(values.type):
        return pc.replace_substring(pc.replace_substring(text, "nan", "NaN"), "inf", infinity)
    return text


def _escaped(values: pa.Array) -> pa.Array:
    text = values.cast(TEXT)
    if len(forbidden := text.filter(pc.match_substring_regex(text, FORBIDDEN))):
        raise InputError(f"{shown(forbidden[0].as_py())} has a control character that XML cannot hold")
    return escape_markup(text)


def _escaped_name(name: str) -> str:
    return str(_escaped(pa.array([name]))[0].as_py())
