"""`auto` on a graph that no task holds whole."""

from cutset.core.blocks.exchange import ArrayRef
from cutset.core.blocks.stages import GraphStages
from cutset.core.methods.auto.in_shards import ShardedInference
from cutset.core.methods.auto.params import AutoParams
from cutset.core.methods.auto.report import report
from cutset.core.methods.auto.search.choice import choose_scale
from cutset.core.methods.auto.search.ladder import Ladder
from cutset.core.methods.auto.shard_tasks import store_confidence
from cutset.core.methods.leiden.sharded_driver import (
    distribute_with_start,
    sharded_optimiser,
    sharding_details,
)
from cutset.core.methods.sharded_run import StoredOutcome
from cutset.core.multilevel.sharded.components import split_communities


def sharded_auto(stages: GraphStages, params: AutoParams, seed: int, start: ArrayRef | None) -> StoredOutcome:
    """Return connected communities, numbered from 0. Deletes `start`."""
    network, earlier = distribute_with_start(stages, params, start)
    optimiser = sharded_optimiser(stages, params, seed, warm=earlier is not None)
    steps = ShardedInference(network, stages.size.edges, seed, stages.executor.progress, optimiser)
    ladder = Ladder(steps, params, optimiser.objective.natural_resolution(network.graph_totals))
    if params.resolution is None:
        found = choose_scale(ladder, earlier)
        votes, voted = steps.settle(found, earlier, params.effort)
        communities = split_communities(stages, network, voted.labels)
        unused = [found.partition, voted, *([] if earlier is None else [earlier])]
    else:
        found = ladder.rated(optimiser.find_communities(network, earlier), params.resolution)
        votes = steps.vote(found.partition, params.effort)
        communities, voted, unused = found.partition, found.partition, []
    confidence = stages.one(
        store_confidence, votes, voted.labels, params.effort, found.scale.fit.irregularity
    )
    details, tables, warnings = report(ladder, found.scale)
    steps.discard(*unused)
    steps.close(votes)
    details = {**details, **sharding_details(optimiser)}
    return StoredOutcome(communities.labels, details, {"confidence": confidence}, tables, warnings)
