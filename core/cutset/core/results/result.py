"""What a job gives back."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import Any, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from cutset.core.errors import InputError, unknown_name
from cutset.core.graph.foreign.labelling import (
    check_writable,
    listed_ids,
    own_vertices,
    places_of,
    write_labels,
)
from cutset.core.graph.sides import own_ids, without_integer_columns
from cutset.core.results.levels import LEVEL_COLUMN, STABLE_ID, check_level, count_levels, name_at
from cutset.core.results.notebook import result_html
from cutset.core.results.summary import Summary
from cutset.core.results.tables import FindMemberships, Tables, membership_levels

NEXT_STABLE_ID = "next_stable_id"
"""The first stable id not yet given out. As a column, it makes a CSV file enough to align the next run."""
REPORT_TABLES = ("changes", "moved")
DORMANT = "dormant"
"""The table of the members of communities that an aligned result has lately lost, and that may return."""
KEY_COLUMNS = ("vertex", "community", "side")
_RESERVED = (*KEY_COLUMNS, "all", "row_id", "column_id", "internal_degree", "degree")
"""Names that mean something else in a request for columns, a result's file or a list of members."""


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """A community for every vertex, numbered from 0 by falling size."""

    summary: Summary
    vertices: pa.Table
    """A row per vertex, in the graph's order: `vertex`, and `side` if the graph is bipartite."""
    labels: NDArray[np.int64]
    columns: Mapping[str, NDArray[Any]] = field(default_factory=dict)
    """Further values per vertex that the method gives, such as an eigenvector."""
    tables: Mapping[str, pa.Table] = field(default_factory=dict)
    """Further tables that the method gives, such as annealing traces, and on request `memberships`."""
    objects: NDArray[np.object_] | None = None
    """As in `Graph.objects`."""
    find_memberships: FindMemberships | None = None
    """Holds the graph's edges, or a connection to the service that has them. It is not saved or pickled."""
    attributes: Mapping[str, pa.ChunkedArray] = field(default_factory=dict)
    """The graph's names and attributes, as `attribute_columns` names them. They are not saved or pickled."""

    def __post_init__(self) -> None:
        on_request = {}
        if self.find_memberships is not None:
            for name, level in membership_levels(self.columns).items():
                on_request[name] = cache(partial(self.find_memberships, self.labels_at(level)))
        object.__setattr__(self, "tables", Tables(self.tables, on_request))

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"find_memberships": None, "attributes": {}}

    @classmethod
    def from_arrow(
        cls, summary: Summary, rows: pa.Table, tables: Mapping[str, pa.Table] | None = None
    ) -> Self:
        """Undo `to_arrow`."""
        rows = without_integer_columns(rows)
        columns = {name: _as_array(rows[name]) for name in rows.column_names if name not in KEY_COLUMNS}
        vertices = rows.drop_columns(["community", *columns]).replace_schema_metadata()
        return cls(summary, vertices, rows["community"].to_numpy(), columns, tables or {})

    @property
    def ids(self) -> NDArray[Any]:
        """Each vertex's id, aligned with `labels`."""
        return own_ids(self.vertices) if self.objects is None else self.objects

    @property
    def modularity(self) -> float | None:
        return self.summary.modularity

    @property
    def cut(self) -> float:
        return self.summary.cut

    @property
    def stable_ids(self) -> NDArray[np.int64] | None:
        """The stable id of each vertex's community, if the result was aligned."""
        return self.columns.get(STABLE_ID)

    def labels_at(self, level: int) -> NDArray[np.int64]:
        """Return each vertex's community at a level. Level 1 is `labels`."""
        check_level(level, count_levels(self.columns))
        return self.labels if level == 1 else self.columns[name_at(level)]

    def to_arrow(self, columns: str | Sequence[str] = ()) -> pa.Table:
        """Return the table of `vertex` and `community`, with any `side`, nested levels and stable ids.

        `columns` names further ones to add, of `Result.columns` and `Result.attributes`. "all" stands for
        all of the former.
        """
        table = self.vertices.add_column(1, "community", pa.array(self.labels))
        for name in chosen_columns(self.columns, columns, self.attributes):
            column = _as_column(self.columns[name]) if name in self.columns else self.attributes[name]
            table = table.append_column(name, column)
        return table

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        """Give `to_arrow()` to Polars, DuckDB and any other library that reads Arrow streams."""
        return self.to_arrow().__arrow_c_stream__(requested_schema)

    def to_pandas(self, columns: str | Sequence[str] = ()) -> Any:
        """Return `to_arrow(columns)` as a pandas frame, in which the ids have their own Python types."""
        frame = self.to_arrow(columns).to_pandas()
        if (ids := self.ids).dtype == object and set(map(type, ids)) != {str}:
            frame["vertex"] = ids
        return frame

    def to_dict(self, level: int = 1) -> dict[Any, int]:
        """Return the community of each id. A bipartite graph's keys are (side, id) pairs."""
        return dict(zip(self._members(), self.labels_at(level).tolist(), strict=True))

    def labels_for(self, vertices: Any, level: int = 1) -> NDArray[np.int64]:
        """Return the communities of some ids, or of a networkx, igraph or AnnData object's vertices.

        They are in the order given, with −1 for a vertex that the result lacks.
        """
        own = own_vertices(vertices)
        if isinstance(own, range) and len(own) != len(self.labels):
            raise InputError(
                f"these {len(own):,} vertices have only numbers, and the result is of {len(self.labels):,}"
            )
        places = places_of(listed_ids(vertices) if own is None else own, self.vertices)
        return np.where(places < 0, -1, self.labels_at(level)[places])

    def write_to(self, graph: Any, name: str = "community", *, level: int = 1) -> None:
        """Set a vertex attribute of a networkx or igraph graph, or a column of an AnnData's `obs`."""
        check_writable(graph)
        labels = self.labels_for(graph, level)
        if not (labels >= 0).any():
            raise InputError("the result is not of this graph: they have no vertex in common")
        write_labels(graph, name, labels.tolist())

    def unaligned(self) -> Self:
        """Return the result without its stable ids and their report, which hold only for these labels."""
        levels = range(1, count_levels(self.columns) + 1)
        added = {
            NEXT_STABLE_ID,
            DORMANT,
            *(name_at(level, name) for level in levels for name in (STABLE_ID, *REPORT_TABLES)),
        }
        return replace(
            self,
            summary=self.summary.unaligned(),
            columns={name: self.columns[name] for name in self.columns if name not in added},
            tables={name: self.tables[name] for name in self.tables if name not in added},
        )

    def communities(self) -> list[list[Any]]:
        """Return each community's ids, largest first. A bipartite graph's are (side, id) pairs."""
        order = np.argsort(self.labels, kind="stable")
        members = self._members(order)
        ends = np.cumsum(np.bincount(self.labels)).tolist()
        return [members[start:end] for start, end in zip([0, *ends], ends, strict=False)]

    def _members(self, order: NDArray[np.intp] | slice = slice(None)) -> list[Any]:
        """Return the vertices as Python knows them: by id, or in a bipartite graph by side and id."""
        ids: list[Any] = self.ids[order].tolist()
        if "side" not in self.vertices.column_names:
            return ids
        return list(zip(self.vertices["side"].to_numpy()[order].tolist(), ids, strict=True))

    def __repr__(self) -> str:
        summary = self.summary
        quality = "no edges" if summary.modularity is None else f"modularity {summary.modularity:.6f}"
        remark = ", not significant" if summary.details.get("significant") is False else ""
        return f"Result({summary.method}: {summary.communities:,} communities, {quality}{remark})"

    def _repr_html_(self) -> str:
        return result_html(self.summary, self.vertices["vertex"], self.labels, self.stable_ids)


def chosen_columns(
    available: Collection[str], asked: str | Sequence[str], attributes: Collection[str] = ()
) -> list[str]:
    """Return the further columns to give: levels and stable ids always, and those asked for, or "all".

    The graph's `attributes` come last, and only if they are named.
    """
    names, offered = [asked] if isinstance(asked, str) else asked, {*attributes}
    for name in names:
        if name != "all" and name not in available and name not in offered:
            raise unknown_name("column", name, [*available, *offered])
    own = [name for name in available if "all" in names or name in names or is_level_or_id(name)]
    return list(dict.fromkeys([*own, *(name for name in names if name in offered)]))


def attribute_columns(vertex_columns: Iterable[str], own: Collection[str]) -> dict[str, str]:
    """Return the name of each of a graph's attributes as a column of a result, with its name in the graph.

    They differ if the result has its `own` column of that name, or a reader of its file would expect one.

    >>> attribute_columns(["vertex", "topic", "Community"], ["confidence"])
    {'topic': 'topic', 'original_Community': 'Community'}
    """
    names, columns = [name for name in vertex_columns if name not in ("vertex", "side")], {}
    for name in names:
        column, plain = name, re.sub("[ -]", "_", name.strip().lower())
        if plain in _RESERVED or plain in own or as_level_or_id(name):
            while column in names:
                column = f"original_{column}"
        columns[column] = name
    return columns


def attributes_of(vertices: pa.Table, own: Collection[str]) -> dict[str, pa.ChunkedArray]:
    """Return `Result.attributes`, given a graph's vertices and the result's own columns."""
    return {column: vertices[name] for column, name in attribute_columns(vertices.column_names, own).items()}


def as_level_or_id(name: str) -> str | None:
    """Return the column of a level or of stable ids that a retyped name such as `StableId` stands for."""
    key = "_".join(re.findall(r"level|next|stable|id|\d+|[^\W_]", re.sub(r"[\W_]+", "", name.casefold())))
    return key if is_level_or_id(key) else None


def is_level_or_id(name: str) -> bool:
    """Tell whether a column holds a lower level or stable ids, which a later run needs to follow this one."""
    return name in (STABLE_ID, NEXT_STABLE_ID) or bool(LEVEL_COLUMN.fullmatch(name))


def select_columns(rows: pa.Table, asked: str | Sequence[str]) -> pa.Table:
    """Return what `Result.to_arrow(asked)` would, from a table that has all of a result's columns."""
    further = [name for name in rows.column_names if name not in KEY_COLUMNS]
    return rows.drop_columns(list({*further} - {*chosen_columns(further, asked)}))


def _as_column(values: NDArray[Any]) -> pa.Array:
    column = pa.array(values.ravel())
    return pa.FixedSizeListArray.from_arrays(column, values.shape[1]) if values.ndim == 2 else column


def _as_array(column: pa.ChunkedArray) -> Any:
    if pa.types.is_fixed_size_list(column.type):
        return column.combine_chunks().flatten().to_numpy(zero_copy_only=False).reshape(len(column), -1)
    return column.to_numpy()
