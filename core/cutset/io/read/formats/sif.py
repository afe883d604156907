"""Cytoscape's simple interaction format: a vertex, a kind of interaction, and its partners."""

import pyarrow as pa

from cutset.io.read.builders.vertex_attributes import add_vertices
from cutset.io.read.draft import Draft
from cutset.io.read.faults import FaultLog
from cutset.io.read.options import ReadOptions
from cutset.io.read.sinks import SinkFactory
from cutset.io.read.sources.source import Source
from cutset.io.text.arrays import as_ids


def read(source: Source, options: ReadOptions, new_sink: SinkFactory) -> Draft:
    # As in Cytoscape, names may hold spaces if the file has any tabs.
    has_tabs = any(b"\t" in block.data for block in source.blocks())
    sources, targets, isolated, faults = [], [], dict[str, None](), FaultLog()
    for line, text in source.lines():
        cells = [cell.strip() for cell in text.rstrip().split("\t")] if has_tabs else text.split()
        if not any(cells) or text.startswith("# "):
            continue
        if len(cells) == 2 or not all(cells[:1] + cells[2:]):
            faults.add("id", line, "expected a vertex alone, or a vertex, an interaction and its targets")
        elif len(cells) == 1:
            isolated[cells[0]] = None
        sources += cells[:1] * len(cells[2:])
        targets += cells[2:]
    faults.check()
    origin, target, isolated_ids = (
        as_ids(pa.array(list(ids), pa.large_string())) for ids in (sources, targets, isolated)
    )
    sink = new_sink(bipartite=options.bipartite)
    sink.add(origin, target, None, None)
    draft = sink.finish()
    if isolated:
        add_vertices(draft, isolated_ids, {})
    return draft
