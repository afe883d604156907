"""A receiver of webhooks on loopback, whose answers a test can set."""

import json
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Event, Thread
from uuid import uuid4

from standardwebhooks import Webhook

from tests.harness import until


@dataclass(frozen=True)
class Received:
    headers: dict
    body: bytes

    @property
    def message(self):
        return json.loads(self.body)

    def verified(self, secret):
        """Return the message if the specification's own library accepts its signature."""
        return Webhook(secret).verify(self.body, self.headers)


class Receiver(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.origin = f"http://127.0.0.1:{self.server_port}"
        self.root = f"{self.origin}/hooks"
        self.received, self.answers = defaultdict(list), defaultdict(list)
        self.closed = Event()

    def __enter__(self):
        Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closed.set()
        self.shutdown()
        self.server_close()

    def new_url(self, *answers):
        """Return a URL that gives these answers, and 200 from then on.

        An answer is a status, a status and its headers, or a function of the request's handler.
        """
        url = f"{self.root}/{uuid4().hex}"
        self.answers[url] = list(answers)
        return url

    def wait(self, url, count=1):
        """Return the requests to a URL once there are `count`."""
        return until(lambda: len(self.received[url]) >= count and list(self.received[url]))


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        url, body = self.server.origin + self.path, self.rfile.read(int(self.headers["Content-Length"]))
        answer = (self.server.answers[url] or [200]).pop(0)
        self.server.received[url].append(Received({k.lower(): v for k, v in self.headers.items()}, body))
        with suppress(ConnectionError):
            if callable(answer):
                answer(self)
                return
            status, headers = answer if isinstance(answer, tuple) else (answer, {})
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()

    def log_message(self, *_):
        pass
