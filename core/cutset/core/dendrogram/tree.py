"""The dendrogram, as it is stored with a result."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from cutset.core.arrays import Floats, Indices, singletons
from cutset.core.dendrogram.newick import to_newick
from cutset.core.errors import InputError, ParameterError
from cutset.core.results.numbering import by_falling_size
from cutset.core.results.result import Result
from cutset.core.results.summary import Summary

TABLES = ("merges", "levels", "moves")


@dataclass(frozen=True, eq=False)
class Dendrogram:
    """Every partition from single vertices to one community, with its scores. It needs no graph.

    >>> tree = Dendrogram.of(partition(graph, "hierarchical"))
    >>> tree.labels(3), tree.linkage(), tree.newick()
    """

    vertices: pa.Table
    """As in `Result.vertices`. The other tables name a vertex by its row here."""
    merges: pa.Table
    """n − 1 steps. Each joins the groups that hold the vertices `first` and `second`, at `height`."""
    levels: pa.Table
    """The `modularity` and `cut` of each count of `communities`, from 1 to n."""
    moves: pa.Table
    """From `step` on, `vertex` is in the group of `leader`. Empty unless only one side was clustered.

    The other side's vertices are then followers. The first merges, which have no height, attach each
    to its heaviest neighbour, and a follower moves whenever another group becomes its heaviest.
    """

    def __post_init__(self) -> None:
        # The tables may come from a file, and kernels do not check their indices.
        order = len(self.vertices)
        fits = len(self.merges) + 1 == len(self.levels) == order
        ends = _merged_vertices(self.merges)
        named = (*ends, self.moves["vertex"].to_numpy(), self.moves["leader"].to_numpy())
        if (
            not fits
            or any(column.max(initial=0) >= order for column in named)
            or groups_after(order, *ends).any()
        ):
            raise InputError("the dendrogram is damaged: its merges do not make one tree of its vertices")

    @classmethod
    def of(cls, result: Result) -> Dendrogram:
        """Return the tree that a result holds."""
        if "merges" not in result.tables:
            raise no_dendrogram(result.summary.method)
        return cls(result.vertices, *(result.tables[name] for name in TABLES))

    @property
    def tables(self) -> Mapping[str, pa.Table]:
        """The entries for `Result.tables`."""
        return {name: getattr(self, name) for name in TABLES}

    @property
    def leaves(self) -> pa.Table:
        """The vertices that `linkage` numbers from 0: all but the followers."""
        return self.vertices.filter(self.is_leaf())

    def labels(self, k: int) -> NDArray[np.int64]:
        """Return exactly `k` communities, numbered by falling size and aligned with `vertices`."""
        order = len(self.vertices)
        check_count(k, order)
        steps = order - int(k)
        groups = groups_after(order, *_merged_vertices(self.merges.slice(0, steps)))
        step, vertex, leader = (self.moves[name].to_numpy() for name in ("step", "vertex", "leader"))
        made = np.flatnonzero(step < steps)[::-1]
        latest = made[np.unique(vertex[made], return_index=True)[1]]
        groups[vertex[latest]] = groups[leader[latest]]
        return by_falling_size(groups)

    def linkage(self) -> Floats:
        """Return the tree over `leaves` as a linkage matrix for `scipy.cluster.hierarchy`."""
        from cutset.core.dendrogram.merge_kernels import linkage_matrix

        is_leaf = self.is_leaf()
        number = (np.cumsum(is_leaf) - 1).astype(np.uint32)
        merges = self.merges.slice(self.merges["height"].null_count)
        first, second = _merged_vertices(merges)
        matrix = linkage_matrix(number[first], number[second])
        matrix[:, 2] = merges["height"].to_numpy()
        return matrix

    def newick(self) -> str:
        """Return the tree over `leaves` in Newick format. If they span two sides, names are `side:id`."""
        leaves = self.leaves
        names = leaves["vertex"].cast(pa.large_string()).to_pylist()
        if "side" in leaves.column_names and len(leaves["side"].unique()) > 1:
            names = [f"{side}:{name}" for side, name in zip(leaves["side"].to_pylist(), names, strict=True)]
        return to_newick(self.linkage(), names)

    def is_leaf(self) -> NDArray[np.bool_]:
        """Return which of `vertices` are `leaves`."""
        is_leaf = np.ones(len(self.vertices), bool)
        is_leaf[self.merges["first"].to_numpy()[: self.merges["height"].null_count]] = False
        return is_leaf


def recut(result: Result, k: int) -> Result:
    """Return what the result's job would have given with this `k`, without running it again."""
    tree, result = Dendrogram.of(result), result.unaligned()
    labels = tree.labels(k)
    return replace(result, summary=summary_at(result.summary, tree.levels.slice(k - 1, 1)), labels=labels)


def summary_at(summary: Summary, level: pa.Table) -> Summary:
    """Return the summary of a cut, given that of the job and the cut's one row of `Dendrogram.levels`."""
    figures: dict[str, Any] = level.to_pylist()[0]
    params = {**summary.params, "k": figures["communities"]}
    return summary.unaligned().model_copy(update={**figures, "params": params})


def check_count(k: int, order: int) -> None:
    if isinstance(k, bool) or not isinstance(k, Integral) or not 1 <= k <= order:
        raise ParameterError(f"k must be a whole number from 1 to the graph's {order} vertices, not {k!r}")


def no_dendrogram(method: str) -> InputError:
    return InputError(f"{method} keeps no dendrogram; girvan-newman and hierarchical do")


def groups_after(order: int, first: Indices, second: Indices) -> Indices:
    """Return each vertex's group once the pairs are joined. Groups are numbered by their first vertex."""
    from cutset.core.primitives.union_find import join_ends, number_trees

    groups = singletons(order)
    join_ends(groups, first, second)
    number_trees(groups)
    return groups


def _merged_vertices(merges: pa.Table) -> tuple[Indices, Indices]:
    return merges["first"].to_numpy().astype(np.uint32), merges["second"].to_numpy().astype(np.uint32)
