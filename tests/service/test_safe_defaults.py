"""What holds by default, and the limits that an operator sets."""

import gzip
import re
import sys
from types import SimpleNamespace

import httpx
import psutil
import pytest

from cutset.cli.main import run_command
from cutset.core.errors import CutsetError
from cutset.service.app import create_app
from cutset.service.settings import Settings
from cutset.workers.storage.roots import OutsideRoots, under_roots
from tests.harness import ENDLESS, Launcher, refusal, ring
from tests.support import as_csv, cutset

TOKEN = "correct-horse-battery"


@pytest.fixture(scope="module")
def strict(tmp_path_factory):
    """A service with a token and small limits."""
    folder = tmp_path_factory.mktemp("strict")
    limits = {"max_upload_bytes": "100kB", "max_json_bytes": 2000, "max_decompressed_bytes": "1MB"}
    limits |= {"max_vertices": 1000, "max_batch_size": 4, "max_queue_length": 5}
    with Launcher(folder, {"data": str(folder / "data"), **limits}) as launcher:
        yield launcher.serve(token=TOKEN, workers=1, allowed_hosts="cutset.test")


def test_every_listener_is_on_loopback_and_dask_serves_nothing_in_the_clear(strict):
    processes = [psutil.Process(strict.process.pid), *strict.children()]
    listeners = [item.laddr for p in processes for item in p.net_connections() if item.status == "LISTEN"]
    assert len(listeners) >= 4 and {address.ip for address in listeners} == {"127.0.0.1"}
    for _, port in listeners:
        if not strict.url.endswith(f":{port}"):
            try:
                status = httpx.get(f"http://127.0.0.1:{port}/metrics", trust_env=False).status_code
            except httpx.TransportError:
                continue
            assert status == 404
    assert (strict.log.parent / "data").stat().st_mode & 0o077 == 0


def test_only_health_and_docs_are_open_without_the_token(strict):
    with httpx.Client(base_url=strict.url, trust_env=False) as anonymous:
        for path, operations in anonymous.get("/openapi.json").json()["paths"].items():
            for method in operations if path.startswith("/v1") else ():
                response = anonymous.request(method, re.sub(r"{\w+}", "x", path))
                assert "token" in refusal(response, 401) and response.headers["www-authenticate"] == "Bearer"
        refusal(anonymous.get("/v1/jobs", headers={"Authorization": f"Bearer {TOKEN}é".encode()}), 401)
        assert anonymous.get("/healthz").status_code == 200
        assert anonymous.get("/readyz").json()["checks"] == dict.fromkeys(
            ("database", "storage", "workers"), "ok"
        )
        assets = re.findall(r'(?:src|href)="([^"]+)"', anonymous.get("/docs").text)
        assert len(assets) == 3 and all(asset.startswith("./docs/assets/") for asset in assets)
        assert {anonymous.get(asset).status_code for asset in assets} == {200}


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "pages.test"}, 403),
        ({"Host": "127.0.0.1.pages.test"}, 403),
        ({"Host": "[::1"}, 403),
        ({"Origin": "http://pages.test"}, 403),
        ({"Origin": "null"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "script"}, 403),
        ({"Host": "localhost:8000", "Origin": "http://localhost:8000"}, 200),
        ({"Host": "cutset.test", "Origin": "https://cutset.test"}, 200),
    ],
)
def test_a_foreign_page_cannot_drive_the_service(strict, headers, status):
    assert strict.http.get("/v1/jobs", headers=headers).status_code == status


def test_bodies_past_their_limits_are_refused(strict):
    for content in (b"1 2\n" * 30_000, iter([b"1 2\n" * 10_000] * 3)):
        assert "CUTSET_MAX_UPLOAD_BYTES" in refusal(strict.http.post("/v1/graphs", content=content), 413)
    assert "CUTSET_MAX_JSON_BYTES" in refusal(strict.http.post("/v1/jobs", json={"graph": "x" * 3000}), 413)
    refusal(strict.http.post("/v1/graphs/bulk", files=[("file", ("a", b"1 2"))] * 5), 422)
    assert strict.store.entries("uploads") == []
    assert "limit" in strict.upload(gzip.compress(b"1 2\n" * 10**6), "packed.txt.gz")["error"]
    assert "limit" in strict.upload("2000000000 0\n", "declared.graph")["error"]


def test_no_uri_is_allowed_by_default(strict):
    source = strict.log.parent / "edges.csv"
    source.write_text(as_csv(ring()))
    assert "no roots" in refusal(strict.http.post("/v1/graphs", json={"source": str(source)}), 403)


@pytest.mark.parametrize(
    "uri",
    [
        "s3://b/input/a",
        "s3://b/in/../a",
        "s3://b/in/%2e%2e/a",
        "zip://a::s3://b/in/a",
        "s3://b/in/a?v=1",
        "/b/in/a",
    ],
)
def test_a_url_cannot_leave_its_root(uri):
    assert under_roots("s3://b/in/a", ["s3://b/in/"], setting="roots") == "s3://b/in/a"
    with pytest.raises(OutsideRoots):
        under_roots(uri, ["s3://b/in/"], setting="roots")


def test_a_full_queue_says_when_to_come_back(strict):
    graph = strict.upload(ring())
    blocker = strict.computing(strict.submit(graph, **ENDLESS))
    spec = {"graphs": [graph["id"]], "grid": {"seed": [1, 2, 3, 4]}}
    batch = strict.post("/v1/batches", spec)
    response = strict.http.post("/v1/batches", json=spec)
    assert "queue is full" in refusal(response, 429) and int(response.headers["retry-after"]) > 0
    assert len(strict.get("/v1/batches")["items"]) == 1
    strict.submit(graph)
    refusal(strict.http.post("/v1/jobs", json={"graph": graph["id"]}), 429)
    strict.cancel(blocker)
    strict.finish(batch)
    strict.run(graph)


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"host": "0.0.0.0"}, "CUTSET_TOKEN"),
        ({"host": "0.0.0.0", "token": "short"}, "CUTSET_TOKEN"),
        ({"scheduler": "tcp://127.0.0.1:1"}, "tls://"),
        ({"database_url": "mysql://x"}, "postgresql://"),
        ({"worker_memory": "lots"}, "CUTSET_WORKER_MEMORY"),
    ],
)
def test_unsafe_or_wrong_settings_are_refused_before_anything_listens(tmp_path, given, cause):
    with pytest.raises(CutsetError, match=cause):
        create_app(Settings.load(data=tmp_path, **given))


def test_a_port_in_use_is_one_line(strict, tmp_path):
    done = cutset("serve", "--port", httpx.URL(strict.url).port, "--data", tmp_path)
    assert done.returncode == 1 and re.fullmatch(r"error: cannot listen on .* in use\n", done.stderr)


def test_a_data_folder_that_is_open_to_others_keeps_its_contents_from_them(tmp_path):
    def open_to_others():
        paths = [*tmp_path.iterdir(), *(tmp_path / "storage").iterdir()]
        return {path.name for path in paths if path.stat().st_mode & 0o007}

    tmp_path.chmod(0o755)
    (tmp_path / "storage").mkdir(0o755)
    first = create_app(Settings(data=tmp_path)).state.backend
    assert (tmp_path / "cutset.db-wal").exists() and open_to_others() == {"storage", "cutset.json"}
    for path in (*tmp_path.glob("cutset.db*"), tmp_path / "storage/graphs"):
        path.chmod(0o755)
    create_app(Settings(data=tmp_path)).state.backend.close()
    assert open_to_others() == {"storage", "cutset.json"}
    first.close()


@pytest.mark.parametrize(
    "command", ["serve", "worker tls://127.0.0.1:1", "scheduler", "backup a", "restore a"]
)
def test_on_windows_the_service_is_refused_in_one_line(monkeypatch, capsys, command):
    monkeypatch.setattr(sys, "argv", ["cutset", *command.split()])
    monkeypatch.setattr("cutset.cli.commands.operations.system.sys", SimpleNamespace(platform="win32"))
    with pytest.raises(SystemExit, match="1"):
        run_command()
    assert re.fullmatch(r"error: `cutset \w+` does not run on Windows: .*\n", capsys.readouterr().err)
