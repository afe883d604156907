"""Connected components of edges that come in blocks, in a union-find forest."""

from cutset.core.arrays import Indices
from cutset.core.kernels.components import find_root
from cutset.core.kernels.jit import kernel
from cutset.core.kernels.primitives import prefetch


@kernel
def join_ends(parent: Indices, source: Indices, target: Indices) -> None:
    """Join the trees of each edge's ends. No vertex comes before its parent."""
    for edge in range(source.size):
        if edge + 16 < source.size:
            prefetch(parent, target[edge + 16])
        one, other = find_root(parent, source[edge]), find_root(parent, target[edge])
        parent[max(one, other)] = min(one, other)


@kernel
def flatten(parent: Indices) -> None:
    """Make each vertex's root its parent."""
    for vertex in range(parent.size):
        parent[vertex] = parent[parent[vertex]]
