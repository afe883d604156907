"""The driver of `balanced`: one task or recursive bipartitioning, and then a check of the balance."""

import numpy as np

from cutset.core.arrays import Indices
from cutset.core.executor import Context, run_task
from cutset.core.graph.symmetrize import symmetrize_details
from cutset.core.methods.balanced.balance_constraint import BalanceConstraint, balance_constraint
from cutset.core.methods.balanced.bin_packing import fill_empty_parts, pack
from cutset.core.methods.balanced.multilevel import MultilevelPartitioner
from cutset.core.methods.balanced.params import BalancedParams, fans_out
from cutset.core.methods.balanced.recursive_bipartitioning import (
    MultilevelDivision,
    cut_network,
    split_recursively,
)
from cutset.core.methods.balanced.refinement.gain_table import new_gain_table
from cutset.core.methods.balanced.refinement.rebalancing import rebalance
from cutset.core.methods.method import Job, Outcome


def balanced(job: Job[BalancedParams]) -> Outcome:
    executor = job.executor
    executor.progress("splitting", None)
    if not fans_out(job.size, job.params):
        return run_task(executor, "balanced", _finish, job.params, job.seed, None)
    labels = split_recursively(job, run_task(executor, "limit", _find_limit, job.params))
    executor.progress("refining", None)
    return run_task(executor, "finish", _finish, job.params, job.seed, labels)


def _find_limit(context: Context, params: BalancedParams) -> float:
    return balance_constraint(context.graph, params).limit


def _finish(context: Context, params: BalancedParams, seed: int, labels: Indices | None) -> Outcome:
    """Make the partition, unless other tasks did, and make sure that no part is overloaded or empty."""
    graph, stop = context.graph, context.stop
    balance = balance_constraint(graph, params)
    if balance.k in (1, graph.order):
        labels = np.arange(graph.order, dtype=np.uint32) % np.uint32(balance.k)
    else:
        network = cut_network(graph, params, balance.weights)
        division = MultilevelDivision(graph.size, params, seed, balance.limit, 0, (1,) * balance.k)
        if labels is None:
            labels = division.divide(network, stop)
        elif balance.k > 2:
            partitioner = division.partitioner(network, stop, "join")
            labels = partitioner.v_cycle(partitioner.refine(labels.copy())).labels
        part_weights = balance.part_weights(labels)
        if part_weights.max() > balance.limit or part_weights.min() == 0:
            labels = _repair(division.partitioner(network, stop, "mend"), balance, labels.copy())
    part_weights = balance.part_weights(labels)
    details = {
        "balance": float(part_weights.max()) * balance.k / balance.total,
        "heaviest_part": float(part_weights.max()) * balance.unit,
        "lightest_part": float(part_weights.min()) * balance.unit,
        "part_limit": balance.limit * balance.unit,
        "vertex_weight": balance.column,
    }
    return Outcome(labels, details | symmetrize_details(graph.directed, params.symmetrize))


def _repair(partitioner: MultilevelPartitioner, balance: BalanceConstraint, labels: Indices) -> Indices:
    """Return the labels with no part overloaded or empty. The final refinement keeps them so."""
    network, stop = partitioner.network, partitioner.stop
    if balance.part_weights(labels).max() > balance.limit:
        pack(balance, labels, partitioner.state, stop)
        # The heavy vertices now fit, so light ones can go straight to parts that have room for them.
        table = new_gain_table(network, labels, partitioner.limits)
        rebalance(network, table, np.ones(len(labels), np.uint8), 0.0, stop.flag)
        stop.check()
    sizes = np.bincount(labels, minlength=balance.k)
    if not sizes.all():
        fill_empty_parts(network, labels, sizes)
    return partitioner.refine(labels).labels
