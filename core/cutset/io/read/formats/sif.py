"""Cytoscape's simple interaction format: a vertex, a kind of interaction, and its partners."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cutset.core.arrays import Offsets
from cutset.io.read.builders.vertex_attributes import add_vertices
from cutset.io.read.draft import Draft
from cutset.io.read.faults import FaultLog
from cutset.io.read.formats.words import split_cells, spread
from cutset.io.read.memory_claims import claim_repeated_ids
from cutset.io.read.options import ReadOptions
from cutset.io.read.sinks import SinkFactory
from cutset.io.read.sources.source import Source, TextBlock
from cutset.io.read.tables.cells import split_words
from cutset.io.text.arrays import as_ids, is_empty


def read(source: Source, options: ReadOptions, new_sink: SinkFactory) -> Draft:
    blocks = list(source.blocks())
    # As in Cytoscape, names may hold spaces if the file has any tabs.
    has_tabs = any(b"\t" in block.data for block in blocks)
    sink, isolated, faults = new_sink(bipartite=options.bipartite), [], FaultLog()
    for block in blocks:
        cells, counts, lines = split_cells(block.data, "\t") if has_tabs else _split_at_spaces(block)
        starts = np.cumsum(counts) - counts
        counts[np.flatnonzero(pc.starts_with(lines, "# "))] = 0
        places, rows = spread(starts + 2, np.maximum(counts - 2, 0))
        claim_repeated_ids(pc.binary_length(cells).to_numpy()[starts[rows]].sum())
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


def _split_at_spaces(block: TextBlock) -> tuple[pa.Array, Offsets, pa.Array]:
    """Return what `split_words` does, with no-break spaces and the like counted as spaces."""
    data = block.data if block.data.isascii() else re.sub(r"[^\S\n ]", " ", block.data.decode()).encode()
    return split_words(TextBlock(block.line, data))
