"""Many small files through `cutset run` and a running service, beside the loops that a user would write."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from statistics import mean, median
from tempfile import TemporaryDirectory

import httpx
import networkx as nx
import numpy as np
import pyarrow.csv
import pyarrow.parquet as pq

from benchmarks.harness import Bench, duration, note, table, timed

CUTSET = [sys.executable, "-m", "cutset.cli"]
IGRAPH_LOOP = [sys.executable, str(Path(__file__).parent.parent / "file_loop_peer.py")]
ORDER = 128
STATUS_PAUSE_SECONDS = 0.005


def run(bench: Bench) -> str:
    files, rounds = (100, 1) if bench.quick else (5000, 3)
    times, found = dict[str, list[float]](), dict[str, list[np.ndarray]]()
    with TemporaryDirectory(dir=bench.cache) as temporary:
        folder = Path(temporary)
        graphs, outs = folder / "graphs", (folder / f"out-{number}" for number in count())
        edges = write_files(graphs, files)
        # So many files compile every kernel that the timed runs use.
        write_files(warm := folder / "warm", min(files, 1000))

        def measure(name: str, *command: object) -> None:
            times.setdefault(name, []).append(timed(_call, *command, out := next(outs))[0])
            note(name, duration(times[name][-1]))
            if name not in found:
                found[name] = list(map(_read_labels, sorted(out.iterdir())))

        for method in ("leiden", "auto"):
            _call(*CUTSET, "run", "-m", method, warm, "--threads", 1)
        for _ in range(rounds):
            measure("igraph loop", *IGRAPH_LOOP, graphs)
            measure("`cutset run -m leiden`", *CUTSET, "run", "-m", "leiden", graphs, "--out")
        one_thread = "run", "-m", "leiden", "--threads", 1
        measure("`cutset run -m leiden --threads 1`", *CUTSET, *one_thread, graphs, "--out")
        measure("`cutset run -m auto`", *CUTSET, "run", "-m", "auto", graphs, "--out")
        with serving(folder / "data") as url:
            submit = *CUTSET, "submit", "--url", url
            _call(*submit, "-m", "leiden", "-m", "auto", *sorted(warm.iterdir())[:100])
            for method in [*["leiden"] * rounds, "auto"]:
                measure(f"`cutset submit -m {method}`", *submit, "-m", method, graphs, "--out")
            status = _status(url, [*submit, "-m", "leiden", graphs, "--out", next(outs)], files // 5)
        seconds, partitions = timed(_networkx_loop, sorted(graphs.iterdir()))
        times["networkx loop"], found["networkx loop"] = [seconds], list(map(_as_labels, partitions))

    def row(name: str) -> list[str]:
        seconds = median(times[name])
        speeds = (f"{median(times[peer]) / seconds:.2f}×" for peer in ("igraph loop", "networkx loop"))
        quality = mean(_modularity(*pair) for pair in zip(edges, found[name], strict=True))
        figures = duration(seconds), f"{files / seconds:,.0f}", *speeds, f"{quality:.4f}"
        return [name, str(len(times[name])), *figures]

    header = ["", "Runs", "Median time", "Files a second", "Speed against igraph", "Against networkx", "Q"]
    return f"""## A batch of small files

{files:,} edge lists of {ORDER} vertices and about 1,000 edges, with four planted groups. Each command is
given the folder and `--out FOLDER`, and is timed from its start to its exit, with a Parquet file for each
result. `run` uses both cores unless it says otherwise. `submit` talks to a running embedded service with its
defaults: SQLite, a worker for each core, and every graph and result flushed to disk.

Both loops use one core. The igraph loop is a whole process too: it calls `Read_Edgelist` and
`community_leiden`, and writes a CSV file for each graph. The networkx loop calls `read_edgelist` and
`louvain_communities` in a running process, and writes nothing. Q is the mean modularity, recomputed
with NumPy.

{table(header, map(row, times))}
Requests for one job's status, {1000 * STATUS_PAUSE_SECONDS:g} ms apart, before and throughout one more
such `submit`:

{status}"""


def write_files(folder: Path, files: int) -> list[np.ndarray]:
    """Write planted partitions, in which a vertex has 12 edges inside its group and 4 outside on average."""
    folder.mkdir()
    pairs = np.column_stack(np.triu_indices(ORDER, 1))
    chances = np.where(np.equal(*(pairs // (ORDER // 4)).T), 12 / 31, 4 / 96)
    edges = [pairs[np.random.default_rng(seed).random(len(pairs)) < chances] for seed in range(files)]
    for seed, rows in enumerate(edges):
        (folder / f"{seed:04}.txt").write_text("%d %d\n" * len(rows) % tuple(rows.ravel().tolist()))
    return edges


@contextmanager
def serving(data: Path, **variables: str) -> Iterator[str]:
    """Run an embedded service with its defaults but for these variables, and yield its URL."""
    command = [*CUTSET, "serve", "--port", "0", "--data", str(data)]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True, env=os.environ | variables
    ) as service:
        try:
            assert service.stdout is not None
            yield service.stdout.readline().split()[-1]
        finally:
            service.terminate()


def _call(*command: object) -> None:
    subprocess.run(list(map(str, command)), stdout=subprocess.DEVNULL, check=True)


def _status(url: str, load: Sequence[object], idle_requests: int) -> str:
    with httpx.Client(base_url=f"{url}/v1", trust_env=False) as http:
        path = f"jobs/{http.get('jobs', params={'page_size': 1}).json()['items'][0]['id']}"

        def percentiles(goes_on: Callable[[int], bool]) -> np.ndarray:
            seconds = list[float]()
            while goes_on(len(seconds)):
                seconds.append(timed(lambda: http.get(path).raise_for_status())[0])
                time.sleep(STATUS_PAUSE_SECONDS)
            return np.percentile(seconds, [50, 99])

        found = {"Idle": percentiles(lambda made: made < idle_requests)}
        with subprocess.Popen(list(map(str, load)), stdout=subprocess.DEVNULL) as command:
            found["During `submit -m leiden`"] = percentiles(lambda _: command.poll() is None)
        assert command.returncode == 0
    rows = [
        [name, duration(middle), duration(tail), f"{tail / found['Idle'][1]:.1f}×"]
        for name, (middle, tail) in found.items()
    ]
    return table(["", "Median", "p99", "p99 against idle"], rows)


def _networkx_loop(files: list[Path]) -> list[list[set[int]]]:
    return [nx.community.louvain_communities(nx.read_edgelist(file, nodetype=int), seed=0) for file in files]


def _read_labels(path: Path) -> np.ndarray:
    rows = pyarrow.csv.read_csv(path) if path.suffix == ".csv" else pq.ParquetFile(path).read()
    labels = np.zeros(ORDER, np.int64)
    labels[rows["vertex"].to_numpy()] = rows["community"].to_numpy()
    return labels


def _as_labels(communities: Iterable[set[int]]) -> np.ndarray:
    labels = np.zeros(ORDER, np.int64)
    for label, members in enumerate(communities):
        labels[list(members)] = label
    return labels


def _modularity(edges: np.ndarray, labels: np.ndarray) -> float:
    ends = labels[edges]
    return float(np.equal(*ends.T).mean() - np.square(np.bincount(ends.ravel()) / ends.size).sum())
