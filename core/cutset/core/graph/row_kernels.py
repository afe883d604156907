"""The kernel that lays sorted edges out as sparse rows."""

from cutset.core.arrays import Csr, Floats, Indices
from cutset.core.runtime.intrinsics import prefetch
from cutset.core.runtime.jit import kernel


@kernel
def fill_rows(source: Indices, target: Indices, weights: Floats, mirror: bool, rows: Csr) -> None:
    """Write sorted, distinct edges into `rows`, without loops.

    With `mirror`, each edge also goes into its target's row, and no source may be above its target.
    `rows.indptr` starts as zeros, and has one extra element at its end, which the caller drops.
    """
    cursor, indices, values = rows
    # Row v is counted at v + 2, so that v + 1 serves as its cursor and finishes as its end.
    for edge in range(source.size):
        if source[edge] != target[edge]:
            cursor[source[edge] + 2] += 1
            if mirror:
                cursor[target[edge] + 2] += 1
    for vertex in range(cursor.size - 1):
        cursor[vertex + 1] += cursor[vertex]
    for edge in range(source.size):
        # Mirrored entries land all over the arrays, so their places are fetched some edges ahead.
        if mirror and edge + 32 < source.size:
            prefetch(cursor, target[edge + 32] + 1)
            ahead = cursor[target[edge + 16] + 1]
            prefetch(indices, ahead)
            if weights.size:
                prefetch(values, ahead)
        one, other = source[edge], target[edge]
        if one != other:
            for _ in range(2 if mirror else 1):
                slot = cursor[one + 1]
                cursor[one + 1] = slot + 1
                indices[slot] = other
                if weights.size:
                    values[slot] = weights[edge]
                one, other = other, one
