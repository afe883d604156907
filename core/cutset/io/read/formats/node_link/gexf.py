"""GEXF. Nested nodes are flattened, and a graph that changes over time is read as the union of its states."""

import numpy as np
import pyarrow.compute as pc

from cutset.core.arrays import Offsets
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
    xml = XmlElements(source, "gexf", options.encoding)
    nodes, edges = xml.named("node"), xml.named("edge")
    settings = next(iter(xml.attributes(xml.named("graph"), "defaultedgetype", "mode")), {})
    # Gephi writes "mixed" above edges that each have their own type.
    default = settings.get("defaultedgetype")
    graph = NodeLinkGraph(
        vertices=_items(xml, nodes, "node", "label"),
        ids=xml.attribute(nodes, "id"),
        edges=_items(xml, edges, "edge", "weight"),
        sources=xml.attribute(edges, "source"),
        targets=xml.attribute(edges, "target"),
        directed=default != "mixed" and bool(declared_direction(default)),
        edge_directed=as_flags(xml.attribute(edges, "type")),
        allow_undeclared=True,
    )
    draft = node_link_draft(graph, options, new_sink)
    if settings.get("mode") == "dynamic":
        draft.warnings.append(
            "the graph changes over time: all its edges are used, each with its last values"
        )
    return draft


def _items(xml: XmlElements, elements: Offsets, kind: str, built_in: str) -> Items:
    """Return the nodes or the edges, with the attribute in their tag and those declared for them."""
    items, lists = Items(xml.lines(elements)), xml.named("attributes")
    items.add(built_in, np.arange(len(elements)), xml.attribute(elements, built_in))
    lists = lists[np.flatnonzero(pc.equal(xml.attribute(lists, "class").fill_null("node"), kind))]
    declared, _ = xml.inside(xml.named("attribute"), lists)
    defaults, owners = xml.inside(xml.named("default"), declared)
    default_by_place = dict(zip(owners.tolist(), xml.text(defaults).to_pylist(), strict=True))
    titles = {}
    for place, attribute in enumerate(xml.attributes(declared, "id", "title", "type")):
        key = attribute.get("id", "")
        title = titles[key] = attribute.get("title") or key
        if attribute.get("type") == "string":
            items.declared_text.add(title)
        if place in default_by_place:
            items.defaults[title] = default_by_place[place]
    values, rows = xml.inside(xml.named("attvalue"), elements, levels=2)
    if len(values):
        # GEXF 1.0 names the attribute by `id`, and later versions by `for`.
        keys = pc.coalesce(xml.attribute(values, "for"), xml.attribute(values, "id"))
        cells = pc.utf8_trim_whitespace(xml.attribute(values, "value").fill_null(""))
        items.add_by_key(rows, keys, cells, titles)
    return items
