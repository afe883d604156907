"""Serving the app: binding its socket, bounding its connections, and shutting down gracefully on a signal."""

import asyncio
import gc
import resource
import signal
import socket
import sys
from collections.abc import Callable
from contextlib import suppress
from ipaddress import ip_address
from time import monotonic
from types import FrameType

import uvicorn
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from cutset.core.errors import CutsetError
from cutset.service.app import create_app
from cutset.service.settings import Settings

REQUEST_GRACE_SECONDS = 5
WANTED_DESCRIPTORS = 16_384
"""Shells and systemd allow 1,024 until a process asks for more."""
WAITING_CONNECTIONS = 2048


class BoundedProtocol(HttpToolsProtocol):
    """Keeps silent clients from using up the file descriptors, of which connections may take a third."""

    _last_heard = 0.0

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._note_activity()
        descriptors = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
        if 0 < descriptors < 3 * len(self.connections):
            ours = (other for other in self.connections if isinstance(other, BoundedProtocol))
            # If the service owes every other connection an answer, this one is the only candidate.
            idlest = min(
                (other for other in ours if other._awaits_client), key=lambda other: other._last_heard
            )
            self.connections.discard(idlest)
            idlest.transport.abort()

    def data_received(self, data: bytes) -> None:
        super().data_received(data)
        self._note_activity()

    def resume_writing(self) -> None:
        super().resume_writing()
        self._last_heard = monotonic()

    @property
    def _is_between_requests(self) -> bool:
        return self.cycle is None or self.cycle.response_complete

    @property
    def _awaits_client(self) -> bool:
        return self._is_between_requests or self.cycle.more_body or self.flow.write_paused

    def _note_activity(self) -> None:
        self._last_heard = monotonic()
        # Uvicorn times out only a connection that has sent nothing at all since a response.
        if self._is_between_requests and self.timeout_keep_alive_task is None:
            self.timeout_keep_alive_task = self.loop.call_later(self.timeout_keep_alive, self.transport.close)


class Server(uvicorn.Server):
    """SIGTERM lets running jobs finish for a while. Ctrl-C, or a second signal, requeues them at once."""

    def __init__(self, settings: Settings, on_ready: Callable[[str], None]) -> None:
        _raise_descriptor_limit()
        self.app = create_app(settings)
        self._on_ready = on_ready
        self._socket = _bind(settings.host, settings.port)
        host = f"[{settings.host}]" if ":" in settings.host else settings.host
        self.url = f"http://{host}:{self._socket.getsockname()[1]}"
        if not ip_address(self._socket.getsockname()[0]).is_unspecified:
            self.app.state.messages.address = self.url
        config = uvicorn.Config(
            self.app,
            loop="asyncio",
            http=BoundedProtocol,
            # With no descriptor left, asyncio logs an error and sets a timer this many times for each try.
            backlog=1,
            ws="none",
            lifespan="on",
            log_config=None,
            access_log=False,
            server_header=False,
            timeout_keep_alive=75,
            timeout_graceful_shutdown=REQUEST_GRACE_SECONDS,
        )
        super().__init__(config)

    def serve_until_stopped(self) -> None:
        with self._socket:
            self.run([self._socket])

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        if self.started and not self.should_exit:
            self._socket.listen(WAITING_CONNECTIONS)
            # Objects made at import are never freed, and a collection that scans them takes 100 ms.
            gc.freeze()
            # By default, each time a request changes threads it may wait 5 ms for the dispatcher's GIL.
            sys.setswitchinterval(0.0005)
            self._on_ready(self.url)

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        if sig == signal.SIGINT or self.should_exit:
            self.app.state.dispatcher.drain_seconds = 0
        self.app.state.dispatcher.drain()
        self.app.state.backend.commits.close()
        self.should_exit = True


def _raise_descriptor_limit() -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = WANTED_DESCRIPTORS if hard == resource.RLIM_INFINITY else min(hard, WANTED_DESCRIPTORS)
    if 0 < soft < wanted:
        with suppress(OSError, ValueError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


def _bind(host: str, port: int) -> socket.socket:
    try:
        family, kind, protocol, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        # With its protocol named, asyncio turns off Nagle's delay on each connection.
        listener = socket.socket(family, kind, protocol)
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind(address)
        listener.listen()
    except OSError as error:
        raise CutsetError(f"cannot listen on {host} port {port}: {error.strerror}") from error
    return listener
