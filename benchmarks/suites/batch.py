"""Many small files through a running service, beside the loop that a user would otherwise write."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import mean, median
from tempfile import TemporaryDirectory

import networkx as nx
import pyarrow.parquet as pq

from benchmarks.harness import Bench, duration, note, table, timed

CUTSET = [sys.executable, "-m", "cutset.cli"]


def run(bench: Bench) -> str:
    count, rounds = (100, 1) if bench.quick else (1000, 3)
    ours, theirs = [], []
    with TemporaryDirectory(dir=bench.cache) as temporary:
        folder = Path(temporary)
        files = write_files(folder / "graphs", count)
        with serving(folder / "data") as url:
            _submit(url, folder / "warm", *files[:20])
            for number in range(rounds):
                seconds, summaries = timed(_submit, url, folder / f"out-{number}", folder / "graphs")
                ours.append(seconds)
                seconds, partitions = timed(_networkx_loop, files)
                theirs.append(seconds)
                note(f"cutset {duration(ours[-1])}, networkx {duration(theirs[-1])}")
        graphs = [nx.read_edgelist(file, nodetype=int) for file in files]
        found = [_communities(summary["out"]) for summary in summaries]

    def row(name: str, times: list[float], communities: list[list[set[int]]]) -> list[str]:
        quality = mean(nx.community.modularity(*pair) for pair in zip(graphs, communities, strict=True))
        speed = f"{median(theirs) / median(times):.1f}×"
        return [name, duration(median(times)), duration(median(times) / count), speed, f"{quality:.4f}"]

    rows = [row("`cutset submit FOLDER --out FOLDER`", ours, found), row("networkx loop", theirs, partitions)]
    return f"""## A batch of small files

{count:,} edge lists of 128 vertices and about 1,000 edges, with four planted groups. Cutset's time is that of
the whole `submit` command, from its start to the last Parquet result on disk, against a running embedded
service with its defaults (SQLite, a worker per core, every graph and result flushed to disk). The loop calls
networkx's `read_edgelist` and `louvain_communities` in a running process, on one core, and writes nothing.
Times are medians of {rounds}. networkx recomputes each modularity from the files.

{table(["", "Time", "Per file", "Speed", "Mean modularity"], rows)}"""


def write_files(folder: Path, count: int) -> list[Path]:
    folder.mkdir()
    files = [folder / f"{seed:04}.txt" for seed in range(count)]
    for seed, file in enumerate(files):
        nx.write_edgelist(nx.planted_partition_graph(4, 32, 12 / 31, 4 / 96, seed=seed), file, data=False)
    return files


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


def _submit(url: str, out: Path, *inputs: Path) -> list[dict[str, str]]:
    command = [*CUTSET, "submit", *map(str, inputs), "--url", url, "--out", str(out), "--json"]
    lines = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout.splitlines()
    return [json.loads(line) for line in lines]


def _networkx_loop(files: list[Path]) -> list[list[set[int]]]:
    return [nx.community.louvain_communities(nx.read_edgelist(file, nodetype=int), seed=0) for file in files]


def _communities(path: str) -> list[set[int]]:
    columns = pq.read_table(path).to_pydict()
    return list(nx.utils.groups(dict(zip(columns["vertex"], columns["community"], strict=True))).values())
