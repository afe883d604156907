"""A result's further tables: those that its method gave, and those that are computed only on request."""

from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from cutset.core.errors import ParameterError, unknown_name
from cutset.core.results.levels import count_levels, name_at

MEMBERSHIPS = "memberships"

FindMemberships = Callable[[NDArray[np.int64]], pa.Table]
"""Returns the table `memberships` of the labels of one of a result's levels."""


def membership_levels(columns: Collection[str]) -> dict[str, int]:
    """Return the name and the level of each table of memberships that a result with these columns has."""
    return {name_at(level, MEMBERSHIPS): level for level in range(1, count_levels(columns) + 1)}


class MissingTable(ParameterError, KeyError):
    """A table that a result does not have. It is a `KeyError`, as a mapping's must be."""

    def __str__(self) -> str:
        return str(self.args[0])


class Tables(Mapping[str, pa.Table]):
    """The tables by name. One that is `on_request` is computed when it is first looked up.

    Those are left out of iteration, as the missing keys of a `defaultdict` are, so that copying, comparing or
    storing the tables does not compute them.
    """

    def __init__(
        self, given: Mapping[str, pa.Table], on_request: Mapping[str, Callable[[], pa.Table]]
    ) -> None:
        self._given, self._on_request = dict(given), on_request

    def __getitem__(self, name: str) -> pa.Table:
        if name in self._given:
            return self._given[name]
        if name in self._on_request:
            return self._on_request[name]()
        if name == MEMBERSHIPS:
            raise MissingTable(
                "memberships need the graph, which a saved result does not keep: use `cutset score GRAPH "
                "PARTITION --memberships FILE`, or cutset.core.memberships.memberships(graph, result)"
            )
        raise MissingTable(str(unknown_name("table", str(name), [*self, *self._on_request])))

    def __contains__(self, name: object) -> bool:
        return name in self._given or name in self._on_request

    def __iter__(self) -> Iterator[str]:
        return iter(self._given)

    def __len__(self) -> int:
        return len(self._given)

    def __repr__(self) -> str:
        return f"Tables({', '.join([*self, *(f'{name} on request' for name in self._on_request)])})"

    def __reduce__(self) -> tuple[Any, ...]:
        return Tables, (self._given, {})
