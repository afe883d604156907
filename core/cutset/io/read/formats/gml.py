"""GML. It is parsed here because networkx refuses the repeated edges and labels that published files have."""

import html
import re

from cutset.core.errors import InputError
from cutset.io.read.builders.node_link import NodeLinkBuilder
from cutset.io.read.draft import Draft
from cutset.io.read.options import ReadOptions
from cutset.io.read.sinks import SinkFactory
from cutset.io.read.sources.source import Source
from cutset.io.text.messages import shown

_TOKEN = re.compile(
    r"""\s*+(?:
        (?P<key>[A-Za-z_][\w.-]*+)\s*+(?:(?P<open>\[)|"(?P<text>[^"]*+)"|(?P<word>[^\s\[\]"]++))
        |(?P<close>\])
        |(?P<comment>\#.*)
        |(?P<other>\S+)
        |\Z
    )""",
    re.VERBOSE,
)
_ENTITY = re.compile(r"&(?:#\d{1,7}|#x[0-9a-fA-F]{1,6}|\w+);")


def read(source: Source, options: ReadOptions, new_sink: SinkFactory) -> Draft:
    text, builder = source.text(), NodeLinkBuilder(options, new_sink)
    path: list[str] = []
    item: dict[str, str] = {}
    line, counted_to, graphs, directed = 1, 0, 0, False
    for match in _TOKEN.finditer(text):
        kind = match.lastgroup
        if kind in ("word", "text"):
            value = match[kind]
            if len(path) == 2:
                item[match["key"]] = _unescaped(value) if "&" in value else value
            elif path == ["graph"] and match["key"] == "directed":
                directed = value not in ("0", "false")
        elif kind == "open":
            path.append(match["key"].lower())
            if len(path) <= 2:
                line += text.count("\n", counted_to, match.start("key"))
                counted_to, item = match.start("key"), {}
            if path == ["graph"] and (graphs := graphs + 1) > 1:
                raise InputError(f"line {line}: the file holds more than one graph")
        elif kind == "close" and path:
            if path == ["graph", "edge"]:
                builder.add_edge(line, item.pop("source", None), item.pop("target", None), item)
            elif path == ["graph", "node"]:
                builder.add_vertex(line, item.pop("id", None), item)
            path.pop()
        elif kind in ("close", "other"):
            line = 1 + text.count("\n", 0, match.start(kind))
            raise InputError(f"line {line}: expected a GML key and its value, not {shown(match[kind])}")
    if path:
        raise InputError(f"line {line}: the file ends before the {path[:2][-1]} that starts here is closed")
    if not graphs:
        raise InputError("there is no graph [ … ] in the file")
    # networkx numbers the vertices from 0 as it writes, and keeps their real ids as labels.
    ids_count_from_zero = all(vertex == str(number) for number, vertex in enumerate(builder.ids))
    return builder.finish(directed=directed, prefer_labels=ids_count_from_zero)


def _unescaped(text: str) -> str:
    """Replace only complete entities. Alone, `html.unescape` would also change the "&not" in "a&notb"."""
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), text)
