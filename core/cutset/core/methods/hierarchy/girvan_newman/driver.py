"""The driver of `girvan-newman`: it shares the removals out among tasks, and builds the tree from them."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from cutset.core.arrays import Floats
from cutset.core.executor import Context, Executor, run_task
from cutset.core.methods.hierarchy.edge_lists import rounded_ratios
from cutset.core.methods.hierarchy.girvan_newman.betweenness_kernels import interleave
from cutset.core.methods.hierarchy.girvan_newman.edge_removal import (
    BetweennessSearch,
    Removals,
    Sampling,
    concatenate,
    remove_next,
)
from cutset.core.methods.hierarchy.girvan_newman.subgraphs import Subgraph, whole_graph
from cutset.core.methods.hierarchy.params import GirvanNewmanParams
from cutset.core.methods.hierarchy.tree_building import Merges, complete_tree, score_and_cut
from cutset.core.methods.method import Job, Outcome

PHASE = "removing edges"
TASK_EDGES = 1_000
"""Fewer edges are removed in less time than it takes to send them to another worker."""
BLOCK_WORK = 30_000_000
"""Sources × edges in one block of sources: about a tenth of a second."""
MAX_BLOCKS = 32


class SharedSearch(NamedTuple):
    """A search for one removal that is large enough to be a task for each block of its sources."""

    search: BetweennessSearch
    blocks: int
    reports_progress: bool


@dataclass
class RemovalAnswer:
    """What a task removed, and what it leaves to other tasks."""

    reports_progress: bool
    """Whether the task that takes over the largest subgraph is the one that reports the job's progress."""
    removals: list[Removals] = field(default_factory=list)
    batches: list[list[Subgraph]] = field(default_factory=list)
    shared: SharedSearch | None = None


def girvan_newman(job: Job[GirvanNewmanParams]) -> Outcome:
    removals = remove_all(job.executor, job.params, job.seed)
    return run_task(job.executor, "tree", _build_tree, removals, job.params)


def remove_all(executor: Executor, params: GirvanNewmanParams, seed: int) -> Removals:
    """Return every removal. They are in order within each component, but not across components."""
    sampling = Sampling(params.samples, seed)
    done = [Removals(np.empty(0, np.int64), np.empty(0))]
    searches: dict[str, tuple[SharedSearch, dict[int, Floats]]] = {}
    executor.progress(PHASE, 0.0)
    executor.submit("components", _find_components, params)
    for key, answer in executor.as_completed():
        if isinstance(answer, RemovalAnswer):
            done += answer.removals
            for number, batch in enumerate(answer.batches):
                reports_progress = answer.reports_progress and number == 0
                name = f"subgraphs-{_task_name(batch[0])}"
                executor.submit(name, _remove_from_subgraphs, batch, sampling, reports_progress)
            if answer.shared is not None:
                name = f"sources-{_task_name(answer.shared.search.subgraph)}"
                searches[name] = answer.shared, {}
                for block in range(answer.shared.blocks):
                    executor.submit(f"{name}-{block}", _search_block, answer.shared, block)
        else:
            name, _, block_name = key.rpartition("-")
            shared, block_answers = searches[name]
            block_answers[int(block_name)] = answer
            if len(block_answers) == shared.blocks:
                del searches[name]
                total = np.asarray(sum(block_answers[block] for block in range(shared.blocks)))
                executor.submit(f"{name}-removal", _remove_after_search, shared, total, sampling)
    return concatenate(done)


def in_global_order(whole: Subgraph, removals: Removals) -> tuple[Removals, np.ndarray]:
    """Return the removals as one search of the whole graph would make them, and which ones split it."""
    edges, scores = removals
    if not len(edges):
        return removals, np.empty(0, bool)
    # Rounded, so that scores which differ only by round-off are ordered by edge.
    rank = np.empty(len(edges), np.int64)
    rank[np.lexsort((edges, -rounded_ratios(scores, 1.0, bits=30)))] = np.arange(len(edges))
    sequence, splits = interleave(whole.order, whole.source[edges], whole.target[edges], rank)
    return Removals(edges[sequence], scores[sequence]), splits[sequence] > 0


def _find_components(context: Context, params: GirvanNewmanParams) -> RemovalAnswer:
    whole = whole_graph(context.graph, params.symmetrize)
    return RemovalAnswer(reports_progress=True, batches=_batches(whole.split_by_component(whole.edges)))


def _remove_from_subgraphs(
    context: Context, subgraphs: list[Subgraph], sampling: Sampling, reports_progress: bool
) -> RemovalAnswer:
    """Remove edges, largest subgraph first, until none is left or there is enough work to share out."""
    answer, pending = RemovalAnswer(reports_progress), sorted(subgraphs, key=_edge_count)
    total = fewest = context.graph.size.edges

    def report_progress(left: int) -> None:
        nonlocal fewest
        if reports_progress and left < fewest - total // 1000:
            fewest = left
            context.progress(PHASE, 1 - left / total)

    while pending:
        subgraph = pending.pop()
        search = BetweennessSearch(subgraph, sampling)
        report_progress(_edge_count(subgraph))
        blocks = min(len(search.sources) * len(search.core) // BLOCK_WORK, MAX_BLOCKS, len(search.sources))
        if blocks > 1 and not subgraph.is_small and not search.updates_table:
            answer.shared, answer.reports_progress = SharedSearch(search, blocks, reports_progress), False
            break
        positions, scores = remove_next(search, context.stop, report_progress)
        answer.removals.append(Removals(subgraph.edges[positions], scores))
        pending += sorted(subgraph.without(positions), key=_edge_count)
        if _edge_count(subgraph) >= TASK_EDGES and sum(map(_edge_count, pending[:-1])) >= TASK_EDGES:
            break
    answer.batches = _batches(pending)
    if answer.removals:
        answer.removals = [concatenate(answer.removals)]
    return answer


def _search_block(context: Context, shared: SharedSearch, block: int) -> Floats:
    return shared.search.betweenness(context.stop, slice(block, None, shared.blocks))


def _remove_after_search(
    context: Context, shared: SharedSearch, core_betweenness: Floats, sampling: Sampling
) -> RemovalAnswer:
    subgraph = shared.search.subgraph
    positions, scores = shared.search.next_removals(core_betweenness)
    answer = _remove_from_subgraphs(context, subgraph.without(positions), sampling, shared.reports_progress)
    answer.removals.insert(0, Removals(subgraph.edges[positions], scores))
    return answer


def _build_tree(context: Context, removals: Removals, params: GirvanNewmanParams) -> Outcome:
    graph = context.graph
    whole = whole_graph(graph, params.symmetrize)
    ordered, splits = in_global_order(whole, removals)
    edges = ordered.edges[splits][::-1]
    merges = Merges(whole.source[edges], whole.target[edges], np.zeros(len(edges)))
    merges = complete_tree(graph.order, merges, 0)
    # Betweenness can rise from one split to the next, so a merge's height is its number.
    merges = merges._replace(height=np.arange(1.0, graph.order))
    return score_and_cut(graph, merges, params)


def _batches(subgraphs: list[Subgraph]) -> list[list[Subgraph]]:
    """Group subgraphs into a batch for each task, the largest first."""
    enough = max(TASK_EDGES, sum(map(_edge_count, subgraphs)) // 64)
    batches: list[list[Subgraph]] = []
    batch_edges = enough
    for subgraph in sorted(subgraphs, key=_edge_count, reverse=True):
        if batch_edges >= enough:
            batches.append([])
            batch_edges = 0
        batches[-1].append(subgraph)
        batch_edges += _edge_count(subgraph)
    return batches


def _edge_count(subgraph: Subgraph) -> int:
    return len(subgraph.edges)


def _task_name(subgraph: Subgraph) -> str:
    # Two subgraphs with the same first edge lie one within the other, and so differ in size.
    return f"{subgraph.edges[0]}-{len(subgraph.edges)}"
