"""Counting the communities that are not connected, for runs whose options can force them to be so."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cutset.core.arrays import Indices, Network
from cutset.core.graph.graph import Graph
from cutset.core.results.levels import community_values
from cutset.core.runtime.threads import ALONE, Team


def connected_pieces(network: Network, labels: NDArray[np.integer[Any]], team: Team = ALONE) -> Indices:
    """Label the connected components of the communities. Only positive edges join, in either direction."""
    from cutset.core.primitives.components import split_disconnected

    return split_disconnected(network, labels.astype(np.uint32), team)[0]


def count_disconnected(network: Network, labels: NDArray[np.integer[Any]], team: Team = ALONE) -> int:
    """Return how many communities are in more than one piece."""
    owners = community_values(connected_pieces(network, labels, team), labels)
    return int(np.count_nonzero(np.bincount(owners) > 1))


def report_disconnected(
    graph: Graph, labels: NDArray[np.integer[Any]], options: Sequence[str], team: Team
) -> tuple[dict[str, int], list[str]]:
    """Return details and warnings for the summary of a run, if any `options` allow such communities."""
    if not options:
        return {}, []
    count = count_disconnected(graph.network, labels, team)
    warning = (
        f"{count:,} of the {int(labels.max()) + 1:,} communities {'is' if count == 1 else 'are'} not "
        f"connected. Without {' and '.join(options)}, every community would be."
    )
    return {"disconnected_communities": count}, [warning] if count else []
