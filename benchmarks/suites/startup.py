"""What a user waits for besides the work: starting a process, compiling, and the trip through the service."""

import os
import sys
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.harness import Bench, duration, note, table, timed
from benchmarks.processes import CUTSET, Http, keep_bytecode, process_seconds
from benchmarks.suites.batch import serving
from cutset.core import partition
from cutset.io import read_graph, write_assignments

KARATE = Path(__file__).parents[2] / "examples" / "karate.csv"
BARE_KERNEL = """
import numba, numpy, pyarrow

@numba.njit(cache=True)
def total(values):
    return values.sum()

total(numpy.ones(3))
"""


def run(bench: Bench) -> str:
    keep_bytecode(bench.cache)
    with TemporaryDirectory(dir=bench.cache) as temporary:
        return f"{_processes(bench, Path(temporary))}\n{_over_http(bench, Path(temporary))}"


def _processes(bench: Bench, folder: Path) -> str:
    rounds = 2 if bench.quick else 9
    (bare := folder / "bare.py").write_text(BARE_KERNEL)
    pairs = {
        "`cutset --help`": (
            ["--help"],
            '`python -c "import numpy, pyarrow"`',
            ["-c", "import numpy, pyarrow"],
        ),
        "`cutset run karate.csv`": (
            ["run", KARATE],
            "Import Numba and pyarrow, call a cached kernel",
            [bare],
        ),
    }
    # The harness holds BLAS to one thread, which a user's shell does not.
    shell = {"OPENBLAS_NUM_THREADS": str(len(os.sched_getaffinity(0)))}
    rows = []
    for name, (ours, beside, theirs) in pairs.items():
        times = [
            (process_seconds(*CUTSET, *ours, **shell), process_seconds(sys.executable, *theirs, **shell))
            for _ in range(1 + rounds)
        ]
        one, other = map(median, zip(*times[1:], strict=True))
        rows.append([name, duration(one), beside, duration(other), f"{one / other:.2f}"])
        note(*rows[-1])
    first = [
        process_seconds(*CUTSET, "run", KARATE, CUTSET_CACHE_DIR=str(folder / f"empty-{number}"), **shell)
        for number in range(1 if bench.quick else 3)
    ]
    return f"""## Start-up

Whole processes, taken in turn, with Python's bytecode cached. Times are medians of {rounds}.

{table(["Command", "Time", "Beside", "Its time", "Ratio"], rows)}
The very first `cutset run karate.csv`, which compiles its kernels, takes **{duration(median(first))}**.
"""


def _over_http(bench: Bench, folder: Path) -> str:
    names = ["lfr-1M"] if bench.quick else ["lfr-1M", "knn-1M", "delaunay-1M", "lfr-10M"]
    rows = []
    with serving(folder / "data") as url:
        http = Http(url)
        # Each worker's first job also loads the kernels.
        warm = http.upload(_as_file(bench, "lfr-1M", folder))
        for seed in range(2 * len(os.sched_getaffinity(0))):
            http.run(warm, method="leiden", seed=seed)
        for name in names:
            rows.append([name, *_compare(http, _as_file(bench, name, folder), 2 if "10M" in name else 5)])
            note(*rows[-1])
    header = ["Graph", "`partition`", "Job", "Ratio", "First job", "File to file: library", "HTTP", "Ratio"]
    return f"""### A large job over HTTP

`leiden` on all cores, against an idle embedded service with its defaults. A job is timed from its `POST` to
the answer of its long poll, so it includes the queue, the dispatch, loading the graph and flushing the result
to disk; `partition` has its graph in memory and writes nothing. The first job on a graph is listed apart.
File to file is from Parquet edges to Parquet labels: over HTTP, the upload, import, job and download.

{table(header, rows)}"""


def _as_file(bench: Bench, name: str, folder: Path) -> Path:
    source, target = bench.edges(name).T.copy()
    pq.write_table(pa.table({"source": source, "target": target}), path := folder / f"{name}.parquet")
    return path


def _compare(http: Http, file: Path, rounds: int) -> list[str]:
    out = file.with_name("labels.parquet")
    graph = read_graph(file)
    partition(graph, "leiden")
    times = []
    for seed in range(rounds):
        reading, graph = timed(read_graph, file)
        library, result = timed(partition, graph, "leiden", seed=seed)
        writing, _ = timed(write_assignments, result.to_arrow(), out)
        uploading, stored = timed(http.upload, file)
        first, job = timed(http.run, stored, method="leiden", seed=seed)
        fetching, labels = timed(http.get, f"jobs/{job}/result/assignments", format="parquet")
        assert pq.read_table(pa.BufferReader(labels)).equals(result.to_arrow())
        again, _ = timed(http.run, stored, method="leiden", seed=seed)
        times.append((library, again, first, reading + library + writing, uploading + first + fetching))
    library, again, first, here, there = map(median, zip(*times, strict=True))
    return [
        *(duration(library), duration(again), f"{again / library:.2f}", duration(first)),
        *(duration(here), duration(there), f"{there / here:.2f}"),
    ]
