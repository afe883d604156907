"""A fixed URL for a schedule's latest result: `/v1/schedules/{id}/result...` stands for its job's."""

import re
from urllib.parse import parse_qs, quote

from fastapi.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from cutset.io.group_keys import joined_values
from cutset.service.backend import Backend
from cutset.service.http.problems import as_problem
from cutset.service.records.schedules import find_schedule, latest_job, without_result

_LATEST = re.compile(r"/v1/schedules/([^/]+)(/result(?:/.*)?)", re.DOTALL)
_GIVEN_TOKEN = re.compile(rb"(?:^|(?<=&))page_token=(job_[0-9a-f]+)-")
# A quote inside a JSON string is escaped, so a vertex's id cannot match this pattern.
_NEXT_TOKEN = re.compile(rb'"next_page_token":"(?=[0-9])')


class LatestResults:
    """Rewrites the path and does not redirect, since curl and httpx follow no redirect unless told to.

    A page's token names its job, so that a run which ends between two pages does not mix two results.
    """

    def __init__(self, app: ASGIApp, backend: Backend) -> None:
        self._app = app
        self._backend = backend

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if (match := _LATEST.fullmatch(scope.get("path", ""))) is None:
            await self._app(scope, receive, send)
            return
        given = parse_qs(scope["query_string"].decode("latin-1"), keep_blank_values=True).get("group")
        kept = (part for part in scope["query_string"].split(b"&") if part.partition(b"=")[0] != b"group")
        scope["query_string"] = b"&".join(kept)
        try:
            if pinned := _GIVEN_TOKEN.search(scope["query_string"]):
                job = pinned[1].decode()
                scope["query_string"] = _GIVEN_TOKEN.sub(b"page_token=", scope["query_string"])
            else:
                job = await run_in_threadpool(
                    self._latest, match[1], None if given is None else joined_values(given)
                )
        except Exception as error:
            await as_problem(error)(scope, receive, send)
            return
        path = f"/v1/jobs/{job}{match[2]}"
        scope.update(path=path, raw_path=quote(path).encode())
        query = quote(scope["query_string"], safe="%&=+")
        held_start: list[Message] = []

        async def send_with_job(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers["Content-Location"] = f"{quote(path)}?{query}".removesuffix("?")
                # JSON with a length arrives in one message. Its headers wait for it, as the length changes.
                if headers.get("Content-Type") == "application/json" and "Content-Length" in headers:
                    held_start.append(message)
                    return
            elif held_start:
                message["body"] = _NEXT_TOKEN.sub(rb"\g<0>" + f"{job}-".encode(), message["body"])
                MutableHeaders(scope=held_start[0])["Content-Length"] = str(len(message["body"]))
                await send(held_start.pop())
            await send(message)

        await self._app(scope, receive, send_with_job)

    def _latest(self, schedule: str, group: str | None) -> str:
        with self._backend.database.read() as connection:
            row = find_schedule(connection, schedule)
            if (job := latest_job(connection, row.id, group)) is None:
                raise without_result(connection, row, group)
        return job
