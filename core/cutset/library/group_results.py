"""The results of a table's groups: by value, as one table, and as a dataset."""

import logging
import os
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from itertools import chain, islice
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from cutset.core.communities import community_figures
from cutset.core.errors import InputError
from cutset.core.graph.graph import Graph
from cutset.core.graph.sides import with_integer_columns
from cutset.core.results.result import Result
from cutset.io.group_keys import GroupKey, described
from cutset.io.read.importing.graph_groups import GraphGroups
from cutset.io.write.dataset import DORMANT, DatasetWriter, key_name
from cutset.library.small_groups import SmallGroups

Answer = TypeVar("Answer")

_MOST_WARNINGS = 10


def dataset_tables(graph: Graph, result: Result, columns: str | Sequence[str]) -> dict[str, pa.Table]:
    """Return a result's partition of each table of a dataset."""
    from cutset.io.earlier_runs import with_summary

    return {
        "assignments": with_summary(result.to_arrow(columns), result.summary),
        "communities": community_figures(graph, result, explain=True),
        **({"changes": result.tables["changes"]} if "changes" in result.tables else {}),
        **({DORMANT: result.tables["dormant"]} if len(result.tables.get("dormant", ())) else {}),
    }


def with_groups(
    values: pa.Table, tables: Sequence[pa.Table], owners: NDArray[np.intp] | None = None
) -> pa.Table:
    """Join a table for each row of `values` end to end, with those values as the first columns.

    If the tables are divided in any other way, `owners` gives each of their rows' place in `values`.
    """
    joined = pa.concat_tables(tables, promote_options="permissive").replace_schema_metadata()
    if owners is None:
        owners = np.repeat(np.arange(len(tables)), list(map(len, tables)))
    elif (owners[1:] < owners[:-1]).any():
        order = np.argsort(owners, kind="stable")
        joined, owners = joined.take(order), owners[order]
    repeated = values.take(owners)
    for place, name in enumerate(values.column_names):
        joined = joined.add_column(
            place, key_name(name) if name in joined.column_names else name, repeated[name]
        )
    return joined


class _OnRequest(Mapping[Any, Answer]):
    """A mapping that makes each value that it was not given when that is first looked up."""

    def __init__(
        self, keys: Collection[Any], given: Mapping[Any, Answer], make: Callable[[Any], Answer]
    ) -> None:
        self._keys, self._make = keys, make
        self._made: dict[Any, Answer] = dict(given)

    def __getitem__(self, key: Any) -> Answer:
        if key not in self._keys:
            raise KeyError(key)
        if key not in self._made:
            self._made[key] = self._make(key)
        return self._made[key]

    def __contains__(self, key: object) -> bool:
        return key in self._keys

    def __iter__(self) -> Iterator[Any]:
        return iter(self._keys)

    def __len__(self) -> int:
        return len(self._keys)

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)


class GroupResults(Mapping[Any, Result]):
    """The result of each group that has one. `errors` says why each of the others has none."""

    def __init__(
        self,
        groups: GraphGroups,
        answers: Mapping[Any, Result | Exception],
        graphs: Mapping[Any, Graph],
        warnings: Mapping[Any, list[str]],
        small: SmallGroups | None,
    ) -> None:
        """The groups that `small` has are in none of the three mappings."""
        self._keys = {value: groups.key(value) for value in groups}
        self.errors = {value: error for value, error in answers.items() if isinstance(error, Exception)}
        found = [value for value in groups if value not in self.errors]
        if not found:
            value, error = next(iter(self.errors.items()))
            raise InputError(f"no group has a result; {described(self._keys[value])}: {error}") from error
        self._places = {value: place for place, value in enumerate(found)}
        self._values = groups.values_table.filter([value in self._places for value in groups])
        results = {value: result for value, result in answers.items() if isinstance(result, Result)}
        self.graphs: Mapping[Any, Graph] = {value: graphs[value] for value in results}
        self._results: Mapping[Any, Result] = results
        self._small_sizes, self._small_assignments = dict[Any, int](), list[pa.Table]()
        if small is not None:
            self.graphs = built = _OnRequest(self._places, self.graphs, groups.__getitem__)
            self._results = _OnRequest(self._places, results, lambda value: small.result(value, built[value]))
            self._small_sizes = {value: len(labels) for value, labels in small.labels.items()}
            self._small_assignments = small.assignments
        unbuilt = small.may_warn if small else ()
        self._log(
            (value, warning)
            for value in found
            for warning in (groups.build(value)[1] if value in unbuilt else warnings.get(value, ()))
        )

    def _log(self, warnings: Iterator[tuple[Any, str]]) -> None:
        """Log the first errors and warnings. It takes work to find a warning, so the rest are not counted."""
        notices = chain(
            ((value, f"it has no result: {error}") for value, error in self.errors.items()), warnings
        )
        for value, notice in islice(notices, _MOST_WARNINGS):
            logging.getLogger("cutset.io").warning("%s: %s", described(self._keys[value]), notice)
        if next(notices, None):
            more = f"there are more warnings; {len(self.errors):,} groups have failed"
            logging.getLogger("cutset.io").warning(more)

    def __getitem__(self, value: Any) -> Result:
        if value in self.errors:
            raise KeyError(f"{described(self._keys[value])} has no result: {self.errors[value]}")
        return self._results[value]

    def __contains__(self, value: object) -> bool:
        return value in self._results

    def __iter__(self) -> Iterator[Any]:
        return iter(self._results)

    def __len__(self) -> int:
        return len(self._results)

    def __repr__(self) -> str:
        failed = f", and {len(self.errors):,} that failed" if self.errors else ""
        return f"GroupResults({len(self):,} groups by {', '.join(self._values.column_names)}{failed})"

    def key(self, value: Any) -> GroupKey:
        """Return a group's values as text, by column."""
        return self._keys[value]

    def to_arrow(self, columns: str | Sequence[str] = ()) -> pa.Table:
        """Return every group's assignments in one table, which starts with the columns of `group_by`."""
        sizes, tables = ({}, []) if columns else (self._small_sizes, self._small_assignments)
        others = {value: self[value].to_arrow(columns) for value in self if value not in sizes}
        sizes = sizes | {value: len(table) for value, table in others.items()}
        owners = np.repeat([self._places[value] for value in sizes], list(sizes.values()))
        return with_integer_columns(with_groups(self._values, [*tables, *others.values()], owners))

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.to_arrow().__arrow_c_stream__(requested_schema)

    def to_pandas(self, columns: str | Sequence[str] = ()) -> Any:
        return self.to_arrow(columns).to_pandas(integer_object_nulls=True)

    def communities(self, *, explain: bool = False) -> pa.Table:
        """Return every group's `community_figures` in one table."""
        tables = [community_figures(self.graphs[value], self[value], explain=explain) for value in self]
        return with_groups(self._values, tables)

    def write(self, folder: str | os.PathLike[str], columns: str | Sequence[str] = ()) -> None:
        """Write the results as a Hive-partitioned dataset. Other groups' partitions in it stay."""
        with DatasetWriter(os.fspath(folder), self._values.column_names) as writer:
            for value, result in self.items():
                writer.add(
                    self.key(value), result.summary, dataset_tables(self.graphs[value], result, columns)
                )
            for value, error in self.errors.items():
                writer.add_failure(self.key(value), str(error))
