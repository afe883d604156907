"""Writing a tree in Newick format."""

from collections.abc import Sequence

import numpy as np

from cutset.core.arrays import Floats


def to_newick(linkage: Floats, names: Sequence[str]) -> str:
    """Write a linkage matrix in Newick format, without recursion. A branch's length is its drop in height.

    Every name is quoted, so that a reader takes it as text and leaves its underscores alone.
    """
    leaves = len(names)
    pairs = linkage[:, :2].astype(np.int64)
    heights = np.concatenate([np.zeros(leaves), linkage[:, 2]])
    children, lengths = pairs.tolist(), (linkage[:, 2:3] - heights[pairs]).tolist()
    texts: list[str] = []
    pending: list[int | str] = [";\n", 2 * leaves - 2]
    while pending:
        item = pending.pop()
        if isinstance(item, str):
            texts.append(item)
        elif item < leaves:
            texts.append("'" + names[item].replace("'", "''") + "'")
        else:
            (left, right), (left_length, right_length) = children[item - leaves], lengths[item - leaves]
            pending += [f":{right_length:.15g})", right, f":{left_length:.15g},", left, "("]
    return "".join(texts)
