"""What the comments and the header of a table in text declare about its graph, as KONECT's and SNAP's do."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from cutset.io.read.draft import Draft
from cutset.io.read.options import ReadOptions
from cutset.io.text.arrays import is_text
from cutset.io.text.messages import counted

_KONECT = re.compile(r"% *(sym|asym|bip)\b")
_SNAP = re.compile(r"# *(un)?directed (?:\w+ )?(?:graph|network)\b", re.IGNORECASE)
_EDGE_COUNT = re.compile(r"# *Nodes: *\d+ +Edges: *(\d{1,18})\s*|% *(\d{1,18}) +\d+ +\d+\s*", re.ASCII)
_ID_SPACE = re.compile(r":(?:START|END)_ID\((.+)\)")
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,18}")


class Declarations:
    """Applies a table's declarations to the options that it is read with, and then to its draft."""

    def __init__(self, comments: Sequence[str], names: Sequence[str]) -> None:
        self._comments = comments
        konect = _KONECT.match(comments[0]) if comments else None
        self._konect = konect and konect[1]
        snap = next(filter(None, map(_SNAP.match, comments)), None)
        self._snap = snap and ("undirected" if snap[1] else "directed")
        # In Neo4j's files, ends from two spaces of ids are different vertices even if their ids are equal.
        self._has_two_sides = self._konect == "bip" or len(set(_ID_SPACE.findall("\n".join(names)))) == 2
        self._imbalances: list[int] = []

    def adjust(self, options: ReadOptions) -> ReadOptions:
        if options.directed is not None:
            self._snap = None
        changes: dict[str, object] = {}
        if self._has_two_sides and not options.directed:
            changes["bipartite"] = True
        if self._konect and not (options.source_column or options.target_column):
            changes |= {"source_column": "1", "target_column": "2"}
        return options.model_copy(update=changes) if changes else options

    def see_rows(self, cells: Sequence[pa.Array]) -> None:
        """Take a block's sources, targets and any weights. Blocks may come in any order, on any thread."""
        if self._snap == "directed":
            self._imbalances.append(_imbalance(*map(_as_keys, cells[:3])))

    def apply(self, draft: Draft) -> None:
        if self._konect:
            draft.directed = self._konect == "asym"
        elif self._snap and draft.directed is None:
            # SNAP also calls a graph directed when it lists each undirected edge both ways.
            draft.directed = sum(self._imbalances) % 2**64 != 0
        rows = draft.rows + draft.report_fields["filtered_rows"] + draft.report_fields["bad_rows"]
        for declared in filter(None, map(_EDGE_COUNT.fullmatch, self._comments)):
            if (count := int(declared[1] or declared[2])) > rows:
                draft.warnings.append(
                    f"the file may be cut short: a comment gives {counted(count, 'edge')}, "
                    f"but it has {counted(rows, 'row')}"
                )


def _imbalance(
    source: NDArray[np.uint64], target: NDArray[np.uint64], weights: NDArray[np.uint64] | None = None
) -> int:
    """Return a checksum in which each arc cancels a reverse arc of the same weight.

    It tells whether every arc has its reverse without holding the rows, which a sharded import cannot do.
    """
    total = 0
    # Slices that stay in the processor's cache take a third of the time.
    for start in range(0, len(source), 2**13):
        rows = slice(start, start + 2**13)
        one, other = _mixed(source[rows]), _mixed(target[rows])
        terms = one * _mixed(other) - other * _mixed(one)
        total += int((terms if weights is None else terms * (_mixed(weights[rows]) | np.uint64(1))).sum())
    return total


def _mixed(keys: NDArray[np.uint64]) -> NDArray[np.uint64]:
    mixed = (keys + np.uint64(0x632BE59BD9B4E019)) * np.uint64(0x9E3779B97F4A7C15)
    mixed ^= mixed >> np.uint64(29)
    return mixed


def _as_keys(cells: pa.Array) -> NDArray[np.uint64]:
    """Return a number for each cell. An integer has the same one, whatever else is in its block."""
    if not is_text(cells.type):
        return np.asarray(cells.to_numpy().view(np.uint64))
    encoded = cells.dictionary_encode()
    keys = [
        (int(text) if _INTEGER.fullmatch(text) else hash(text)) % 2**64
        for text in encoded.dictionary.to_pylist()
    ]
    return np.asarray(np.array(keys, np.uint64).take(encoded.indices.to_numpy()))
