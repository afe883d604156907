"""GraphML. Nested graphs are flattened."""

from typing import NamedTuple

from cutset.core.errors import InputError
from cutset.io.read.builders.node_link import Records
from cutset.io.read.draft import Draft
from cutset.io.read.options import ReadOptions
from cutset.io.read.sinks import SinkFactory
from cutset.io.read.sources.source import Source
from cutset.io.read.sources.xml_events import walk_xml


class _Item(NamedTuple):
    """A node or an edge that is still open."""

    line: int
    tag: dict[str, str]
    values: dict[str, str]


class _Reader:
    def __init__(self, records: Records) -> None:
        self.records = records
        self.directed: bool | None = None
        self._graphs = 0
        self._names: dict[str, str] = {}
        self._key: dict[str, str] = {}
        self._data: str | None = None
        self._items: list[_Item] = []

    def opened(self, name: str, tag: dict[str, str], line: int) -> None:
        if name == "data":
            self._data = self._names.get(tag.get("key", ""), tag.get("key"))
        elif name in ("node", "edge"):
            self._items.append(_Item(line, tag, {}))
        elif name == "key":
            self._key = tag
            # yEd keeps drawings under keys that have no name.
            named = tag.get("attr.name", "" if "yfiles.type" in tag else tag.get("id", ""))
            self._names[tag.get("id", "")] = named
            if tag.get("attr.type") == "string" and tag.get("for") != "edge":
                self.records.text_attributes.add(named)
        elif name == "graph" and not self._items:
            self._graphs += 1
            if self._graphs > 1:
                raise InputError(f"line {line}: the file holds more than one graph")
            self.directed = tag["edgedefault"].lower() == "directed" if "edgedefault" in tag else None
        elif name == "hyperedge":
            raise InputError(f"line {line}: hyperedges cannot be read; give each pair of vertices an edge")

    def closed(self, name: str, text: str) -> None:
        if name == "data":
            if self._items and self._data:
                self._items[-1].values[self._data] = text.strip()
        elif name == "edge":
            line, tag, values = self._items.pop()
            directed = tag["directed"].lower() in ("true", "1") if "directed" in tag else None
            self.records.add_edge(line, tag.get("source"), tag.get("target"), values, directed)
        elif name == "node":
            line, tag, values = self._items.pop()
            self.records.add_vertex(line, tag.get("id"), values)
        elif name == "NodeLabel" and self._items and text.strip():
            self._items[-1].values.setdefault("label", text.strip())
        elif name == "default" and (named := self._names.get(self._key.get("id", ""))):
            if self._key.get("for") != "edge":
                self.records.vertex_attributes.defaults[named] = text.strip()
            if self._key.get("for", "all") in ("edge", "all"):
                self.records.edge_attributes.defaults[named] = text.strip()


def read(source: Source, options: ReadOptions, new_sink: SinkFactory) -> Draft:
    reader = _Reader(Records(options, new_sink))
    walk_xml(source, "graphml", options.encoding, reader.opened, reader.closed)
    return reader.records.finish(directed=reader.directed)
