"""The last stage of a sharded import: the vertex table, which makes the folder a graph, and the report."""

from copy import deepcopy

import numpy as np

from cutset.core.blocks.exchange import TaskIO
from cutset.core.graph.edges import repeated_edge
from cutset.core.graph.graph import GraphSize
from cutset.io.read.faults import prefix_errors
from cutset.io.read.importing.report_builder import add_final_notes, build_report
from cutset.io.read.report import ImportReport
from cutset.io.read.sharded.merging import GraphFolder, MergedRange, total_merging
from cutset.io.read.sharded.spilling import Spilled
from cutset.io.stored_graph import GraphFiles, write_vertices


def finish(
    task_io: TaskIO, folder: GraphFolder, spilled: Spilled, ranges: list[MergedRange]
) -> tuple[GraphSize, ImportReport]:
    """Complete the graph. The scratch files stay, so this can be done again."""
    # The service imports this module to name the task, and would otherwise load Numba.
    from cutset.core.primitives.union_find import flatten, join_ends

    vertices, merging = task_io.load_table(spilled.vertex_table), total_merging(ranges)
    for part in ranges:
        if part.repeated is not None:
            one, other = (vertices["vertex"][end].as_py() for end in part.repeated)
            with prefix_errors(spilled.name):
                raise repeated_edge(one, other, merging.merged)
    findings = deepcopy(spilled.findings)
    add_final_notes(findings, vertices["vertex"], merging, spilled.options)
    write_vertices(
        *folder,
        vertices,
        [part.file for part in ranges if part.file.edges],
        directed=spilled.rules.directed,
        row_vertices=findings.row_vertices,
        merging=merging,
    )
    graph = GraphFiles(*folder)
    size = graph.size.with_vertex_table(vertices)
    del vertices
    parent, looped = np.arange(spilled.vertices, dtype=np.uint32), np.zeros(spilled.vertices, bool)
    for source, target, _ in graph.edges():
        task_io.stop.check()
        # Read-only arrays would compile the kernel a second time.
        join_ends(parent, source.copy(), target.copy())
        looped[source[source == target]] = True
    flatten(parent)
    return size, build_report(spilled.name, findings, size, merging, parent, looped)
