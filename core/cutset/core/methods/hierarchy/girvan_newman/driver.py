"""Sharing the removals out among tasks, and putting them together as one tree."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from cutset.core.dendrogram.building import Merges, complete, cut_tree, relative
from cutset.core.executor import Context, Executor, run_task
from cutset.core.graph.arrays import Floats
from cutset.core.graph.symmetry import symmetrize_details
from cutset.core.methods.hierarchy.girvan_newman.betweenness_kernels import interleave
from cutset.core.methods.hierarchy.girvan_newman.edge_removal import (
    Removals,
    Rules,
    Survey,
    keeps_table,
    remove_next,
)
from cutset.core.methods.hierarchy.girvan_newman.subgraphs import Piece, whole_graph
from cutset.core.methods.hierarchy.params import TABLE_VERTICES, GirvanNewmanParams
from cutset.core.methods.method import Job, Outcome

PHASE = "removing edges"
TASK_EDGES = 1_000
"""Fewer edges are removed in less time than it takes to send them to another worker."""
BLOCK_WORK = 30_000_000
"""Sources × edges in one block of sources: about a tenth of a second."""
MAX_BLOCKS = 32


class Wide(NamedTuple):
    """A piece whose next removal is worth a task for each block of its sources."""

    survey: Survey
    blocks: int
    leads: bool


@dataclass
class Report:
    """What a task removed, and what it leaves to other tasks."""

    leads: bool
    """Whether the first bundle holds the piece by which the job's progress is told."""
    removals: list[Removals] = field(default_factory=list)
    bundles: list[list[Piece]] = field(default_factory=list)
    wide: Wide | None = None


def girvan_newman(job: Job[GirvanNewmanParams]) -> Outcome:
    removals = remove_all(job.executor, job.params, job.seed)
    return run_task(job.executor, "tree", _conclude, removals, job.params)


def remove_all(executor: Executor, params: GirvanNewmanParams, seed: int) -> Removals:
    """Return every removal, in an order that is right within each component."""
    rules = Rules(params.samples, seed, TABLE_VERTICES)
    done = [Removals(np.empty(0, np.int64), np.empty(0))]
    searches: dict[str, tuple[Wide, dict[int, Floats]]] = {}
    executor.progress(PHASE, 0.0)
    executor.submit("components", _begin, params, rules)
    for key, answer in executor.as_completed():
        if isinstance(answer, Report):
            done += answer.removals
            for number, bundle in enumerate(answer.bundles):
                leads = answer.leads and number == 0
                executor.submit(f"pieces-{_name(bundle[0])}", _dismantle, bundle, rules, leads)
            if answer.wide is not None:
                name = f"sources-{_name(answer.wide.survey.piece)}"
                searches[name] = answer.wide, {}
                for block in range(answer.wide.blocks):
                    executor.submit(f"{name}-{block}", _search, answer.wide, block)
        else:
            name, _, block_name = key.rpartition("-")
            wide, parts = searches[name]
            parts[int(block_name)] = answer
            if len(parts) == wide.blocks:
                del searches[name]
                searched = sum(parts[block] for block in range(wide.blocks))
                executor.submit(f"{name}-removal", _resume, wide, np.asarray(searched), rules)
    return _concatenate(done)


def in_order(whole: Piece, removals: Removals) -> tuple[Removals, np.ndarray]:
    """Return the removals as one search of the whole graph would make them, and which ones split it."""
    edges, scores = removals
    if not len(edges):
        return removals, np.empty(0, bool)
    # Rounded, so that scores which differ only by round-off are ordered by edge.
    rank = np.empty(len(edges), np.int64)
    rank[np.lexsort((edges, -relative(scores, 1.0, bits=30)))] = np.arange(len(edges))
    sequence, splits = interleave(whole.order, whole.source[edges], whole.target[edges], rank)
    return Removals(edges[sequence], scores[sequence]), splits[sequence] > 0


def _begin(context: Context, params: GirvanNewmanParams, rules: Rules) -> Report:
    whole = whole_graph(context.graph, params.symmetrize)
    return Report(leads=True, bundles=_bundle(whole.divide(whole.edges)))


def _dismantle(context: Context, pieces: list[Piece], rules: Rules, leads: bool) -> Report:
    """Remove edges, from the largest piece first, until there is work to share or none is left."""
    report, pending = Report(leads), sorted(pieces, key=_size)
    total = fewest = context.graph.size.edges

    def tell(left: int) -> None:
        nonlocal fewest
        if leads and left < fewest - total // 1000:
            fewest = left
            context.progress(PHASE, 1 - left / total)

    while pending:
        piece = pending.pop()
        survey = Survey(piece, rules)
        tell(_size(piece))
        blocks = min(len(survey.sources) * len(survey.core) // BLOCK_WORK, MAX_BLOCKS, len(survey.sources))
        if blocks > 1 and not piece.is_small and not keeps_table(survey, rules):
            report.wide, report.leads = Wide(survey, blocks, leads), False
            break
        places, scores = remove_next(survey, rules, context.stop, tell)
        report.removals.append(Removals(piece.edges[places], scores))
        pending += sorted(piece.without(places), key=_size)
        if _size(piece) >= TASK_EDGES and sum(map(_size, pending[:-1])) >= TASK_EDGES:
            break
    report.bundles = _bundle(pending)
    if report.removals:
        report.removals = [_concatenate(report.removals)]
    return report


def _search(context: Context, wide: Wide, block: int) -> Floats:
    return wide.survey.search(context.stop, slice(block, None, wide.blocks))


def _resume(context: Context, wide: Wide, searched: Floats, rules: Rules) -> Report:
    piece = wide.survey.piece
    places, scores = wide.survey.choose(searched)
    report = _dismantle(context, piece.without(places), rules, wide.leads)
    report.removals.insert(0, Removals(piece.edges[places], scores))
    return report


def _conclude(context: Context, removals: Removals, params: GirvanNewmanParams) -> Outcome:
    graph = context.graph
    whole = whole_graph(graph, params.symmetrize)
    ordered, splits = in_order(whole, removals)
    edges = ordered.edges[splits][::-1]
    merges = complete(graph.order, Merges(whole.source[edges], whole.target[edges], np.zeros(len(edges))), 0)
    # Betweenness can rise from one split to the next, so a merge's height is its number.
    merges = merges._replace(height=np.arange(1.0, graph.order))
    details = symmetrize_details(graph.directed, params.symmetrize)
    return cut_tree(graph, merges, k=params.k, resolution=params.resolution, details=details)


def _bundle(pieces: list[Piece]) -> list[list[Piece]]:
    """Group pieces into tasks, the largest first."""
    enough = max(TASK_EDGES, sum(map(_size, pieces)) // 64)
    bundles: list[list[Piece]] = []
    held = enough
    for piece in sorted(pieces, key=_size, reverse=True):
        if held >= enough:
            bundles.append([])
            held = 0
        bundles[-1].append(piece)
        held += _size(piece)
    return bundles


def _concatenate(parts: list[Removals]) -> Removals:
    return Removals(*(np.concatenate(arrays) for arrays in zip(*parts, strict=True)))


def _size(piece: Piece) -> int:
    return len(piece.edges)


def _name(piece: Piece) -> str:
    # Pieces that share their first edge lie one within the other, and so differ in size.
    return f"{piece.edges[0]}-{len(piece.edges)}"
