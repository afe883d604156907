"""Reading a text file of edges, and going from that file to a result file."""

import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from statistics import median

import igraph
import networkit
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from benchmarks.harness import Bench, duration, note, table, timed, within

PEER_SECONDS = 40

NETWORKIT_SCRIPT = """
import sys, networkit
path, out, ids = sys.argv[1:]
reader = networkit.graphio.EdgeListReader(" ", 0, continuous=ids == "integer")
graph = reader.read(path)
labels = networkit.community.PLM(graph, refine=True).run().getPartition().getVector()
names = enumerate(labels) if ids == "integer" else ((k, labels[v]) for k, v in reader.getNodeMap().items())
with open(out, "w") as file:
    file.write("vertex,community\\n")
    file.writelines(f"{name},{label}\\n" for name, label in names)
"""

CUTSET_SCRIPT = """
import sys
from benchmarks.harness import added_peak_bytes, timed
from cutset.io import read_graph
read_graph(sys.argv[1])
print(added_peak_bytes(lambda: print(timed(read_graph, sys.argv[2])[0])))
"""


def write_edges(path: Path, rows: np.ndarray, ids: str, *, copies: int = 1) -> Path:
    """Write rows as text, unless that is done. Each copy has its own ids, and the copies are mixed."""
    if not path.exists():
        partial = path.with_suffix(".partial")
        style = pyarrow.csv.WriteOptions(include_header=False, delimiter=" ", quoting_style="none")
        with partial.open("wb") as file:
            for part in np.array_split(rows, 100):
                part = (part.astype(np.int64)[:, None] * copies + np.arange(copies)[:, None]).reshape(-1, 2)
                ends = [pa.array(end) for end in np.random.default_rng(1).permutation(part).T.copy()]
                if ids == "text":
                    ends = [pc.utf8_replace_slice(end.cast(pa.string()), 0, 0, "user_") for end in ends]
                pyarrow.csv.write_csv(pa.table(ends, names=["source", "target"]), file, style)
        partial.replace(path)
    return path


def measure_reading(bench: Bench, path: Path, ids: str) -> tuple[float, int]:
    """Return the seconds and the added peak bytes of one reading, in a new process with kernels loaded."""
    name = "lfr-1M"
    warm_up = write_edges(bench.cache / f"{name}-{ids}-x2.txt", bench.edges(name), ids, copies=2)
    command = [sys.executable, "-c", CUTSET_SCRIPT, warm_up, path]
    seconds, peak = subprocess.check_output(command, cwd=Path(__file__).parents[2], text=True).split()
    return float(seconds), int(peak)


def _process(*arguments: object, limit: float | None = None) -> float | None:
    command = [sys.executable, *map(str, arguments)]
    try:
        return timed(subprocess.run, command, check=True, capture_output=True, timeout=limit)[0]
    except subprocess.TimeoutExpired:
        return None


def _peer(read: Callable[[], object]) -> float | None:
    seconds = within(PEER_SECONDS, lambda: timed(read)[0])
    if isinstance(seconds, str) and not seconds.startswith("over"):
        raise RuntimeError(f"a peer's reader {seconds}")
    return None if isinstance(seconds, str) else seconds


def _shown(seconds: float | None) -> str:
    return f"over {PEER_SECONDS} s" if seconds is None else duration(seconds)


def _ratio(ours: float, *peers: float | None) -> str:
    finished = [seconds for seconds in peers if seconds is not None]
    return f"{min(finished) / ours:.1f}×" if finished else f"over {PEER_SECONDS / ours:.1f}×"


def _compare(bench: Bench, name: str, ids: str) -> tuple[list[str], list[str]]:
    rows = bench.edges(name)
    path, out = write_edges(bench.cache / f"{name}-{ids}.txt", rows, ids), bench.cache / "reading-result.csv"
    repeats = range(1 if bench.quick else 3)
    seconds, peaks = zip(*(measure_reading(bench, path, ids) for _ in repeats), strict=True)
    read_igraph = igraph.Graph.Read_Edgelist if ids == "integer" else igraph.Graph.Read_Ncol
    peers = [
        _peer(lambda: networkit.graphio.EdgeListReader(" ", 0, continuous=ids == "integer").read(str(path))),
        _peer(lambda: read_igraph(str(path), directed=False)),
    ]
    ours = median(seconds)
    reading = [
        ids,
        duration(ours),
        *map(_shown, peers),
        _ratio(ours, *peers),
        f"{max(peaks) / len(rows):.0f}",
    ]
    whole = median(_process("-m", "cutset.cli", "run", path, "--out", out) or 0 for _ in repeats)
    script = _process("-c", NETWORKIT_SCRIPT, path, out, ids, limit=PEER_SECONDS)
    note(reading)
    return reading, [ids, duration(whole), _shown(script), _ratio(whole, script)]


def run(bench: Bench) -> str:
    name = "lfr-1M" if bench.quick else "lfr-10M"
    small = write_edges(bench.cache / "lfr-1M-integer.txt", bench.edges("lfr-1M"), "integer")
    _process("-m", "cutset.cli", "run", small)  # Compiles the kernels.
    reading, whole = zip(*(_compare(bench, name, ids) for ids in ("integer", "text")), strict=True)
    return f"""## Reading

The edges of {name} as text, two ids a line in random order; a text id is `user_` and a number. Every side
may use all cores, and kernels are already compiled. Cutset's time is the median of three runs. A peer runs
once, for at most {PEER_SECONDS} s.

From the file to a graph in memory, with the peak memory that this adds:

{table(["Ids", "Cutset", "NetworKit", "igraph", "Faster than the quicker peer", "Bytes per edge"], reading)}
From the file to a CSV of communities, as a whole process: `cutset run` with its defaults, and a NetworKit
script that reads, runs PLM with refinement and writes.

{table(["Ids", "Cutset", "NetworKit", "Faster"], whole)}"""
