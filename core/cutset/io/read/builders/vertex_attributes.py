"""Adding vertices and their attributes to a draft."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cutset.core.errors import InputError
from cutset.core.graph.arrays import Floats, Indices
from cutset.core.graph.graph import SIDES
from cutset.core.graph.ids import common_type, join_sides, number_ids
from cutset.io.read.draft import Draft
from cutset.io.read.tables.columns import plain
from cutset.io.text.arrays import is_text
from cutset.io.text.messages import shown


def add_vertices(draft: Draft, ids: pa.Array, attributes: Mapping[str, pa.Array]) -> Indices:
    """Add the listed vertices that the draft lacks, and attach their attributes. Return their positions."""
    attributes = dict(attributes)
    if draft.row_vertices is None:
        merged, (moved, listed) = number_ids([draft.ids, ids])
    else:
        merged, moved, listed = _merge_sides(draft, ids, attributes.pop("side", None))
    rows = _inverse(listed, len(merged))
    if len(merged) - rows.null_count < len(ids):
        raise InputError(f"the vertex {shown(merged[np.bincount(listed).argmax()].as_py())} is listed twice")
    if not np.array_equal(moved, np.arange(len(merged))):
        draft.source, draft.target = moved[draft.source], moved[draft.target]
        earlier = _inverse(moved, len(merged))
        draft.attributes = {name: values.take(earlier) for name, values in draft.attributes.items()}
    draft.ids = merged
    draft.attributes |= {name: values.take(rows) for name, values in _standard_names(attributes).items()}
    return listed


def draft_from_listed(
    ids: pa.Array,
    source: Indices,
    target: Indices,
    weights: Floats | None,
    row_vertices: int | None,
    attributes: Mapping[str, pa.Array],
) -> Draft:
    """Build a draft from distinct ids in any order, any rows first, and from positions among them."""
    if row_vertices is None:
        ordered, (moved,) = number_ids([ids])
    else:
        (rows, (first,)), (columns, (second,)) = (
            number_ids([ids[:row_vertices]]),
            number_ids([ids[row_vertices:]]),
        )
        ordered, moved = join_sides(rows, columns), np.concatenate([first, second + np.uint32(row_vertices)])
    draft, earlier = (
        Draft(ordered, moved[source], moved[target], weights, row_vertices),
        _inverse(moved, len(ids)),
    )
    draft.attributes = {name: values.take(earlier) for name, values in _standard_names(attributes).items()}
    return draft


def _inverse(positions: Indices, count: int) -> pa.Array:
    """Return, for each position, the row that has it, or null."""
    rows = np.full(count, -1)
    rows[positions] = np.arange(len(positions))
    return pa.array(rows, mask=rows < 0)


def _merge_sides(draft: Draft, ids: pa.Array, side: pa.Array | None) -> tuple[pa.Array, Indices, Indices]:
    known = [draft.ids[: draft.row_vertices], draft.ids[draft.row_vertices :]]
    if side is None:
        ours, *theirs = common_type([pa.chunked_array([part]) for part in (ids, *known)])
        in_rows, in_columns = (pc.is_in(ours, part).to_numpy() for part in theirs)
        if len(both := np.flatnonzero(in_rows & in_columns)):
            raise InputError(
                f"{shown(ids[both[0]].as_py())} is both a row and a column of this bipartite graph, "
                "so the vertices need a side column"
            )
    else:
        codes = pc.index_in(pc.utf8_lower(side.cast(pa.string())), pa.array(SIDES))
        if codes.null_count:
            raise InputError(
                f"a side must be row or column, not {shown(side.filter(codes.is_null())[0].as_py())}"
            )
        in_columns = codes.to_numpy() == 1
    rows, (moved_rows, listed_rows) = number_ids([known[0], ids.filter(~in_columns)])
    columns, (moved_columns, listed_columns) = number_ids([known[1], ids.filter(in_columns)])
    draft.row_vertices, shift = len(rows), np.uint32(len(rows))
    listed = np.empty(len(ids), np.uint32)
    listed[~in_columns], listed[in_columns] = listed_rows, listed_columns + shift
    return join_sides(rows, columns), np.concatenate([moved_rows, moved_columns + shift]), listed


def _standard_names(attributes: Mapping[str, pa.Array]) -> dict[str, pa.Array]:
    """Spell `name` and `weight` one way, and keep clear of the columns that identify a vertex."""
    renamed: dict[str, pa.Array] = {}
    for name, values in attributes.items():
        if plain(name) in ("name", "weight") and plain(name) not in {*attributes, *renamed}:
            name = plain(name)
        renamed[f"{name}_attribute" if name in ("vertex", "side") else name] = values
    label = next((values for name, values in renamed.items() if plain(name) == "label"), None)
    # A label is a name to show if most vertices have their own, and otherwise a class.
    if label is not None and is_text(label.type) and 2 * pc.count_distinct(label).as_py() > len(label):
        renamed.setdefault("name", label)
    return renamed
