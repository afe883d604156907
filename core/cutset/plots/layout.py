"""Placing a small graph in the plane, by stress majorisation (Gansner, Koren and North 2004)."""

import numpy as np
from scipy.linalg import eigh
from scipy.sparse import coo_array
from scipy.sparse.csgraph import shortest_path
from scipy.spatial.distance import cdist

from cutset.core.arrays import Floats, Offsets


def stress_layout(count: int, source: Offsets, target: Offsets, lengths: Floats) -> Floats:
    """Return a point for each vertex, so that distances in the plane match those along the edges.

    The layout is centred, and rotated to be wider than it is tall.
    """
    if count == 1:
        return np.zeros((1, 2))
    distances = shortest_path(coo_array((lengths, (source, target)), (count, count)).tocsr(), directed=False)
    unreachable = np.isinf(distances)
    distances[unreachable] = max(0.7 * distances[~unreachable].max(), 2.0)
    # Start from classical multidimensional scaling.
    squares = distances**2
    centred = squares.mean(axis=0) + squares.mean(axis=1)[:, None] - squares - squares.mean()
    values, vectors = eigh(centred / 2, subset_by_index=(count - 2, count - 1), driver="evx")
    # Without noise, vertices with the same neighbours would start at one point and never separate.
    points = np.random.default_rng(0).normal(0, 0.05, (count, 2))
    points[:, : len(values)] += vectors * np.sqrt(np.abs(values))
    np.fill_diagonal(distances, np.inf)
    weights, weighted_distances = distances**-2.0, 1 / distances
    weight_sums = weights.sum(axis=1, keepdims=True)
    for _ in range(int(np.clip(6e7 / count**2, 50, 400))):
        repulsion = weighted_distances / np.maximum(cdist(points, points), 1e-9)
        ideal = (
            weights @ points + repulsion.sum(axis=1, keepdims=True) * points - repulsion @ points
        ) / weight_sums
        points += 0.9 * (ideal - points)
    points -= points.mean(axis=0)
    return np.asarray(points @ np.linalg.eigh(points.T @ points)[1][:, ::-1])


def remove_overlaps(points: Floats, radii: Floats) -> Floats:
    """Push circles apart until they do not overlap."""
    points = points.copy()
    for _ in range(300):
        distances = np.maximum(cdist(points, points), 1e-9)
        overlap = np.maximum(radii + radii[:, None] - distances, 0)
        np.fill_diagonal(overlap, 0)
        if overlap.max() < 0.02 * radii.min():
            break
        points += ((points[:, None] - points) * (0.4 * overlap / distances)[..., None]).sum(axis=1)
    return points


def heaviest_pairs(weights: Floats, each: int) -> tuple[Offsets, Offsets]:
    """Return the pairs of a symmetric matrix that are among the `each` heaviest of either of their ends."""
    heaviest = np.zeros(weights.shape, bool)
    np.put_along_axis(heaviest, np.argsort(-weights, kind="stable")[:, :each], True, axis=1)
    source, target = np.nonzero(np.triu((heaviest | heaviest.T) & (weights > 0)))
    return source, target


def place_discs(radii: Floats, weights: Floats, ink: float) -> tuple[Floats, Floats]:
    """Return the centres and radii of discs that do not overlap, with the heavily linked ones close.

    They lie within the unit circle, and cover about the share `ink` of it. Those with no link ring the rest.
    """
    radii = np.maximum(radii, radii.max() / 14)
    radii = radii * np.sqrt(ink / (radii**2).sum())
    weights, gap = np.maximum(weights, 0), 0.16 / np.sqrt(len(radii))
    linked, points = weights.any(axis=1), np.zeros((len(radii), 2))
    reach = 0.0
    if linked.any():
        among, own = weights[np.ix_(linked, linked)], radii[linked]
        # Relative to their ends' totals, the links of a hub do not pull everything into one knot.
        totals = np.sqrt(among.sum(axis=1))
        source, target = heaviest_pairs(among / totals / totals[:, None], 4)
        placed = stress_layout(len(own), source, target, own[source] + own[target] + 2 * own.mean())
        placed *= 0.9 * np.sqrt((own**2).sum() / ink) / np.hypot(*placed.T).max()
        points[linked] = remove_overlaps(placed, own + gap)
        reach = (np.hypot(*points[linked].T) + own).max()
    points[~linked] = _in_rings(radii[~linked] + gap, reach)
    scale = max((np.hypot(*points.T) + radii).max(), 1)
    return points / scale, radii / scale


def _in_rings(radii: Floats, reach: float) -> Floats:
    """Return centres for circles in rings about the origin, beyond the distance `reach`."""
    points, placed = np.zeros((len(radii), 2)), 0
    while placed < len(radii):
        width = radii[placed:].max()
        distance = reach + width if reach or placed else 0.0
        angles = 2 * np.arcsin(radii[placed:] / distance) if distance else np.array([2 * np.pi])
        angles = angles[np.cumsum(angles) <= 2 * np.pi]
        turns = (np.cumsum(angles) - angles / 2) * 2 * np.pi / angles.sum()
        points[placed : placed + len(turns)] = distance * np.column_stack([np.cos(turns), np.sin(turns)])
        placed, reach = placed + len(turns), distance + width
    return points
