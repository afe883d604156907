"""GML. It is parsed here because networkx refuses the repeated edges and labels that published files have."""

import html
import re
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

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
from cutset.io.read.formats.words import Words, split_quoted_words, unescaped
from cutset.io.read.options import ReadOptions
from cutset.io.read.sinks import SinkFactory
from cutset.io.read.sources.source import Source, TextBlock
from cutset.io.text.arrays import as_ids
from cutset.io.text.messages import shown

_STRING_OR_COMMENT = re.compile(rb'("[^"]*"|#(?<![^\s\[\]"]#).*)')
# VOSviewer writes keys such as weight<total_link_strength>.
_KEY = re.compile(r'[^\W\d][^"]*')
_ENTITY = re.compile(r"&(?:#\d{1,7}|#x[0-9a-fA-F]{1,6}|\w+);")
_BUILT_IN = ("id", "label", "source", "target", "directed")
"""The keys that are recognised in any case."""


class _Pairs(NamedTuple):
    """Every key of a file with its value, in order. The value of a list is its opening bracket."""

    keys: pa.DictionaryArray
    values: pa.Array
    is_list: NDArray[np.bool_]
    depths: NDArray[np.int32]
    """How many lists each key is inside."""
    lines: Offsets

    def with_key(self, places: Offsets, name: str) -> NDArray[np.bool_]:
        """Return which of some pairs have this key, in any case."""
        matches = np.array([key.lower() == name for key in self.keys.dictionary.to_pylist()], bool)
        return np.asarray(matches.take(self.keys.indices.to_numpy().take(places)))


def read(source: Source, options: ReadOptions, new_sink: SinkFactory) -> Draft:
    return node_link_draft(_graph(_read_pairs(source)), options, new_sink)


def _read_pairs(source: Source) -> _Pairs:
    text = TextBlock(1, b"".join(block.data for block in source.blocks()))
    words = split_quoted_words(text, _STRING_OR_COMMENT, {b"[": b" [ ", b"]": b" ] "})
    opens, closes = (
        pc.equal(words.cells, bracket).to_numpy(zero_copy_only=False) & ~words.quoted for bracket in "[]"
    )
    depths = np.cumsum(opens.view(np.int8) - closes.view(np.int8), dtype=np.int32)
    # Without the closing brackets, keys and values take turns.
    others = np.flatnonzero(~closes)
    places, value_places = others[::2], others[1::2]
    keys = words.cells.take(places).dictionary_encode()
    is_name = np.array([bool(_KEY.fullmatch(key)) for key in keys.dictionary.to_pylist()], bool)
    is_bad = depths < 0
    is_bad[places] |= words.quoted[places] | ~is_name[keys.indices.to_numpy()]
    is_bad[places] |= closes.take(places + 1, mode="clip")
    if is_bad.any():
        line, word = words.lines[is_bad.argmax()], words.cells[is_bad.argmax()].as_py()
        raise InputError(f"line {line}: expected a GML key and its value, not {shown(word)}")
    if len(depths) and (depths[-1] or len(places) > len(value_places)):
        raise _cut_short(words, opens, depths)
    values = words.cells.take(value_places)
    return _Pairs(keys, values, opens[value_places], depths[places], words.lines[places])


def _cut_short(words: Words, opens: NDArray[np.bool_], depths: NDArray[np.int32]) -> InputError:
    if not depths[-1]:
        return InputError(f"line {words.lines[-1]}: the file ends before the value of its last key")
    key = np.flatnonzero(opens & (depths == min(depths[-1], 2)))[-1] - 1
    name = words.cells[key].as_py().lower()[:40]
    return InputError(f"line {words.lines[key]}: the file ends before the {name} that starts here is closed")


def _graph(pairs: _Pairs) -> NodeLinkGraph:
    outermost = np.flatnonzero(pairs.depths == 0)
    graphs = outermost[pairs.with_key(outermost, "graph") & pairs.is_list[outermost]]
    if not len(graphs):
        raise InputError("there is no graph [ … ] in the file")
    if len(graphs) > 1:
        raise InputError(f"line {pairs.lines[graphs[1]]}: the file holds more than one graph")
    start, end = graphs[0], min(outermost[outermost > graphs[0]], default=len(pairs.depths))
    children = start + np.flatnonzero(pairs.depths[start:end] == 1)
    fields = start + np.flatnonzero((pairs.depths[start:end] == 2) & ~pairs.is_list[start:end])
    owners = np.searchsorted(children, fields) - 1
    vertices, edges = (_items(pairs, kind, children, fields, owners) for kind in ("node", "edge"))
    ids = vertices.pop("id")
    flags = pairs.values.take(children[pairs.with_key(children, "directed")]).to_pylist()
    return NodeLinkGraph(
        vertices=vertices,
        ids=ids,
        edges=edges,
        sources=edges.pop("source"),
        targets=edges.pop("target"),
        directed=bool(flags and declared_direction(flags[-1])),
        # Gephi marks the edges of a mixed graph one by one.
        edge_directed=as_flags(edges.pop("directed")),
        # networkx numbers the vertices from 0 as it writes, and keeps their real ids as labels.
        prefer_labels=as_ids(ids).equals(pa.array(np.arange(len(ids)))),
    )


def _items(pairs: _Pairs, kind: str, children: Offsets, fields: Offsets, owners: Offsets) -> Items:
    """Return the nodes or the edges among the graph's `children`. `owners` has the child of each field."""
    chosen = pairs.with_key(children, kind) & pairs.is_list[children]
    items, own = Items(pairs.lines[children[chosen]]), np.flatnonzero(chosen[owners])
    names = {key: key.lower() for key in pairs.keys.dictionary.to_pylist() if key.lower() in _BUILT_IN}
    rows, places = np.cumsum(chosen)[owners[own]] - 1, fields[own]
    keys = pairs.keys.take(places).dictionary_decode()
    # Only complete entities are replaced. Alone, `html.unescape` would also change the "&not" in "a&notb".
    values = unescaped(pairs.values.take(places), _ENTITY, lambda entity: html.unescape(entity[0]))
    items.add_by_key(rows, keys, values, names)
    return items
