"""Adding vertices and their attributes to a draft."""

from collections.abc import Mapping
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cutset.core.arrays import Indices
from cutset.core.errors import InputError
from cutset.core.graph.ids import common_type, number_ids
from cutset.core.graph.sides import SIDES, join_sides, split_sides
from cutset.io.read.draft import Draft
from cutset.io.read.options import ReadOptions
from cutset.io.read.tables.names import normalised
from cutset.io.text.arrays import as_ids, is_text
from cutset.io.text.messages import shown

LABELS_NOTE = "vertices go by their labels; --vertex-ids id uses their numbers"


def add_vertices(draft: Draft, ids: pa.Array, attributes: Mapping[str, pa.Array]) -> None:
    """Add the listed vertices that the draft lacks, and attach their attributes.

    Afterwards the draft's ids are sorted, even if they were not before.
    """
    attributes = dict(attributes)
    if draft.row_vertices is None:
        merged, (renumbered, positions) = number_ids([draft.ids, ids])
    else:
        merged, renumbered, positions = _merge_bipartite_ids(draft, ids, attributes.pop("side", None))
    rows = _inverse(positions, len(merged))
    if len(merged) - rows.null_count < len(ids):
        raise InputError(
            f"the vertex {shown(merged[np.bincount(positions).argmax()].as_py())} is listed twice"
        )
    if not np.array_equal(renumbered, np.arange(len(merged))):
        draft.source, draft.target = renumbered[draft.source], renumbered[draft.target]
        earlier = _inverse(renumbered, len(merged))
        draft.attributes = {name: values.take(earlier) for name, values in draft.attributes.items()}
    draft.ids = merged
    draft.attributes |= {name: values.take(rows) for name, values in _standard_names(attributes).items()}


def use_labels(labels: pa.Array | None, options: ReadOptions, *, preferred: bool) -> bool:
    """Whether to identify vertices by their labels. That needs a distinct label on every vertex."""
    if (options.vertex_ids or ("label" if preferred else "id")) != "label":
        return False
    usable = labels is not None and (
        pc.not_equal(labels, "").true_count == len(labels) == pc.count_distinct(labels).as_py()
    )
    if options.vertex_ids == "label" and not usable:
        raise InputError("labels cannot identify the vertices: some are missing or repeated")
    return usable


def name_vertices(draft: Draft, labels: pa.Array, options: ReadOptions) -> None:
    """Give a draft of numbered vertices their labels: as ids if they can be, and else as an attribute."""
    if use_labels(labels, options, preferred=True):
        draft.ids, attributes = as_ids(labels), {"id": draft.ids}
        draft.notes.append(LABELS_NOTE)
    else:
        attributes = {"label": labels} if pc.not_equal(labels, "").true_count else {}
    if (rows := draft.row_vertices) is not None:
        attributes["side"] = pa.array(SIDES).take(np.repeat([0, 1], [rows, len(labels) - rows]))
    add_vertices(draft, draft.ids, attributes)


def _inverse(positions: Indices, count: int) -> pa.Array:
    """Return, for each of `count` positions, its index in `positions`, or null if it is not there."""
    rows = np.full(count, -1)
    rows[positions] = np.arange(len(positions))
    return pa.array(rows, mask=rows < 0)


def _merge_bipartite_ids(
    draft: Draft, ids: pa.Array, side: pa.Array | None
) -> tuple[pa.Array, Indices, Indices]:
    """Add `ids` to their sides. Return all the ids, and the new positions of the draft's ids and of `ids`."""
    known = split_sides(draft.ids, draft.row_vertices or 0, draft.integer_sides)
    if side is None:
        new_ids, *known_ids = common_type([pa.chunked_array([column]) for column in (ids, *known)])
        in_rows, in_columns = (pc.is_in(new_ids, column).to_numpy() for column in known_ids)
        if len(both := np.flatnonzero(in_rows & in_columns)):
            raise InputError(
                f"{shown(ids[both[0]].as_py())} is both a row and a column of this bipartite graph, "
                "so the vertices need a side column"
            )
        # A new vertex is a row, unless only the columns have ids like its own.
        if set(draft.integer_sides) == {"row"} and is_text(ids.type):
            in_columns = in_columns | ~pc.match_substring_regex(ids, "^(0|-?[1-9][0-9]*)$").to_numpy(False)
    else:
        codes = pc.index_in(pc.utf8_lower(side.cast(pa.string())), pa.array(SIDES))
        if codes.null_count:
            raise InputError(
                f"a side must be row or column, not {shown(side.filter(codes.is_null())[0].as_py())}"
            )
        in_columns = codes.to_numpy() == 1
    rows, (renumbered_rows, row_positions) = number_ids(
        [known[0], _typed_like(ids.filter(~in_columns), known[0])]
    )
    columns, (renumbered_columns, column_positions) = number_ids(
        [known[1], _typed_like(ids.filter(in_columns), known[1])]
    )
    draft.row_vertices, shift = len(rows), np.uint32(len(rows))
    positions = np.empty(len(ids), np.uint32)
    positions[~in_columns], positions[in_columns] = row_positions, column_positions + shift
    merged, draft.integer_sides = join_sides(rows, columns)
    return merged, np.concatenate([renumbered_rows, renumbered_columns + shift]), positions


def _typed_like(ids: pa.Array, known: pa.Array) -> pa.Array:
    """Return one side's share of a column of ids as integers, if only the other side made it text."""
    if is_text(ids.type) and len(known) and pa.types.is_integer(known.type):
        with suppress(pa.ArrowInvalid):
            if (numbers := ids.cast(known.type)).cast(ids.type).equals(ids):
                return numbers
    return ids


def _standard_names(attributes: Mapping[str, pa.Array]) -> dict[str, pa.Array]:
    """Standardise the spelling of `name` and `weight`, and rename attributes called `vertex` or `side`."""
    renamed: dict[str, pa.Array] = {}
    for name, values in attributes.items():
        if normalised(name) in ("name", "weight") and normalised(name) not in {*attributes, *renamed}:
            name = normalised(name)
        renamed[f"{name}_attribute" if name in ("vertex", "side") else name] = values
    label = next((values for name, values in renamed.items() if normalised(name) == "label"), None)
    # Mostly distinct labels are names to show. Labels that many vertices share are classes.
    if label is not None and is_text(label.type) and 2 * pc.count_distinct(label).as_py() > len(label):
        renamed.setdefault("name", label)
    return renamed
