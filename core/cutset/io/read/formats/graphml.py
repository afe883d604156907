"""GraphML. Nested graphs are flattened."""

from typing import NamedTuple

from cutset.core.errors import InputError
from cutset.io.read.builders.node_link import NodeLinkBuilder
from cutset.io.read.draft import Draft
from cutset.io.read.options import ReadOptions
from cutset.io.read.sinks import SinkFactory
from cutset.io.read.sources.source import Source
from cutset.io.read.sources.xml_events import walk_xml


class _OpenElement(NamedTuple):
    """A node or an edge whose closing tag has not been reached."""

    line: int
    tag: dict[str, str]
    values: dict[str, str]


class _Reader:
    """Receives the elements of the XML, and passes each node and edge to the builder as it closes."""

    def __init__(self, builder: NodeLinkBuilder) -> None:
        self.builder = builder
        self.directed: bool | None = None
        self._graphs = 0
        self._names_by_key: dict[str, str] = {}
        self._key: dict[str, str] = {}
        self._data_name: str | None = None
        self._open_elements: list[_OpenElement] = []

    def opened(self, name: str, tag: dict[str, str], line: int) -> None:
        if name == "data":
            self._data_name = self._names_by_key.get(tag.get("key", ""), tag.get("key"))
        elif name in ("node", "edge"):
            self._open_elements.append(_OpenElement(line, tag, {}))
        elif name == "key":
            self._key = tag
            # yEd keeps drawings under keys that have no name.
            attribute = tag.get("attr.name", "" if "yfiles.type" in tag else tag.get("id", ""))
            self._names_by_key[tag.get("id", "")] = attribute
            if tag.get("attr.type") == "string" and tag.get("for") != "edge":
                self.builder.text_attributes.add(attribute)
        elif name == "graph" and not self._open_elements:
            self._graphs += 1
            if self._graphs > 1:
                raise InputError(f"line {line}: the file holds more than one graph")
            self.directed = tag["edgedefault"].lower() == "directed" if "edgedefault" in tag else None
        elif name == "hyperedge":
            raise InputError(f"line {line}: hyperedges cannot be read; give each pair of vertices an edge")

    def closed(self, name: str, text: str) -> None:
        if name == "data":
            if self._open_elements and self._data_name:
                self._open_elements[-1].values[self._data_name] = text.strip()
        elif name == "edge":
            line, tag, values = self._open_elements.pop()
            directed = tag["directed"].lower() in ("true", "1") if "directed" in tag else None
            self.builder.add_edge(line, tag.get("source"), tag.get("target"), values, directed)
        elif name == "node":
            line, tag, values = self._open_elements.pop()
            self.builder.add_vertex(line, tag.get("id"), values)
        elif name == "NodeLabel" and self._open_elements and text.strip():
            self._open_elements[-1].values.setdefault("label", text.strip())
        elif name == "default" and (attribute := self._names_by_key.get(self._key.get("id", ""))):
            if self._key.get("for") != "edge":
                self.builder.vertex_attributes.defaults[attribute] = text.strip()
            if self._key.get("for", "all") in ("edge", "all"):
                self.builder.edge_attributes.defaults[attribute] = text.strip()


def read(source: Source, options: ReadOptions, new_sink: SinkFactory) -> Draft:
    reader = _Reader(NodeLinkBuilder(options, new_sink))
    walk_xml(source, "graphml", options.encoding, reader.opened, reader.closed)
    return reader.builder.finish(directed=reader.directed)
