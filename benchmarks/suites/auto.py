"""`auto` on graphs whose groups are known, beside `leiden`, Infomap and graph-tool."""

import os
import subprocess
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import mean, median
from typing import Any, NamedTuple

import infomap
import numpy as np

from benchmarks import truths
from benchmarks.harness import Bench, added_peak_bytes, duration, note, table, timed
from benchmarks.suites.sharded import compare_methods
from benchmarks.truths import Known
from cutset.core import Graph, Result, partition
from cutset.core.comparison import ami, fraction_correct
from cutset.core.executor import Stop, no_progress
from cutset.core.methods.auto.in_memory import MemoryInference
from cutset.core.multilevel.threaded import ThreadedOptimiser
from cutset.core.objectives.modularity import Modularity
from cutset.core.planted import PlantedModel
from cutset.core.runtime.seeds import random_state

DRAW = 7
"""The seed of the generated graphs."""
LARGE_EDGES = 50_000
"""Above this, the peers run one seed."""
GRAPH_TOOL_SECONDS = 30
MIN_BIN = 200
"""A range of confidence is judged if it has this many vertices."""
SHARDS = 4


class Score(NamedTuple):
    ami: float
    seconds: float


class Race(NamedTuple):
    """How each entrant did on one graph. graph-tool's score is None if it ran out of time."""

    graph: Graph
    results: list[Result]
    auto: Score
    leiden: Score
    infomap: Score
    graph_tool: Score | None

    def cells(self) -> list[str]:
        return [f"{score.ami:.3f}" if score else "" for score in self[2:]]


def run(bench: Bench) -> str:
    warm = truths.blocks(40_000, 100, 10, 0.5, 0).graph()
    for method, shards in (("auto", 1), ("leiden", 1), ("auto", SHARDS)):
        partition(warm, method, shards=shards)
    labelled = _labelled(bench)
    lfr = dict(list(truths.LFR.items())[:1]) if bench.quick else truths.LFR | truths.LARGE_LFR
    drawn = {name: draw(DRAW) for name, draw in (lfr if bench.quick else lfr | truths.BLOBS).items()}
    races = {name: _race(bench, name, known) for name, known in drawn.items()}
    recovered = [
        [name, *races[name].cells(), f"{_from_truth(races[name].graph, known):.3f}" if name in lfr else ""]
        for name, known in drawn.items()
    ]
    return f"""## Finding the true communities

Scores are AMI with the true groups, as means over {len(bench.seeds)} seeds. Every method has its defaults.
Infomap is two-level. graph-tool minimises the description length of its `PPBlockState`, and is stopped after
{GRAPH_TOOL_SECONDS} s. Above {LARGE_EDGES:,} edges, each of these peers runs one seed.

### Labelled graphs

{labelled}
### Generated graphs

LFR graphs are NetworKit's, with 50,000 vertices unless stated. Blobs are 30,000 points in 25 Gaussian groups
of very unequal size, joined to their 15 nearest.
"From the truth" is `auto`'s sampler started at the true labels.

{table(["Graph", "`auto`", "`leiden`", "Infomap", "graph-tool", "From the truth"], recovered)}
"Groups within groups" is scored on the finer groups, and `auto` gives the coarser ones.

{_other_kinds(bench)}
{_small(bench)}
### Confidence and significance

{_calibration({name: (drawn[name], races[name].results) for name in lfr})}
{_significance(bench)}
### Time and memory

Cutset has two threads. Memory is that of the edges and the peak that a run adds.
The shards run in one process.

{_speed(races)}
{_on_the_service(bench)}"""


def _ami(known: Known, labels: np.ndarray) -> float:
    judged = known.truth >= 0
    # The tests check this against scikit-learn's, which is too slow for a million vertices.
    return ami(known.truth[judged], labels[judged])


def _score(known: Known, runs: list[tuple[float, np.ndarray]]) -> Score:
    return Score(mean(_ami(known, labels) for _, labels in runs), median(seconds for seconds, _ in runs))


def _race(bench: Bench, name: str, known: Known, *, graph_tool: bool = True) -> Race:
    graph = known.graph()
    seeds = bench.seeds[: 1 if graph.size.edges > LARGE_EDGES else None]
    ours = [
        [timed(partition, graph, one, seed=seed, threads=2) for one in ("auto", "leiden")]
        for seed in bench.seeds
    ]
    auto, leiden = (
        _score(known, [(seconds, result.labels) for seconds, result in runs])
        for runs in zip(*ours, strict=True)
    )
    fitted = [_graph_tool(bench, known, seed) for seed in seeds] if graph_tool else [None]
    race = Race(
        graph,
        [result for (_, result), _ in ours],
        auto,
        leiden,
        _score(known, [_infomap(known, seed) for seed in seeds]),
        _score(known, [one for one in fitted if one]) if all(fitted) else None,
    )
    note(name, *race[2:])
    return race


def _infomap(known: Known, seed: int) -> tuple[float, np.ndarray]:
    peer = infomap.Infomap(two_level=True, silent=True, seed=seed + 1, directed=known.directed)
    weights = np.ones(len(known.ends)) if known.weights is None else known.weights
    peer.add_links(zip(*known.ends.T.tolist(), weights.tolist(), strict=True))
    seconds, _ = timed(peer.run)
    modules, labels = peer.get_modules(), -1 - np.arange(len(known.truth))
    labels[list(modules)] = list(modules.values())
    return seconds, labels


def _graph_tool(bench: Bench, known: Known, seed: int) -> tuple[float, np.ndarray] | None:
    if "GRAPH_TOOL_PYTHON" not in os.environ:
        raise SystemExit("set GRAPH_TOOL_PYTHON to a Python that has graph-tool, which conda-forge provides")
    file, script = bench.cache / "graph-tool.npy", Path(truths.__file__).with_name("graph_tool_peer.py")
    np.save(file, known.ends)
    command = [os.environ["GRAPH_TOOL_PYTHON"], "-I", script, file, str(len(known.truth)), str(seed)]
    try:
        # Its imports and the building of its graph are not timed, and get some seconds more.
        done = subprocess.run(command, capture_output=True, check=True, timeout=GRAPH_TOOL_SECONDS + 5)
    except subprocess.TimeoutExpired:
        return None
    return float(done.stdout), np.load(file)


def _from_truth(graph: Graph, known: Known) -> float:
    optimiser = ThreadedOptimiser(Modularity(), random_state(0, "truth"), Stop())
    steps = MemoryInference(graph.network, graph.size.edges, 0, no_progress, optimiser)
    truth = np.unique(known.truth, return_inverse=True)[1].astype(np.uint32)
    return _ami(known, steps.elect(steps.vote(truth, "standard"), truth, None)[0])


def _labelled(bench: Bench) -> str:
    names = [*truths.LABELLED[: 2 if bench.quick else None], "digits"]
    races = [_race(bench, name, truths.labelled(bench.folder.parent / "labelled", name)) for name in names]
    rows = [
        [name, *race.cells(), sum(result.summary.details["significant"] for result in race.results)]
        for name, race in zip(names, races, strict=True)
    ]
    entrants = zip(*(race[2:] for race in races[:-1]), strict=True)
    means = [f"**{mean(score.ami for score in scores):.3f}**" if all(scores) else "" for scores in entrants]
    rows.insert(-1, ["**Mean of these**", *means, ""])
    return table(["Graph", "`auto`", "`leiden`", "Infomap", "graph-tool", "Runs called significant"], rows)


def _other_kinds(bench: Bench) -> str:
    rows = [
        [name, *_race(bench, name, draw(DRAW), graph_tool=False).cells()[:3]]
        for name, draw in list(truths.OTHER_KINDS.items())[: 2 if bench.quick else None]
    ]
    return table(["Block model", "`auto`", "`leiden`", "Infomap"], rows)


def _small(bench: Bench) -> str:
    rows, graphs = [], 10 if bench.quick else 500
    for z_out in (6, 7, 8):
        samples, row = [PlantedModel(z_out=z_out).sample(1000 + seed) for seed in range(graphs)], [str(z_out)]
        for method in ("auto", "leiden"):
            runs = [(*timed(partition, graph, method), truth) for graph, truth in samples]
            correct = mean(fraction_correct(truth, result.labels) for _, result, truth in runs)
            row += [f"{correct:.3f}", duration(median(seconds for seconds, *_ in runs))]
        rows.append(row)
    return (
        f"The fraction correct on {graphs} [planted graphs](#the-planted-benchmark) of 1,024 edges:\n\n"
        + table(["z_out", "`auto`", "Its time", "`leiden`", "Its time"], rows)
    )


def _calibration(runs: dict[str, tuple[Known, list[Result]]]) -> str:
    judged = {name: _judge(known.truth, results[0]) for name, (known, results) in runs.items()}
    judged["**All of these**"] = np.hstack(list(judged.values()))
    rows = []
    for name, (confidence, right) in judged.items():
        ranges = [np.minimum(confidence * 5 // 1, 4) == number for number in range(5)]
        cells = [
            f"{right[chosen].mean():.2f} at {confidence[chosen].mean():.2f}"
            if chosen.sum() >= MIN_BIN
            else ""
            for chosen in ranges
        ]
        rows.append([name, *cells])
    return (
        "The share of vertices that are right, at their mean `confidence`, for each range of it that has\n"
        f"{MIN_BIN} vertices. A vertex is right if its true group is the commonest in its community.\n\n"
        + table(["LFR graph", "0 to 0.2", "0.2 to 0.4", "0.4 to 0.6", "0.6 to 0.8", "0.8 to 1"], rows)
    )


def _judge(truth: np.ndarray, result: Result) -> np.ndarray:
    """Return each vertex's confidence, and whether it is right."""
    pairs, counts = np.unique(np.column_stack([result.labels, truth]), axis=0, return_counts=True)
    commonest = dict(pairs[np.argsort(counts)].tolist())
    right = np.array([commonest[label] for label in result.labels.tolist()]) == truth
    return np.stack([result.columns["confidence"], right])


def _significance(bench: Bench) -> str:
    counts = {40: 4, 200: 3} if bench.quick else {40: 40, 200: 40, 1000: 15, 10_000: 5}

    def called(draw: Callable[[int, int], Known], vertices: int) -> int:
        results = (partition(draw(vertices, 1000 + seed).graph()) for seed in range(counts[vertices]))
        return sum(result.summary.details["significant"] for result in results)

    rows: list[list[Any]] = [
        [name, *(called(draw, vertices) for vertices in counts)] for name, draw in truths.RANDOM.items()
    ]
    wrong, total = sum(sum(row[1:]) for row in rows), len(rows) * sum(counts.values())
    header = [
        "Random graph",
        *(f"Of {count} with {vertices:,} vertices" for vertices, count in counts.items()),
    ]
    return f"**{wrong} of {total:,}** random graphs were called significant:\n\n{table(header, rows)}"


def _speed(races: dict[str, Race]) -> str:
    rows = []
    for name, race in races.items():
        graph, seconds = race.graph, race.auto.seconds
        held = sum(array.nbytes for array in graph.adjacency)
        calls = [partial(partition, graph, method, threads=2) for method in ("auto", "leiden")]
        memory = [held + median(added_peak_bytes(call) for _ in range(3)) for call in calls]
        sharded = [timed(call, shards=SHARDS)[0] for call in calls]
        fitted = race.graph_tool
        rows.append(
            [
                name,
                duration(seconds),
                f"{race.infomap.seconds / seconds:.0f}×",
                f"{fitted.seconds / seconds:.0f}×" if fitted else f"over {GRAPH_TOOL_SECONDS / seconds:.0f}×",
                f"{seconds / race.leiden.seconds:.1f}×",
                f"{sharded[0] / sharded[1]:.1f}×",
                f"{memory[0] / memory[1]:.2f}×",
            ]
        )
        note(*rows[-1])
    header = ["Graph", "`auto`", "Faster than Infomap by", "Than graph-tool by", "Time over `leiden`'s"]
    return table([*header, f"In {SHARDS} shards", "Memory over `leiden`'s"], rows)


def _on_the_service(bench: Bench) -> str:
    edges = 10**6 if bench.quick else 10**7
    (leiden, its_peak), (auto, peak) = compare_methods(bench, edges, ["leiden", "auto"])
    return (
        f"On the service, with the smaller graph and the workers of [the sharded runs](#sharded-runs),\n"
        f"`auto` takes {duration(auto)} in shards, or **{auto / leiden:.1f}×** `leiden`'s time.\n"
        f"A worker peaks at {peak / 1e6:.0f} MB, against {its_peak / 1e6:.0f} MB.\n"
    )
