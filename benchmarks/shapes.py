"""Graphs whose shape makes many partitioners slow."""

from collections.abc import Iterator
from math import isqrt

import numpy as np

from cutset.core import Graph


def awkward_shapes(size: int) -> Iterator[tuple[str, Graph]]:
    """Yield a star, a path and a grid of about `size` vertices, and that many triangles, by name."""
    steps = np.arange(size)
    yield "star", Graph.from_edges(np.column_stack([steps * 0, steps + 1]))
    yield "path", Graph.from_edges(np.column_stack([steps, steps + 1]))
    cells = np.arange(isqrt(size) ** 2).reshape(isqrt(size), -1)
    across, down = np.stack([cells[:, :-1], cells[:, 1:]], -1), np.stack([cells[:-1], cells[1:]], -1)
    yield "grid", Graph.from_edges(np.concatenate([across.reshape(-1, 2), down.reshape(-1, 2)]))
    yield "triangles", Graph.from_edges((3 * steps[:, None, None] + [[0, 1], [1, 2], [0, 2]]).reshape(-1, 2))
