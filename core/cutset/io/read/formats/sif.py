"""Cytoscape's simple interaction format: a vertex, a kind of interaction, and its partners."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cutset.core.arrays import Offsets
from cutset.io.read.builders.vertex_attributes import add_vertices
from cutset.io.read.draft import Draft
from cutset.io.read.faults import FaultLog
from cutset.io.read.formats.words import spread
from cutset.io.read.options import ReadOptions
from cutset.io.read.sinks import SinkFactory
from cutset.io.read.sources.source import Source, TextBlock
from cutset.io.read.tables.cells import split_words
from cutset.io.text.arrays import as_ids, is_empty


def read(source: Source, options: ReadOptions, new_sink: SinkFactory) -> Draft:
    blocks = list(source.blocks())
    # As in Cytoscape, names may hold spaces if the file has any tabs.
    split = _split_at_tabs if any(b"\t" in block.data for block in blocks) else split_words
    sink, isolated, faults = new_sink(bipartite=options.bipartite), [], FaultLog()
    for block in blocks:
        cells, counts, lines = split(block)
        starts = np.cumsum(counts) - counts
        counts[np.flatnonzero(pc.starts_with(lines, "# "))] = 0
        places, rows = spread(starts + 2, np.maximum(counts - 2, 0))
        sources, targets = cells.take(starts[rows]), cells.take(places)
        is_bad = counts == 2
        is_bad[rows[is_empty(sources) | is_empty(targets)]] = True
        if len(bad := np.flatnonzero(is_bad)):
            cause = "expected a vertex alone, or a vertex, an interaction and its targets"
            faults.add("id", block.line + int(bad[0]), cause, len(bad))
        sink.add(as_ids(sources), as_ids(targets), None, None)
        isolated.append(cells.take(starts[counts == 1]))
    faults.check()
    draft = sink.finish()
    if any(map(len, isolated)):
        add_vertices(draft, as_ids(pa.concat_arrays(isolated).unique()), {})
    return draft


def _split_at_tabs(block: TextBlock) -> tuple[pa.Array, Offsets, pa.Array]:
    """Return what `split_words` does, for cells that only tabs separate."""
    whole = pa.array([block.data], pa.large_string())
    lines = pc.utf8_rtrim_whitespace(pc.split_pattern(whole, "\n").flatten())
    split, blank = pc.split_pattern(lines, "\t"), is_empty(lines)
    counts = np.diff(split.offsets.to_numpy()).astype(np.int64) - blank
    return pc.utf8_trim_whitespace(split.filter(~blank).flatten()), counts, lines
