"""The client's retries, against a server that fails on cue."""

import json
import socket
from http.server import BaseHTTPRequestHandler, HTTPServer
from io import BytesIO
from threading import Thread

import httpx
import pytest

from cutset.client import Client, ServiceError
from cutset.client.transport import Transport


def test_a_lost_answer_is_asked_for_again_under_the_same_key(tmp_path):
    script, seen = [None, 503, 201], []

    class Flaky(BaseHTTPRequestHandler):
        def do_POST(self):
            body = b""
            while size := int(self.rfile.readline(), 16):
                body += self.rfile.read(size + 2)
            self.rfile.readline()
            seen.append((self.headers["Idempotency-Key"], b"1,2" in body))
            if status := script.pop(0):
                self.send_response(status)
                self.end_headers()
                self.wfile.write(json.dumps({"items": []}).encode())

    (tmp_path / "a.csv").write_text("1,2\n")
    with HTTPServer(("127.0.0.1", 0), Flaky) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        with Client(f"http://127.0.0.1:{server.server_port}") as client:
            assert client.upload([tmp_path / "a.csv"]) == []
        server.shutdown()
    assert len(seen) == 3 and set(seen) == {(seen[0][0], True)}


def test_a_delete_whose_answer_was_lost_is_not_an_error():
    script = [None, 404, 404]

    class Forgetful(BaseHTTPRequestHandler):
        def do_DELETE(self):
            if status := script.pop(0):
                self.send_response(status)
                self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Forgetful) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        with Client(f"http://127.0.0.1:{server.server_port}") as client:
            client.delete_job("job")
            with pytest.raises(ServiceError, match="404"):
                client.delete_job("job")
        server.shutdown()


def test_a_service_that_was_never_there_is_reported_at_once():
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        client = Client(f"http://127.0.0.1:{bound.getsockname()[1]}", patience=1000)
        with client, pytest.raises(ServiceError, match="Is `cutset serve` running") as caught:
            client.job("job")
    assert caught.value.code == "unreachable"


def test_a_download_that_is_cut_short_starts_again():
    def broken():
        yield b"a longer beginning"
        raise httpx.ReadError("reset")

    bodies = iter([broken(), b"whole"])
    mock = httpx.MockTransport(lambda _: httpx.Response(200, content=next(bodies)))
    transport = Transport("http://127.0.0.1", None, 5)
    transport._http = httpx.Client(base_url=transport.url, transport=mock)
    transport.download("/", file := BytesIO())
    assert file.getvalue() == b"whole"
