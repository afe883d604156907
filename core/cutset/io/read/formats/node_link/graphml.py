"""GraphML. Nested graphs are flattened."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cutset.core.arrays import Offsets
from cutset.core.errors import InputError
from cutset.io.read.builders.node_link import (
    Items,
    NodeLinkGraph,
    as_flags,
    declared_direction,
    node_link_draft,
)
from cutset.io.read.draft import Draft
from cutset.io.read.formats.node_link.xml_elements import XmlElements
from cutset.io.read.options import ReadOptions
from cutset.io.read.sinks import SinkFactory
from cutset.io.read.sources.source import Source


def read(source: Source, options: ReadOptions, new_sink: SinkFactory) -> Draft:
    return node_link_draft(_graph(XmlElements(source, "graphml", options.encoding)), options, new_sink)


def _graph(xml: XmlElements) -> NodeLinkGraph:
    if len(hyperedges := xml.named("hyperedge")):
        line = xml.lines(hyperedges)[0]
        raise InputError(f"line {line}: hyperedges cannot be read; give each pair of vertices an edge")
    nodes, edges, graphs = xml.named("node"), xml.named("edge"), xml.named("graph")
    defaults = [declared_direction(word) for word in xml.attribute(graphs, "edgedefault").to_pylist()]
    edge_directed = as_flags(xml.attribute(edges, "directed"))
    if len(graphs) > 1:
        outermost, _ = xml.inside(graphs, xml.named("graphml"))
        if len(outermost) > 1:
            raise InputError(f"line {xml.lines(outermost)[1]}: the file holds more than one graph")
        # An edge takes the default of the graph that lists it.
        listed, owners = xml.inside(edges, graphs)
        places = np.zeros(len(edges), np.int64)
        places[np.searchsorted(edges, listed)] = owners
        edge_directed = pc.coalesce(edge_directed, pa.array(defaults, pa.bool_()).take(places))
    return NodeLinkGraph(
        vertices=_items(xml, nodes, "node"),
        ids=xml.attribute(nodes, "id"),
        edges=_items(xml, edges, "edge"),
        sources=xml.attribute(edges, "source"),
        targets=xml.attribute(edges, "target"),
        directed=defaults[0] if defaults else None,
        edge_directed=edge_directed,
    )


def _items(xml: XmlElements, elements: Offsets, kind: str) -> Items:
    """Return the nodes or the edges, with their data and the defaults that apply to their `kind`."""
    items, keys = Items(xml.lines(elements)), xml.named("key")
    if kind == "node":
        # yEd keeps a node's label in its drawing. Of several, the first is added last, and so wins.
        labels, rows = xml.inside(xml.named("NodeLabel"), elements, levels=6)
        if len(labels):
            texts = xml.text(labels)
            items.add("label", rows[::-1], pc.if_else(pc.equal(texts, ""), None, texts)[::-1])
    defaults, owners = xml.inside(xml.named("default"), keys)
    default_by_place = dict(zip(owners.tolist(), xml.text(defaults).to_pylist(), strict=True))
    names: dict[str, str] = {}
    for place, key in enumerate(xml.attributes(keys, "id", "for", "attr.name", "attr.type", "yfiles.type")):
        # yEd keeps drawings under keys that have no name.
        name = key.get("attr.name", "" if "yfiles.type" in key else key.get("id", ""))
        names.setdefault(key.get("id", ""), name)
        if key.get("for", "all") in (kind, "all"):
            names[key.get("id", "")] = name
            if key.get("attr.type") == "string":
                items.declared_text.add(name)
            if name and place in default_by_place:
                items.defaults[name] = default_by_place[place]
    data, rows = xml.inside(xml.named("data"), elements)
    if len(data):
        items.add_by_key(rows, xml.attribute(data, "key"), xml.text(data), names)
    return items
