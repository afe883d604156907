"""Sources on disk, in S3 and behind HTTP: tables in a lake, and files that change while they are fetched."""

import os
import threading
from contextlib import suppress
from email.utils import formatdate
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from uuid import uuid4

import pyarrow as pa
import pytest
from deltalake import DeltaTable, write_deltalake

from cutset.core.blocks.exchange import TaskIO
from cutset.core.errors import InputError, LimitError, SourceChanging
from cutset.core.executor import Stop
from cutset.io import ReadLimits, ReadOptions
from cutset.io.read.sharded.spilling import spill
from cutset.io.read.sources import origins, versions
from cutset.workers.attempts import ExternalUri, ImportAttempt
from cutset.workers.storage import remote_origin
from cutset.workers.storage.roots import OutsideRoots
from cutset.workers.storage.store import Store
from cutset.workers.tasks.imports import fetching, importing
from cutset.workers.tasks.imports.fetching import read_source
from tests.harness import PATIENCE, only_on
from tests.io.read.sources.lake_tables import commit, delete_by_vector, first_added, put
from tests.support import BARBELL, as_csv

EDGES = pa.table(list(zip(*BARBELL, strict=True)), names=["source", "target"])
OLD, NEW = b"1,2\n" * 1000, b"3,4\n" * 1000


def write_lake(folder):
    """Write tables, and return the edges of each or the cause for which it is refused."""
    write_deltalake(folder / "delta", EDGES, configuration={"delta.enableDeletionVectors": "true"})
    delete_by_vector(folder / "delta", [3])
    write_deltalake(folder / "checkpointed", EDGES[:2], partition_by=["source"])
    write_deltalake(folder / "checkpointed", EDGES[2:], mode="overwrite")
    DeltaTable(folder / "checkpointed").create_checkpoint()
    write_deltalake(folder / "clone", EDGES)
    commit(folder / "clone", {"add": first_added(folder / "clone") | {"path": "../../private.parquet"}})
    put(folder / "csv", {"_SUCCESS": "", "a=1_$folder$": "", "a=1/part-00000.csv": as_csv(BARBELL[:3])})
    put(folder / "csv", {"a=2/part-00000.csv": as_csv(BARBELL[3:])})
    put(folder / "iceberg", {"metadata/v1.metadata.json": "{}", "data/0.parquet": EDGES.to_pydict()})
    put(folder / "spark", {"part-00000.parquet": EDGES.to_pydict(), "_temporary/0/part-00001.parquet": "x"})
    return {
        "delta": 6,
        "checkpointed": 5,
        "checkpointed/source=2": "partition of a Delta table",
        "clone": "outside the table's folder",
        "csv": 7,
        "iceberg/data": "Iceberg",
        "spark": "no _SUCCESS",
    }


def test_tables_in_a_lake(service, outside):
    expected = write_lake(folder := outside / "in" / uuid4().hex)
    root = str(folder)
    if "storage_url" in service.settings:
        root = f"{service.settings['storage_url']}-in/{folder.name}"
        files = (path for path in folder.rglob("*") if path.is_file())
        service.store.locate("")[0].pipe(
            {f"{root}/{path.relative_to(folder)}": path.read_bytes() for path in files}
        )
    graphs = {name: service.post("/v1/graphs", {"source": f"{root}/{name}"}) for name in expected}
    for name, outcome in expected.items():
        graph = service.get(f"/v1/graphs/{graphs[name]['id']}", wait=PATIENCE)
        assert graph["edges"] == outcome if isinstance(outcome, int) else outcome in graph["error"], graph


@pytest.fixture
def fetch(tmp_path, monkeypatch):
    """Read a source as a worker does. `during` is called whenever the worker checks whether to stop."""
    monkeypatch.setattr(origins, "CHANGING_SECONDS", 0.01)

    monkeypatch.setattr(fetching, "_FRESH_SECONDS", 0)

    def fetch(uri, root, options=None, during=lambda: None, read=lambda path: path.read_bytes(), **reading):
        source, store = (
            ExternalUri(uri, (root,)),
            Store("s3://bucket", options or {"key": "k", "secret": "s"}),
        )
        attempt = ImportAttempt(
            "graph", 1, store, source, ReadOptions(**reading), ReadLimits(), max_source_bytes=10_000
        )
        monitor = SimpleNamespace(stop=SimpleNamespace(check=during))
        return read_source(attempt, source, read, tmp_path / uuid4().hex, monitor, lambda size: None)

    return fetch


def test_a_link_to_a_folder_must_stay_under_the_roots(fetch, tmp_path):
    put(tmp_path, {f"{name}/0.parquet": EDGES.to_pydict() for name in ("in/t/day=1", "in/other", "private")})
    parts = partial(fetch, f"{tmp_path}/in/t", f"{tmp_path}/in", read=lambda parts: list(parts.sizes))
    (tmp_path / "in/t/day=2").symlink_to("../other")
    assert parts() == ["day=1/0.parquet", "day=2/0.parquet"]
    (tmp_path / "in/t/_delta_log").symlink_to(tmp_path / "private")
    with pytest.raises(OutsideRoots):
        parts()


def test_a_glob_must_stay_under_the_roots(fetch, tmp_path):
    put(tmp_path, {f"{name}/0.parquet": EDGES.to_pydict() for name in ("in/a", "inner", "private")})
    (tmp_path / "in/link").symlink_to(tmp_path / "private")
    parts = partial(fetch, root=f"{tmp_path}/in", read=lambda parts: list(parts.sizes))
    assert parts(f"{tmp_path}/in/a*/*.parquet") == ["a/0.parquet"]
    for pattern in ("in*/*.parquet", "in/*/../../private/*", "in/*/*.parquet"):
        with pytest.raises(OutsideRoots):
            parts(f"{tmp_path}/{pattern}")


def test_a_glob_cannot_reach_the_services_own_files(tmp_path):
    put(tmp_path, {"data/graphs/0.parquet": EDGES.to_pydict()})
    for pattern in ("d*/graphs/*.parquet", "**/0.parquet"):
        source = ExternalUri(f"{tmp_path}/{pattern}", (str(tmp_path),), (str(tmp_path / "data"),))
        attempt = ImportAttempt(
            "graph", 1, Store(str(tmp_path / "data")), source, ReadOptions(), ReadLimits(), 1
        )
        with pytest.raises(OutsideRoots, match="own files"):
            read_source(attempt, source, print, tmp_path / "copy", SimpleNamespace(stop=Stop()), print)


@only_on("postgresql-s3")
def test_only_the_parts_that_can_hold_chosen_rows_are_fetched(fetch, settings, tmp_path, monkeypatch):
    monkeypatch.setattr(remote_origin.RemoteOrigin, "rest_seconds", lambda *_: 0)
    monkeypatch.setattr(remote_origin, "_TAIL_BYTES", 100)
    root, options = settings["storage_url"], settings["storage_options"]
    days = {
        f"day={day}/0.parquet": {"source": [1], "target": [2], "ts": [f"2026-{day}-01"]}
        for day in (10, 11, 12)
    }
    put(tmp_path, days)
    Store(root, options).locate("")[0].pipe(
        {f"{root}/t/{name}": (tmp_path / name).read_bytes() for name in days}
    )

    def fetched(uri, **reading):
        def on_disk(parts):
            return sorted(path.parent.name for path in parts.folder.rglob("*.parquet"))

        return fetch(f"{root}/{uri}", root, options, read=on_disk, **reading)

    assert fetched("t", where="day = 11") == ["day=11"]
    assert fetched("t", time_column="ts", window="30d", until="2026-12-10") == ["day=12"]
    assert fetched("t/day=1[02]/*.parquet") == ["day=10", "day=12"]
    with pytest.raises(InputError, match="no file matches"):
        fetched("t/*.csv")


def test_a_sharded_import_of_a_file_that_is_rewritten_has_only_its_new_rows(tmp_path, monkeypatch):
    monkeypatch.setattr(origins, "CHANGING_SECONDS", 0.01)
    path = put(tmp_path, {"g.csv": OLD}) / "g.csv"
    os.utime(path, (1e9, 1e9))

    def spill_and_rewrite(*arguments):
        spilled = spill(*arguments)
        if path.read_bytes() == OLD:
            path.write_bytes(NEW[:2000] + b"4,5\n")
            os.utime(path, (1e9, 1e9))
        return spilled

    monkeypatch.setattr(importing, "spill", spill_and_rewrite)
    monkeypatch.setattr(fetching, "worker_folder", lambda: tmp_path)
    monkeypatch.setattr(importing, "surely_fits", lambda *_: False)
    source, store = ExternalUri(str(path), (str(tmp_path),)), Store(str(tmp_path / "store"))
    attempt = ImportAttempt(
        "graph", 1, store, source, ReadOptions(), ReadLimits(), 10_000, shard_from_bytes=1
    )
    spilled = importing.import_one(attempt, SimpleNamespace(stop=Stop()))
    task_io = TaskIO(importing.scratch_of(attempt), "test", Stop())
    assert task_io.load_table(spilled.vertex_table)["vertex"].to_pylist() == [3, 4, 5]
    assert sum(len(task_io.load(block)[0]) for block in spilled.blocks) == 501


@only_on("postgresql-s3")
def test_an_object_or_a_folder_that_changes_is_fetched_again(fetch, settings, monkeypatch):
    monkeypatch.setattr(remote_origin, "_BLOCK_BYTES", 1000)
    monkeypatch.setattr(remote_origin, "_CLOCK_STEP_SECONDS", 0)
    root, options = settings["storage_url"], settings["storage_options"]
    bucket = Store(root, options).locate("")[0]

    def at_check(number, change):
        checks = iter(range(10**6))
        return lambda: next(checks) == number and change()

    bucket.pipe(f"{root}/g.csv", OLD)
    assert (
        fetch(f"{root}/g.csv", root, options, at_check(2, lambda: bucket.pipe(f"{root}/g.csv", NEW))) == NEW
    )
    bucket.pipe({f"{root}/t/part-00000.csv": b"1,2\n", f"{root}/t/part-00001.csv": b"2,3\n"})
    replace = at_check(0, lambda: bucket.mv(f"{root}/t/part-00001.csv", f"{root}/t/part-00002.csv"))
    assert [*fetch(f"{root}/t", root, options, replace, lambda parts: parts.sizes)] == [
        "part-00000.csv",
        "part-00002.csv",
    ]


@pytest.fixture
def server():
    """A server that ignores `Range` and has no HEAD. `answer` gives a status, headers and a body."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            status, headers, body = running.answer(self.path)
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            with suppress(ConnectionError):
                self.end_headers()
                self.wfile.write(body)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as running:
        running.root = f"http://127.0.0.1:{running.server_port}/in"
        threading.Thread(target=running.serve_forever, args=(0.01,)).start()
        yield running
        running.shutdown()


@pytest.mark.parametrize(
    "headers",
    [
        dict,
        lambda: {"Content-Length": 4000},
        lambda: {"Last-Modified": formatdate(usegmt=True), "ETag": uuid4()},
    ],
    ids=["no length", "a length", "new validators each time"],
)
def test_an_http_source_is_read_once_through(fetch, server, headers):
    server.answer = lambda path: (200, headers(), OLD)
    assert fetch(f"{server.root}/g.csv", server.root) == OLD


def test_an_http_source_that_changes_is_fetched_again(fetch, server, monkeypatch):
    answers = iter([(200, {"ETag": "old"}, OLD[:2000] + NEW[2000:])])
    server.answer = lambda path: next(answers, (200, {"ETag": "new"}, NEW))
    assert fetch(f"{server.root}/g.csv", server.root) == NEW
    monkeypatch.setattr(versions, "PATIENCE_SECONDS", 0.05)
    server.answer = lambda path: (200, {"ETag": uuid4()}, os.urandom(9))
    with pytest.raises(SourceChanging, match=r"g\.csv: it is still being written"):
        fetch(f"{server.root}/g.csv", server.root)


@pytest.mark.parametrize(
    ("answer", "error", "cause"),
    [
        ((404, {}, b""), InputError, "no such file"),
        ((403, {}, b""), InputError, "may not be read"),
        ((503, {}, b""), ConnectionError, "503"),
        ((206, {}, OLD), InputError, "206"),
        ((200, {"Content-Length": 5000}, OLD), ConnectionError, "download of the source failed"),
        ((200, {}, OLD * 3), LimitError, "limit of 10,000 bytes"),
        ((302, {"Location": "/private/g.csv"}, b""), OutsideRoots, "/private/g.csv"),
        ((302, {"Location": "/in/g.csv"}, b""), InputError, "more than 10 times"),
    ],
)
def test_a_bad_http_answer_is_no_graph(fetch, server, answer, error, cause):
    server.answer = lambda path: answer
    with pytest.raises(error, match=cause):
        fetch(f"{server.root}/g.csv", server.root)


def test_a_redirect_within_the_roots_is_followed(fetch, server):
    server.answer = lambda path: (
        (200, {}, OLD) if "?" in path else (302, {"Location": "/in/b.csv?sig=1"}, b"")
    )
    assert fetch(f"{server.root}/g.csv", server.root) == OLD
