"""Every request that reaches a worker, at ten times its usual size, on one small worker that must not die."""

import io
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import httpx
import numpy as np
import psutil
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

from benchmarks.harness import Bench, note, table
from benchmarks.suites.batch import serving
from cutset.core.methods.registry import METHODS
from cutset.workers.memory import private_bytes

WORKER_BYTES = 10**9
USUAL_VERTICES, USUAL_ID_BYTES = 70_000, 36
JOB_SECONDS = 10
"""A job reaches its peak of memory early, so a slow one is stopped after this long."""
AT_ONCE = 4
SAMPLE_SECONDS = 0.005

Request = Callable[[], str]
"""Returns its outcome in a word or two."""


def run(bench: Bench) -> str:
    vertices = USUAL_VERTICES // (10 if bench.quick else 1)
    shapes = [(10 * vertices, USUAL_ID_BYTES), (vertices, 30 * USUAL_ID_BYTES)]
    cells: dict[str, list[str]] = {}
    with TemporaryDirectory(dir=bench.cache) as folder:
        settings = {
            "CUTSET_WORKERS": "1",
            "CUTSET_RETRIES": "0",
            "CUTSET_WORKER_MEMORY": str(WORKER_BYTES),
            "CUTSET_SOURCE_ROOTS": f"{folder}/in",
        }
        (sources := Path(folder, "in")).mkdir()
        with (
            serving(Path(folder, "data"), **settings) as url,
            httpx.Client(base_url=f"{url}/v1", timeout=600, trust_env=False) as http,
        ):
            http.post("graphs", params={"wait": 600, "filename": "first.csv"}, content="a,b\nb,c\n")
            for shape in shapes:
                for name, request in _Subject(http, sources, *shape).requests():
                    worker = _worker()
                    outcome, peak = _with_peak(request)
                    renewed = " on a fresh worker" * (_worker() != worker)
                    # What the service refuses by itself may be over before the first sample.
                    memory = f", {peak / 1e6:.0f} MB" if peak else ""
                    cells.setdefault(name, []).append(f"{outcome}{renewed}{memory}")
                    note(name, cells[name][-1])
    header = ["Request", *(f"{order:,} vertices, ids of {length:,} bytes" for order, length in shapes)]
    return f"""## Requests on a small worker

An embedded service has one worker of {WORKER_BYTES / 1e9:g} GB. A usual graph is taken to have
{vertices:,} vertices, two edges for each, and ids of {USUAL_ID_BYTES} bytes. One graph here has ten times
the vertices, and the other ids thirty times as long. Each cell has the outcome and the peak of the
worker's private memory, sampled every {SAMPLE_SECONDS * 1000:g} ms.
A slow job is stopped after {JOB_SECONDS} s. The suite fails if the worker dies.

{table(header, ([name, *row] for name, row in cells.items()))}"""


def _with_peak(request: Request) -> tuple[str, int]:
    """Return a request's outcome, and the most memory that the worker held meanwhile."""
    worker, peak = _worker(), 0
    with ThreadPoolExecutor(1) as thread:
        outcome = thread.submit(request)
        while not wait([outcome], SAMPLE_SECONDS).done:
            try:
                peak = max(peak, private_bytes(worker) if worker else 0)
            except psutil.Error:
                worker = None
            with suppress(psutil.Error):
                worker = worker or _worker()
    return outcome.result(), peak


def _worker() -> int | None:
    children = psutil.Process().children(recursive=True)
    return next((child.pid for child in children if "spawn_main" in " ".join(child.cmdline())), None)


class _Subject:
    """A graph of small, dense groups, and the requests about it. Later ones use the earlier ones' records."""

    def __init__(self, http: httpx.Client, sources: Path, order: int, id_bytes: int) -> None:
        self._http, self._sources, self._records = http, sources, dict[str, str]()
        random = np.random.default_rng(0)
        source = np.repeat(np.arange(order), 2)
        target = (source + random.integers(1, 50, len(source))) % order
        # Random letters keep the files from compressing past `max_expansion`.
        letters = random.integers(ord("a"), ord("z") + 1, (order, id_bytes), np.uint8)
        self._ids = pa.array(letters.view(f"S{id_bytes}").ravel(), pa.large_binary()).cast(pa.large_string())
        self._edges = pa.table({"source": self._ids.take(source), "target": self._ids.take(target)})
        self._partition = pa.table({"vertex": self._ids, "community": np.arange(order) // 100})

    def requests(self) -> Iterator[tuple[str, Request]]:
        yield "Upload Parquet", partial(self._upload, "graph", file=("g.parquet", _parquet(self._edges)))
        yield "Upload CSV", partial(self._upload, "csv", file=("g.csv.zst", _csv(self._edges)))
        few = ("g.parquet", _parquet(self._edges[:1000]))
        yield (
            "A vertex table",
            partial(self._upload, "listed", file=few, vertices=("v.csv.zst", _csv(self._partition))),
        )
        yield "A source in Arrow", self._source
        for method in METHODS.values():
            if "undirected" in method.takes:
                timeout = None if method.name in ("leiden", "hierarchical") else JOB_SECONDS
                yield f"`{method.name}`", partial(self._job, method.name, method=method.name, timeout=timeout)
        leiden, fast = self._records["leiden"], partial(self._job, "other", method="leiden")
        yield "`shards=4`", partial(fast, params={"shards": 4, "effort": "fast"})
        yield "`initial` and `align_to`: a job", partial(fast, params={"initial": leiden}, align_to=leiden)
        lists = self._partition[: int(28e6 / (self._ids.nbytes / len(self._ids)))].to_pydict()
        yield "`initial` and `align_to`: inline", partial(fast, params={"initial": lists}, align_to=lists)
        pins = dict.fromkeys(lists["vertex"][: len(self._ids) // 10], "a")
        yield "`pins`: a tenth of the vertices", partial(fast, params={"pins": pins}, timeout=JOB_SECONDS)
        result = f"jobs/{leiden}/result"
        yield "Index", partial(self._get, f"{result}/communities")
        yield "Memberships", partial(self._get, f"{result}/tables/memberships")
        for plot in self._http.get(f"{result}/plots").json()["items"]:
            yield f"Picture: {plot['kind']}", partial(self._get, f"{result}/plots/{plot['kind']}?format=png")
        yield "Export", partial(self._get, f"{result}/export?format=gexf")
        yield (
            "Subgraph",
            lambda: self._record("part", self._http.post(f"{result}/communities/0/subgraph?wait=600")),
        )
        yield (
            "Compare two jobs",
            partial(self._at_once, "POST", "comparisons", json={"first": leiden, "second": leiden}),
        )
        for name, content in (("t.parquet", _parquet(self._partition)), ("t.csv.zst", _csv(self._partition))):
            upload = partial(
                self._at_once, "POST", f"comparisons?first={leiden}&filename={name}", content=content
            )
            yield f"Compare with `{name}`", upload
        tree = f"jobs/{self._records['hierarchical']}/result"
        for format in ("linkage", "newick", "levels"):
            yield f"Dendrogram: {format}", partial(self._at_once, "GET", f"{tree}/dendrogram?format={format}")
        yield "Dendrogram: a cut", partial(self._at_once, "GET", f"{tree}/dendrogram/7/assignments")
        yield "Picture: dendrogram", partial(self._get, f"{tree}/plots/dendrogram?format=png")
        yield "Picture: a sweep of 500 jobs", self._sweep

    def _upload(self, name: str, **files: tuple[str, bytes]) -> str:
        return self._record(name, self._http.post("graphs?wait=600", files=files))

    def _source(self) -> str:
        path = self._sources / f"{len(self._ids)}.arrow"
        with pa.ipc.new_file(
            path, self._edges.schema, options=pa.ipc.IpcWriteOptions(compression="lz4")
        ) as file:
            file.write_table(self._edges, 2**15)
        return self._record("source", self._http.post("graphs?wait=600", json={"source": str(path)}))

    def _job(self, name: str, **spec: Any) -> str:
        response = self._http.post("jobs", json={"graph": self._records["graph"], **spec})
        if response.is_success:
            response = self._http.get(f"jobs/{response.json()['id']}?wait=600")
        return self._record(name, response)

    def _sweep(self) -> str:
        self._upload("tiny", file=("g.csv", b"source,target\na,b\nb,c\n"))
        grid = {"seed": list(range(50)), "resolution": list(range(1, 11))}
        spec = {"graphs": [self._records["tiny"]], "method": "leiden", "grid": grid}
        batch = self._http.post("batches", json=spec).json()["id"]
        self._http.get(f"batches/{batch}?wait=600")
        return self._get(f"batches/{batch}/plots/sweep")

    def _record(self, name: str, response: httpx.Response) -> str:
        record = response.json()
        if not response.is_success or record["error_code"] is None:
            self._records[name] = record.get("id", "")
            return _outcome(response) + (" in shards" if record.get("params", {}).get("shards") else "")
        assert record["error_code"] in ("limit_exceeded", "timed_out"), record
        return "stopped" if record["error_code"] == "timed_out" else "refused"

    def _get(self, path: str) -> str:
        return _outcome(self._http.get(path))

    def _at_once(self, method: str, path: str, **body: Any) -> str:
        with ThreadPoolExecutor(AT_ONCE) as threads:
            outcomes = set(
                threads.map(lambda _: _outcome(self._http.request(method, path, **body)), range(AT_ONCE))
            )
        return f"{AT_ONCE} at once {' or '.join(sorted(outcomes))}"


def _outcome(response: httpx.Response) -> str:
    if response.is_success:
        return "done"
    # The tree of a job that was refused is not there to ask about.
    assert response.json()["code"] in ("limit_exceeded", "not_found"), response.text
    return "refused"


def _parquet(rows: pa.Table) -> bytes:
    pq.write_table(rows, file := io.BytesIO())
    return file.getvalue()


def _csv(rows: pa.Table) -> bytes:
    sink = pa.BufferOutputStream()
    with pa.CompressedOutputStream(sink, "zstd") as file:
        pyarrow.csv.write_csv(rows, file)
    return sink.getvalue().to_pybytes()
