"""GEXF. Nested nodes are flattened, and a graph that changes over time is read as the union of its states."""

from cutset.io.read.builders.node_link import Records
from cutset.io.read.draft import Draft
from cutset.io.read.options import ReadOptions
from cutset.io.read.sinks import SinkFactory
from cutset.io.read.sources.source import Source
from cutset.io.read.sources.xml_events import walk_xml


class _Reader:
    def __init__(self, records: Records) -> None:
        self.records = records
        self.directed = self.dynamic = False
        self._titles: dict[tuple[str, str], str] = {}
        self._class = self._title = ""
        self._items: list[tuple[str, int, dict[str, str], dict[str, str]]] = []

    def opened(self, name: str, tag: dict[str, str], line: int) -> None:
        if name in ("node", "edge"):
            own = "label" if name == "node" else "weight"
            self._items.append((name, line, tag, {own: tag[own]} if own in tag else {}))
        elif name == "attvalue" and self._items:
            kind, _, _, values = self._items[-1]
            key = tag.get("for") or tag.get("id", "")
            values[self._titles.get((kind, key), key)] = tag.get("value", "").strip()
        elif name == "attributes":
            self._class = tag.get("class", "node")
        elif name == "attribute":
            self._title = self._titles[self._class, tag.get("id", "")] = tag.get("title") or tag.get("id", "")
            if self._class == "node" and tag.get("type") == "string":
                self.records.text_attributes.add(self._title)
        elif name == "graph":
            self.directed = tag.get("defaultedgetype", "").lower() == "directed"
            self.dynamic = tag.get("mode") == "dynamic"

    def closed(self, name: str, text: str) -> None:
        if name == "edge":
            _, line, tag, values = self._items.pop()
            directed = tag["type"].lower() == "directed" if "type" in tag else None
            self.records.add_edge(line, tag.get("source"), tag.get("target"), values, directed)
        elif name == "node":
            _, line, tag, values = self._items.pop()
            self.records.add_vertex(line, tag.get("id"), values)
        elif name == "default":
            records = self.records
            attributes = records.vertex_attributes if self._class == "node" else records.edge_attributes
            attributes.defaults[self._title] = text.strip()


def read(source: Source, options: ReadOptions, new_sink: SinkFactory) -> Draft:
    reader = _Reader(Records(options, new_sink))
    walk_xml(source, "gexf", options.encoding, reader.opened, reader.closed)
    draft = reader.records.finish(directed=reader.directed)
    if reader.dynamic:
        draft.warnings.append(
            "the graph changes over time: all its edges are used, each with its last values"
        )
    return draft
