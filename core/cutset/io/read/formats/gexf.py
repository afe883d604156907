"""GEXF. Nested nodes are flattened, and a graph that changes over time is read as the union of its states."""

from cutset.io.read.builders.node_link import NodeLinkBuilder
from cutset.io.read.draft import Draft
from cutset.io.read.options import ReadOptions
from cutset.io.read.sinks import SinkFactory
from cutset.io.read.sources.source import Source
from cutset.io.read.sources.xml_events import walk_xml


class _Reader:
    """Receives the elements of the XML, and passes each node and edge to the builder as it closes."""

    def __init__(self, builder: NodeLinkBuilder) -> None:
        self.builder = builder
        self.directed = self.dynamic = False
        self._titles: dict[tuple[str, str], str] = {}
        self._attribute_class = self._title = ""
        self._open_elements: list[tuple[str, int, dict[str, str], dict[str, str]]] = []

    def opened(self, name: str, tag: dict[str, str], line: int) -> None:
        if name in ("node", "edge"):
            built_in = "label" if name == "node" else "weight"
            self._open_elements.append(
                (name, line, tag, {built_in: tag[built_in]} if built_in in tag else {})
            )
        elif name == "attvalue" and self._open_elements:
            kind, _, _, values = self._open_elements[-1]
            key = tag.get("for") or tag.get("id", "")
            values[self._titles.get((kind, key), key)] = tag.get("value", "").strip()
        elif name == "attributes":
            self._attribute_class = tag.get("class", "node")
        elif name == "attribute":
            key = tag.get("id", "")
            self._title = self._titles[self._attribute_class, key] = tag.get("title") or key
            if self._attribute_class == "node" and tag.get("type") == "string":
                self.builder.text_attributes.add(self._title)
        elif name == "graph":
            self.directed = tag.get("defaultedgetype", "").lower() == "directed"
            self.dynamic = tag.get("mode") == "dynamic"

    def closed(self, name: str, text: str) -> None:
        if name == "edge":
            _, line, tag, values = self._open_elements.pop()
            directed = tag["type"].lower() == "directed" if "type" in tag else None
            self.builder.add_edge(line, tag.get("source"), tag.get("target"), values, directed)
        elif name == "node":
            _, line, tag, values = self._open_elements.pop()
            self.builder.add_vertex(line, tag.get("id"), values)
        elif name == "default":
            builder = self.builder
            attributes = (
                builder.vertex_attributes if self._attribute_class == "node" else builder.edge_attributes
            )
            attributes.defaults[self._title] = text.strip()


def read(source: Source, options: ReadOptions, new_sink: SinkFactory) -> Draft:
    reader = _Reader(NodeLinkBuilder(options, new_sink))
    walk_xml(source, "gexf", options.encoding, reader.opened, reader.closed)
    draft = reader.builder.finish(directed=reader.directed)
    if reader.dynamic:
        draft.warnings.append(
            "the graph changes over time: all its edges are used, each with its last values"
        )
    return draft
