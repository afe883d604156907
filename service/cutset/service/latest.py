"""A fixed URL for a schedule's latest result: `/v1/schedules/{id}/result...` stands for its job's."""

import re
from urllib.parse import quote

from fastapi.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from cutset.service.backend import Backend
from cutset.service.errors import Conflict
from cutset.service.problems import as_problem
from cutset.service.records.schedules import find_schedule, latest_job

_LATEST = re.compile(r"/v1/schedules/([^/]+)(/result(?:/.*)?)", re.DOTALL)


class LatestResults:
    """Answers in place, since curl and httpx follow no redirect unless told to."""

    def __init__(self, app: ASGIApp, backend: Backend) -> None:
        self._app = app
        self._backend = backend

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if (match := _LATEST.fullmatch(scope.get("path", ""))) is None:
            await self._app(scope, receive, send)
            return
        try:
            path = f"/v1/jobs/{await run_in_threadpool(self._latest, match[1])}{match[2]}"
        except Exception as error:
            await as_problem(error)(scope, receive, send)
            return
        scope.update(path=path, raw_path=quote(path).encode())
        query = quote(scope["query_string"], safe="%&=+")

        async def send_located(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message)["Content-Location"] = f"{quote(path)}?{query}".removesuffix("?")
            await send(message)

        await self._app(scope, receive, send_located)

    def _latest(self, schedule: str) -> str:
        with self._backend.database.read() as connection:
            job = latest_job(connection, find_schedule(connection, schedule).id)
        if job is None:
            raise Conflict(f"the schedule {schedule!r} has no result: none of its runs has succeeded")
        return job
