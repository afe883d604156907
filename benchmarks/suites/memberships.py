"""The table `memberships` on graphs in which some vertices belong to two groups."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pyarrow as pa

from benchmarks.harness import Bench, duration, note, table, timed
from cutset.core import Graph, partition
from cutset.core.lfr import LFRModel
from cutset.core.memberships import memberships
from tests.overlapping_graphs import overlapping_blocks

OVERLAP = 0.1
FINDERS = ("auto", "leiden")

Planted = tuple[Graph, np.ndarray, np.ndarray]
"""A graph, one true label for each vertex, and which vertices are in two groups."""


def lfr(overlap: float, seed: int, *, vertices: int, **options: float) -> Planted:
    model = LFRModel(vertices=vertices, overlapping=round(overlap * vertices), **options)
    (graph, labels), groups = model.sample_with_memberships(seed)
    return graph, labels, is_repeated(groups)


def blocks(shape: tuple[int, int, int, float], kind: str, overlap: float, seed: int) -> Planted:
    graph, labels, pairs = overlapping_blocks(*shape, overlap, seed=seed, kind=kind)
    return graph, labels, np.bincount([vertex for vertex, _ in pairs]) > 1


def is_repeated(rows: pa.Table) -> np.ndarray:
    return np.bincount(rows["vertex"].to_numpy()) > 1


def cases(quick: bool) -> dict[str, Callable[[float, int], Planted]]:
    found = {
        f"LFR, {vertices:,} vertices, mixing {mixing}": partial(lfr, vertices=vertices, mixing=mixing)
        for vertices, mixing in [(1000, 0.1), (1000, 0.3), (5000, 0.3), (5000, 0.5), (50_000, 0.3)]
    }
    found["LFR, 20,000 vertices, mixing 0.3, degrees 6–200, sizes 20–2,000"] = partial(
        lfr, vertices=20_000, mixing=0.3, max_degree=200, max_size=2000
    )
    shapes = [
        (2000, 2, 30, 0.1),
        (2000, 2, 20, 0.3),
        (2000, 4, 20, 0.1),
        (2000, 4, 20, 0.3),
        (2000, 4, 40, 0.3),
    ]
    shapes += [(2000, 20, 10, 0.1), (2000, 20, 20, 0.3), (60_000, 2000, 20, 0.2)]
    kinds = [((4800, 20, 30, 0.2), kind) for kind in ("ring", "hubs", "weighted", "directed", "bipartite")]
    for shape, kind in [*((shape, "plain") for shape in shapes), *kinds]:
        name = "{1:,} equal groups, degree {2}, mixing {3}".format(*shape)
        found[name if kind == "plain" else f"{name}, {kind}"] = partial(blocks, shape, kind)
    return dict(list(found.items())[::4]) if quick else found


def f1(rows: pa.Table, overlapping: np.ndarray) -> float:
    listed = is_repeated(rows)
    return 2 * np.count_nonzero(listed & overlapping) / (listed.sum() + overlapping.sum())


def run(bench: Bench) -> str:
    rows = []
    for name, draw in cases(bench.quick).items():
        note("memberships", name)
        scores, invented = [], []
        for seed in bench.seeds:
            graph, labels, overlapping = draw(OVERLAP, seed)
            found = [partition(graph, method, seed=seed).tables["memberships"] for method in FINDERS]
            scores.append([f1(listed, overlapping) for listed in (memberships(graph, labels), *found)])
            graph, labels, _ = draw(0, seed)
            invented.append(len(memberships(graph, labels)) - graph.order)
        rows.append([name, *(f"{mean:.2f}" for mean in np.mean(scores, axis=0)), f"{np.mean(invented):.1f}"])
    vertices = 10_000 if bench.quick else 1_000_000
    drawing, (graph, labels, _) = timed(lfr, OVERLAP, 0, vertices=vertices, mixing=0.3)
    finding, _ = timed(memberships, graph, labels)
    header = ["Graph", "True labels", *(f"`{method}`" for method in FINDERS), "False rows with no overlap"]
    return f"""## Memberships

A tenth of the vertices belong to two groups. The figures are the F1 of the vertices that have more than one
row, given one true group of each vertex or a method's communities, as means over {len(bench.seeds)} graphs.
The last column counts the further rows, given the true labels, when the same graphs are drawn with no
overlap. LFR graphs have mean degree 20. In a `ring`, each group overlaps only with the next, and with `hubs`
the degrees have a heavy tail.

{table(header, rows)}
On one core, an LFR graph of {graph.size.edges:,} edges is drawn in {duration(drawing)}, and its memberships
take {duration(finding)}.
"""
