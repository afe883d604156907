"""One table of many small groups, from a pandas frame to a frame of communities, beside pandas and igraph."""

import gc
import logging
import random
from collections.abc import Callable
from statistics import median
from typing import Any

import igraph
import numpy as np
import pandas as pd

import cutset
from benchmarks.harness import Bench, duration, note, table, timed

SHAPES = [(10_000, 20, "integer"), (10_000, 100, "integer"), (10_000, 100, "text"), (1000, 1000, "integer")]
"""The groups, the mean rows in a group, and the type of the ids."""
SAMPLE = 20
"""`Graph.DataFrame` is timed on one group in this many."""


def run(bench: Bench) -> str:
    logging.getLogger("cutset.io").setLevel(logging.ERROR)
    # This loads or compiles the kernels.
    _cutset(_edges(1000, 100, "integer"), 1)
    rows = []
    for groups, mean_rows, kind in SHAPES[:2] if bench.quick else SHAPES:
        edges = _edges(groups, mean_rows, kind)
        peer, theirs = _median(_igraph, edges, _from_tuples)
        slow = SAMPLE * timed(_igraph, edges[edges["g"] < groups // SAMPLE], _from_frame)[0]
        (alone, _), (seconds, ours) = (_median(_cutset, edges, threads) for threads in (1, 2))
        rows.append(
            [
                f"{groups:,} of {mean_rows:,} rows, {kind} ids",
                *(duration(slow), duration(peer), f"{_mean_modularity(edges, theirs):.4f}"),
                *(f"{duration(own)}, {peer / own:.1f}×" for own in (alone, seconds)),
                f"{_mean_modularity(edges, ours):.4f}",
            ]
        )
        note(*rows[-1])
    header = ["Groups", "`Graph.DataFrame`", "`Graph.TupleList`", "Q", "`leiden`, one thread", "Two", "Q"]
    return f"""## Many small groups

`cutset.partition(frame, "leiden", group_by="g").to_pandas()`, beside a loop over pandas' `groupby` that
builds each graph in one of igraph's two ways and calls its `community_leiden`, on one thread. The ratios are
to the faster way. The rows are shuffled, and a group has from half to one and a half times the mean number.
Times are medians of three runs; that of `Graph.DataFrame` is scaled up from one run on one group in {SAMPLE}.
Q is the mean over the groups, recomputed with pandas.

{table(header, rows)}"""


def _edges(groups: int, mean_rows: int, kind: str) -> pd.DataFrame:
    """Return groups with 2.5 rows to a vertex, of which nine in ten are inside a block of ten vertices."""
    draw = np.random.default_rng(0)
    counts = draw.integers(mean_rows // 2, mean_rows * 3 // 2, groups, endpoint=True)
    group = draw.permutation(np.repeat(np.arange(groups), counts))
    order = np.maximum(counts * 2 // 5, 10)[group]
    source = draw.integers(order)
    near = (source // 10 * 10 + draw.integers(10, size=len(group))) % order
    target = np.where(draw.random(len(group)) < 0.9, near, draw.integers(order))
    # No two groups have an id in common.
    ends = {"source": source + group * mean_rows, "target": target + group * mean_rows}
    edges = pd.DataFrame(ends)
    return (edges if kind == "integer" else "user" + edges.astype(str)).assign(g=group)


def _median(function: Callable[..., pd.DataFrame], *arguments: Any) -> tuple[float, pd.DataFrame]:
    gc.collect()
    runs = [timed(function, *arguments) for _ in range(3)]
    return median(seconds for seconds, _ in runs), runs[0][1]


def _cutset(edges: pd.DataFrame, threads: int) -> pd.DataFrame:
    return cutset.partition(edges, "leiden", group_by="g", threads=threads).to_pandas()


def _from_tuples(rows: pd.DataFrame) -> Any:
    return igraph.Graph.TupleList(zip(rows["source"].tolist(), rows["target"].tolist(), strict=True))


def _from_frame(rows: pd.DataFrame) -> Any:
    return igraph.Graph.DataFrame(rows[["source", "target"]], directed=False, use_vids=False)


def _igraph(edges: pd.DataFrame, build: Callable[[pd.DataFrame], Any]) -> pd.DataFrame:
    random.seed(0)
    groups, vertices, communities = list[int](), list[Any](), list[int]()
    for group, rows in edges.groupby("g"):
        graph = build(rows)
        groups += [group] * graph.vcount()
        vertices += graph.vs["name"]
        communities += graph.community_leiden("modularity").membership
    return pd.DataFrame({"g": groups, "vertex": vertices, "community": communities})


def _mean_modularity(edges: pd.DataFrame, found: pd.DataFrame) -> float:
    community = found.set_index("vertex")["community"]
    ends = [pd.DataFrame({"g": edges["g"], "c": edges[end].map(community)}) for end in ("source", "target")]
    inside = (ends[0]["c"] == ends[1]["c"]).groupby(edges["g"]).mean()
    shares = pd.concat(ends).groupby("g")["c"].value_counts(normalize=True)
    return float((inside - (shares**2).groupby("g").sum()).mean())
