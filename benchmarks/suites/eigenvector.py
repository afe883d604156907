"""The eigenvector methods beside networkx, SciPy, pyamg and scikit-learn, and the worth of their options."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from statistics import median
from typing import Any

import networkx as nx
import numpy as np
import pyamg
from scipy import sparse
from scipy.sparse.csgraph import connected_components, laplacian
from scipy.sparse.linalg import LinearOperator, eigs, lobpcg
from sklearn.cluster import SpectralCoclustering

from benchmarks.harness import Bench, duration, note, table, timed, within
from cutset.core import Graph, Result, partition
from cutset.core.comparison import fraction_correct, nmi
from cutset.core.planted import directed_blocks

TOLERANCE = 1e-6
MESHES = ["3elt", "4elt", "fe_pwt", "copter2", "delaunay-1M"]
SOCIAL = ["PGPgiantcompo", "cond-mat-2005", "email-Enron", "Cornell5"]
PEER_SECONDS = 20


def run(bench: Bench) -> str:
    # The peers warn of what the tables report anyway.
    warnings.simplefilter("ignore")
    partition(bench.graph("3elt"), "fiedler", k=2)
    partition(directed_blocks(0.1).graph, "markov", k=2)
    parts = _fiedler(bench), _markov(bench), _coclustering(bench), _recovery(bench), _options(bench)
    return "## Eigenvector methods\n\n" + "\n".join(parts)


def _fiedler(bench: Bench) -> str:
    rows = []
    for name in MESHES[:2] + SOCIAL[:1] if bench.quick else MESHES + SOCIAL:
        graph = _giant(bench.graph(name, directed=False))[0]
        matrix = graph.to_scipy()
        ours, result = _ours(bench, graph, "fiedler", k=2, refine=False)
        refined = _ours(bench, graph, "fiedler", k=2)[0]
        value = result.summary.details["eigenvalue"]
        judge = partial(_residual, laplacian(matrix), value)
        cells = [f"{duration(ours)} ({judge(result.columns['vector'])})", duration(refined)]
        # networkx takes minutes on a million edges.
        peers = [partial(_with_pyamg, matrix)]
        if graph.size.edges < 900_000:
            peers.append(partial(_with_networkx, nx.from_scipy_sparse_array(matrix)))
        for peer in peers:
            answer = within(PEER_SECONDS, partial(_repeated, bench, partial(peer, TOLERANCE * value)))
            if isinstance(answer, str):
                cells += [answer, f"over {PEER_SECONDS / ours:.0f}×" if "over" in answer else ""]
            else:
                cells += [f"{duration(answer[0])} ({judge(answer[1])})", f"{answer[0] / ours:.1f}×"]
        rows.append([name, f"{graph.size.edges:,}", *cells, *["not run", ""] * (2 - len(peers))])
        note(*rows[-1])
    header = ["Graph", "Edges", "`refine=false`", "Refined", "pyamg", "Faster by", "networkx", "Faster by"]
    return (
        "### `fiedler k=2`\n\n"
        "One thread, on the largest component, beside SciPy's `lobpcg` with pyamg's smoothed aggregation\n"
        "and networkx's `fiedler_vector` with `lobpcg`. All are asked for a residual of 10⁻⁶ λ₂, and the\n"
        "one reached is in brackets. Cutset's time is the whole job; the peers' is for the vector alone.\n\n"
        + table(header, rows)
    )


def _with_pyamg(matrix: Any, residual: float) -> np.ndarray:
    operator, order = laplacian(matrix).tocsr(), matrix.shape[0]
    cycle = pyamg.smoothed_aggregation_solver(operator + 1e-9 * sparse.eye_array(order, format="csr"))
    start = np.random.default_rng(0).normal(size=(order, 1))
    options = {"Y": np.ones((order, 1)), "largest": False, "tol": residual, "maxiter": 1000}
    return lobpcg(operator, start, M=cycle.aspreconditioner(), **options)[1][:, 0]


def _with_networkx(graph: nx.Graph, residual: float) -> np.ndarray:
    return nx.fiedler_vector(graph, method="lobpcg", tol=residual, seed=0)


def _residual(operator: Any, value: float, vector: np.ndarray) -> str:
    return f"{np.linalg.norm(operator @ vector - value * vector) / np.linalg.norm(vector) / value:.0e}"


def _markov(bench: Bench) -> str:
    vertices = 10_000 if bench.quick else 50_000
    graphs = {name: partial(bench.graph, name, directed=True) for name in ("polblogs", "email-Eu-core")}
    if not bench.quick:
        graphs["soc-Slashdot0902"] = partial(bench.graph, "soc-Slashdot0902", directed=True)
    for blocks, mixing in ((2, 0.3), (4, 0.3), (1, 0))[: 2 if bench.quick else 3]:
        draw = partial(directed_blocks, mixing, vertices=vertices, groups=blocks)
        graphs[f"{blocks} planted blocks" if mixing else "random arcs"] = lambda draw=draw: draw().graph
    rows = []
    for name, load in graphs.items():
        graph = _giant(load())[0]
        ours, result = _ours(bench, graph, "markov", k=2, refine=False)
        peer, value = _repeated(bench, partial(_with_eigs, graph.to_scipy()))
        found = [f"{number:.6f}" for number in (value, result.summary.details["eigenvalue"])]
        cells = [duration(peer), found[0], duration(ours), found[1], f"{peer / ours:.1f}×"]
        rows.append([name, f"{graph.size.edges:,}", *cells])
        note(*rows[-1])
    return (
        "### `markov k=2 refine=false`\n\n"
        "On the largest weak component, beside SciPy's `eigs` on the same chain with `tol=1e-6`. Cutset's\n"
        "time includes the sweep for the best threshold, the vertex order and the score.\n\n"
        + table(["Graph", "Arcs", "`eigs`", "Re λ", "`markov`", "Re λ", "Faster by"], rows)
    )


def _with_eigs(matrix: Any) -> float:
    jump = matrix.data.mean() * (connected_components(matrix, connection="strong")[0] > 1)
    degrees = matrix.sum(axis=1) + jump
    walk = LinearOperator(matrix.shape, lambda x: (matrix @ x + jump * x.mean()) / degrees, dtype=float)
    return eigs(walk, 2, which="LR", tol=TOLERANCE, rng=0)[0].real.min()


def _coclustering(bench: Bench) -> str:
    tables = {"classic3": (bench.graph("classic3"), _labels(bench, "classic3"))}
    random, count = np.random.default_rng(0), 100_000 if bench.quick else 1_000_000
    # Three topics, and four entries in ten fall at random.
    row, column = random.integers(count // 30, size=count), random.integers(count // 150, size=count)
    topic = np.where(random.random(count) < 0.6, row % 3, random.integers(3, size=count))
    planted = sparse.csr_array((np.ones(count), (row, 3 * column + topic)))
    tables["3 planted topics"] = Graph.from_scipy(planted), np.arange(planted.shape[0]) % 3
    rows = []
    for name, (graph, truth) in tables.items():
        matrix = graph.to_scipy()[: len(truth), len(truth) :]
        ours, result = _ours(bench, graph, "coclustering", k=3)
        peer, model = _repeated(bench, partial(SpectralCoclustering(3, random_state=0).fit, matrix))
        scores = [f"{nmi(labels[: len(truth)], truth):.3f}" for labels in (model.row_labels_, result.labels)]
        cells = [duration(peer), scores[0], duration(ours), scores[1], f"{peer / ours:.1f}×"]
        rows.append([name, f"{graph.size.edges:,}", *cells])
        note(*rows[-1])
    header = ["Table", "Entries", "scikit-learn", "NMI", "`coclustering`", "NMI", "Faster by"]
    intro = "With defaults, beside `SpectralCoclustering` with its own. NMI is on the rows."
    return f"### `coclustering k=3`\n\n{intro}\n\n{table(header, rows)}"


def _recovery(bench: Bench) -> str:
    graph, kept = _giant(bench.graph("polblogs"))
    cases = {"polblogs": (2, [(graph, _labels(bench, "polblogs")[kept])])}
    draws = range(2 if bench.quick else 20)
    for blocks in (2, 4):
        for mixing in (0.1, 0.3):
            samples = [directed_blocks(mixing, groups=blocks, seed=seed) for seed in draws]
            cases[f"{blocks} blocks, {mixing:.0%} of arcs between"] = blocks, samples
    rows = []
    for name, (k, samples) in cases.items():
        rows.append([name])
        for options in ({}, {"refine": False}, {"refine": False, "strategy": "recursive"}):
            found = [(partition(graph, "markov", k=k, **options).labels, truth) for graph, truth in samples]
            rows[-1].append(f"{min(fraction_correct(*pair) for pair in found):.3f}")
    return (
        "### `markov` on known groups\n\n"
        f"The fraction classified correctly, given k. For planted blocks it is the worst of {len(draws)}\n"
        "directed graphs of 2,000 vertices and mean out-degree 20.\n\n"
        + table(["Graph", "Defaults", "`refine=false`", "The same, `strategy=recursive`"], rows)
    )


def _options(bench: Bench) -> str:
    choices: dict[str, dict[str, Any]] = {"Defaults": {}}
    choices |= {f"`{split}`": {"split": split} for split in ("sweep", "sign", "median", "gap")}
    choices |= {f"`{name}`": {"strategy": name, "refine": False} for name in ("sorted", "embedding")}
    rows = []
    for name in ["football", "email", "power", "PGPgiantcompo"][: 2 if bench.quick else 4]:
        graph = bench.graph(name)
        for method in ("fiedler", "markov", "adjacency"):
            scores = [partition(graph, method, **options).modularity for options in choices.values()]
            rows.append([name, f"`{method}`", *(f"{score:.3f}" for score in scores)])
    intro = "Modularity with `k` unset. Only the defaults are refined."
    return f"### Thresholds and strategies\n\n{intro}\n\n{table(['Graph', 'Method', *choices], rows)}"


def _ours(bench: Bench, graph: Graph, method: str, **options: Any) -> tuple[float, Result]:
    # A copy has nothing cached from the run before.
    return _repeated(bench, lambda: partition(replace(graph), method, threads=1, **options))


def _repeated(bench: Bench, function: Callable[[], Any]) -> tuple[float, Any]:
    """Return the median seconds and the answer. Repeats end once they have taken three seconds."""
    times: list[float] = []
    while len(times) < len(bench.seeds) and sum(times) < 3:
        seconds, answer = timed(function)
        times.append(seconds)
    return median(times), answer


def _giant(graph: Graph) -> tuple[Graph, np.ndarray]:
    """Return the largest weak component, and its vertices' positions."""
    matrix = graph.to_scipy()
    components = connected_components(matrix, directed=False)[1]
    kept = np.flatnonzero(components == np.bincount(components).argmax())
    return Graph.from_scipy(matrix[kept][:, kept], graph.directed), kept


def _labels(bench: Bench, name: str) -> np.ndarray:
    """Return the known labels in order of vertex."""
    rows = np.loadtxt(next(bench.folder.glob(f"{name}.labels.*")), dtype=int)
    return rows[np.argsort(rows[:, 0]), 1]
