"""Serving the app: binding its socket, and shutting down gracefully on a signal."""

import gc
import signal
import socket
import sys
from collections.abc import Callable
from types import FrameType

import uvicorn

from cutset.core.errors import CutsetError
from cutset.service.app import create_app
from cutset.service.settings import Settings

REQUEST_GRACE_SECONDS = 5


class Server(uvicorn.Server):
    """SIGTERM lets running jobs finish for a while. Ctrl-C, or a second signal, requeues them at once."""

    def __init__(self, settings: Settings, on_ready: Callable[[str], None]) -> None:
        self.app = create_app(settings)
        self._on_ready = on_ready
        self._socket = _bind(settings.host, settings.port)
        host = f"[{settings.host}]" if ":" in settings.host else settings.host
        self.url = f"http://{host}:{self._socket.getsockname()[1]}"
        config = uvicorn.Config(
            self.app,
            loop="asyncio",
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
