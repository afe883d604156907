"""Building the import report, with the notes and warnings that are known only once rows are merged."""

import unicodedata

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from cutset.core.arrays import Indices
from cutset.core.graph.edges import Merging
from cutset.core.graph.graph import Graph, GraphSize
from cutset.io.read.draft import Draft
from cutset.io.read.options import ReadOptions
from cutset.io.read.report import ImportReport
from cutset.io.text.messages import counted, listed

_MAX_IDS_COMPARED = 100_000
_MAX_BYTES_COMPARED = 2**24
_NULL_WORDS = ("NA", "N/A", "NaN", "nan", "NULL", "null", "None")


def add_final_notes(draft: Draft, ids: pa.Array, merging: Merging, options: ReadOptions) -> None:
    """Add the last notes and warnings to a draft whose rows have been merged."""
    if merging.mirrored:
        draft.notes.append("every edge is listed once in each direction, and counts once")
    elif merging.merged:
        rule = {"max": "keeping the largest weight", "mean": "taking the mean weight"}
        how = rule.get(options.duplicates or "", "adding weights")
        draft.notes.append(f"{counted(merging.merged, 'repeated row')} merged by {how}; see --duplicates")
    if merging.cancelled:
        draft.notes.append(f"{counted(merging.cancelled, 'edge')} dropped, as the weights of the rows cancel")
    if merging.reciprocal and not merging.mirrored and may_be_arcs(draft, options):
        draft.warnings.append(
            f"read as undirected, but {counted(merging.reciprocal, 'pair')} of vertices "
            f"{'has' if merging.reciprocal == 1 else 'have'} a row in each direction; "
            "set --directed if the rows are arcs"
        )
    if len(ids) <= _MAX_IDS_COMPARED and ids.nbytes <= _MAX_BYTES_COMPARED:
        draft.warnings += lookalike_warnings(ids)


def may_be_arcs(draft: Draft, options: ReadOptions) -> bool:
    """Tell whether neither the user nor the file has said if the rows are directed."""
    return options.directed is None and draft.directed is None


def lookalike_warnings(ids: pa.Array) -> list[str]:
    """Warn of ids that a person would take for the same. They stay apart, since ids are never changed."""
    if pa.types.is_integer(ids.type):
        return []
    warnings = []
    if marks := ids.filter(pc.is_in(ids, pa.array(_NULL_WORDS)))[:1].to_pylist():
        warnings.append(f"{listed(marks)} is read as a vertex; remove its rows if it marks a missing id")
    if pair := lookalike_pair(ids):
        warnings.append(f"ids that look alike are separate vertices, such as {listed(pair)}")
    return warnings


def lookalike_pair(ids: pa.Array) -> list[str]:
    """Return two of these distinct texts that a person would take for the same, if there are any."""
    # Most ids are plain words, which can differ only in case. Arrow rules that out ten times as quickly.
    are_plain = not pc.any(pc.match_substring_regex(ids, r"[^!-~]|\.0$")).as_py()
    if are_plain and pc.count_distinct(pc.ascii_lower(ids)).as_py() == len(ids):
        return []
    spellings: dict[str, str] = {}
    for name in ids.to_pylist():
        key = " ".join(unicodedata.normalize("NFKC", name).casefold().split()).removesuffix(".0")
        if spellings.setdefault(key, name) != name:
            return [spellings[key], name]
    return []


def report_on_graph(name: str, graph: Graph, draft: Draft) -> ImportReport:
    """Return the report of a graph that is in memory."""
    from cutset.core.primitives.components import split_components

    indptr, indices = (graph.network if graph.directed else graph.adjacency)[:2]
    components, _ = split_components(indptr, indices, np.zeros(graph.order, np.uint32))
    return build_report(name, draft, graph.size, graph.merging, components, graph.loops != 0)


def build_report(
    name: str, draft: Draft, size: GraphSize, merging: Merging, components: Indices, looped: NDArray[np.bool_]
) -> ImportReport:
    """Return the report, given each vertex's connected component and whether it has a loop."""
    component_sizes = np.bincount(components)
    is_alone = component_sizes == 1
    return ImportReport(
        filename=name,
        vertices=size.vertices,
        edges=size.edges,
        directed=size.kind == "directed",
        bipartite=size.kind == "bipartite",
        row_vertices=draft.row_vertices,
        weighted=size.weighted,
        signed=size.signed,
        loops=int(np.count_nonzero(looped)),
        isolated_vertices=int(np.count_nonzero(is_alone) - np.count_nonzero(is_alone[components[looped]])),
        components=int(np.count_nonzero(component_sizes)),
        largest_component=int(component_sizes.max()),
        merged_rows=merging.merged,
        zero_weight_rows=merging.zero_weight,
        vertex_attributes=list(draft.attributes),
        warnings=draft.warnings,
        notes=draft.notes,
        **draft.report_fields,
    )
