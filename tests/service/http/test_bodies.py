"""Clients that stall, against a service that may open few files."""

import os
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path

import httpx
import psutil
import pytest

from cutset.service.http.uploads import HEAD_BYTES
from tests.harness import PATIENCE, Launcher, until

DESCRIPTORS = 256


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stalled")
    with Launcher(folder, {"data": str(folder / "data"), "workers": 1}) as launcher:
        limit = "prlimit", f"--nofile={DESCRIPTORS}"
        yield launcher.serve(wrapper=limit, idle_seconds=2, max_open_uploads=4)


def connect(service, sent):
    connection = socket.create_connection(("127.0.0.1", httpx.URL(service.url).port), PATIENCE)
    with suppress(ConnectionError):
        connection.sendall(sent)
    return connection


def head(path="/v1/graphs", kind="text/csv"):
    lines = f"POST {path} HTTP/1.1", "Host: localhost", f"Content-Type: {kind}", "Content-Length: 999999"
    return "\r\n".join([*lines, "", ""]).encode()


def open_uploads(service):
    targets = map(os.path.realpath, Path(f"/proc/{service.process.pid}/fd").iterdir())
    with suppress(FileNotFoundError):
        return [target for target in targets if "/uploads/" in target]
    return open_uploads(service)


def test_a_body_that_stalls_is_answered_and_leaves_nothing(service):
    before = service.files()
    starts = [head(), head() + b"1 2\n" * HEAD_BYTES, head("/v1/jobs", "application/json") + b"{"]
    for connection in [connect(service, start) for start in starts]:
        with connection, connection.makefile("rb") as reply:
            answer = reply.read()
        assert answer.startswith(b"HTTP/1.1 408") and b"request_timeout" in answer
    assert (service.files(), open_uploads(service)) == (before, [])


def test_a_byte_now_and_then_is_a_stall_too(service):
    with connect(service, head()) as connection:
        connection.settimeout(0.2)

        def answer():
            connection.sendall(b"1")
            with suppress(TimeoutError):
                return connection.recv(12)

        assert until(answer) == b"HTTP/1.1 408"


def test_an_upload_that_is_cut_short_leaves_nothing(service):
    before = service.files()
    with connect(service, head() + b"1 2\n" * HEAD_BYTES):
        until(lambda: open_uploads(service))
    until(lambda: not open_uploads(service))
    assert service.files() == before


@pytest.mark.parametrize(
    "sent", [b"", b"POST /v1/gr", head() + b"1 2\n"], ids=["nothing", "a head", "a body"]
)
def test_more_stalled_clients_than_descriptors_keep_nobody_out(service, sent):
    logged = service.log.stat().st_size
    with ExitStack() as stack:
        for _ in range(2 * DESCRIPTORS):
            stack.enter_context(connect(service, sent))
        assert service.upload()["state"] == "ready"
        assert psutil.Process(service.process.pid).num_fds() < 0.75 * DESCRIPTORS
    assert "Too many open files" not in service.log.read_text()
    assert service.log.stat().st_size - logged < 2 * DESCRIPTORS * 300


def test_uploads_past_the_cap_wait_their_turn(service):
    with ExitStack() as stack:
        for _ in range(6):
            stack.enter_context(connect(service, head() + b"1 2\n" * (HEAD_BYTES // 4)))
        until(lambda: len(open_uploads(service)) >= 4)
        assert service.http.get("/healthz").is_success and len(open_uploads(service)) <= 4
    with ThreadPoolExecutor(20) as threads:
        assert {graph["state"] for graph in threads.map(lambda _: service.upload(), range(20))} == {"ready"}
