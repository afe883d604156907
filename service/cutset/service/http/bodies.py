"""The limits on a request's body: its size, how long it may stall, and how many uploads are open at once."""

from asyncio import Semaphore
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from time import monotonic

from anyio import move_on_after
from fastapi import Request
from starlette.types import Message, Receive

from cutset.api.errors import QueueFull, RequestTimeout, TooLarge
from cutset.service.settings import Settings

PROGRESS_BYTES = 1024
"""A body that brings less than this in `idle_seconds` has stalled."""
CROWDED_SECONDS = 5
"""How long an upload may stall while it has a place that others may be waiting for."""
_SCOPE_KEY = "cutset.body"


class LimitedBody:
    """Stands between the server and whatever reads one request's body."""

    def __init__(self, request: Request, receive: Receive, settings: Settings, places: Semaphore) -> None:
        request.scope[_SCOPE_KEY] = self
        self.declared_bytes = int(request.headers.get("content-length", 0))
        self._receive, self._settings, self._places = receive, settings, places
        self._size_setting = "max_json_bytes"
        self._received = 0
        self._stalled_seconds = 0.0
        self._ended = self._has_place = False

    @staticmethod
    def of(request: Request) -> "LimitedBody":
        body: LimitedBody = request.scope[_SCOPE_KEY]
        return body

    @property
    def most_bytes(self) -> int:
        return int(getattr(self._settings, self._size_setting))

    def allow_upload(self) -> None:
        """Raise the limit from that of JSON to that of files. Call it before reading the body."""
        self._size_setting = "max_upload_bytes"

    @asynccontextmanager
    async def upload_place(self) -> AsyncIterator[None]:
        """Wait for a turn among the open uploads, each of which takes a file and a buffer."""
        with move_on_after(self._settings.idle_seconds):
            self._has_place = await self._places.acquire()
        if not self._has_place:
            limit = self._settings.max_open_uploads
            raise QueueFull(f"{limit:,} other uploads are under way (CUTSET_MAX_OPEN_UPLOADS): try again")
        try:
            yield
        finally:
            self._has_place = False
            self._places.release()

    async def receive(self) -> Message:
        if self._ended:
            # What is awaited now is the client's leaving, which may take as long as the response does.
            return await self._receive()
        self._check_size(self.declared_bytes)
        message = await self._receive_in_time()
        before, self._received = self._received, self._received + len(message.get("body", b""))
        if self._received // PROGRESS_BYTES > before // PROGRESS_BYTES:
            self._stalled_seconds = 0
        self._ended = not message.get("more_body", False)
        self._check_size(self._received)
        return message

    async def _receive_in_time(self) -> Message:
        """Only the time spent waiting for the client counts, and not that spent storing what it sent."""
        while self._stalled_seconds < (patience := self._patience()):
            started = monotonic()
            try:
                with move_on_after(1):
                    return await self._receive()
            finally:
                self._stalled_seconds += monotonic() - started
        raise RequestTimeout(f"the body stalled for {patience:g} s after {self._received:,} bytes")

    def _patience(self) -> float:
        seconds = self._settings.idle_seconds
        return min(seconds, CROWDED_SECONDS) if self._has_place and self._places.locked() else seconds

    def _check_size(self, size: int) -> None:
        if size > (limit := self.most_bytes):
            raise TooLarge(
                f"the body is over the limit of {limit:,} bytes (CUTSET_{self._size_setting.upper()})"
            )
