"""ETags on everything under a job's result. A result never changes, so its URL decides its tag."""

import re
from hashlib import sha256

from fastapi import Request, Response
from fastapi.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from cutset.service.backend import Backend
from cutset.service.http.problems import as_problem
from cutset.workers.facade import VERSION

_RESULT = re.compile(r"/v1/jobs/([^/]+)/result(/|$)")


class ResultETags:
    def __init__(self, app: ASGIApp, backend: Backend) -> None:
        self._app = app
        self._backend = backend

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        match = _RESULT.match(scope["path"]) if scope.get("method") == "GET" else None
        if match is None:
            await self._app(scope, receive, send)
            return
        digest = sha256(repr((VERSION, scope["path"], scope["query_string"])).encode())
        tag = f'"{digest.hexdigest()[:32]}"'
        # A cache must ask again each time, since the job may have been deleted or the token revoked.
        headers = {"ETag": tag, "Cache-Control": "private, no-cache"}
        if tag in ",".join(Request(scope).headers.getlist("if-none-match")):
            try:
                await run_in_threadpool(self._backend.result, match[1])
                response = Response(status_code=304, headers=headers)
            except Exception as error:
                response = as_problem(error)
            await response(scope, receive, send)
            return

        async def send_tagged(message: Message) -> None:
            if message["type"] == "http.response.start" and message["status"] == 200:
                MutableHeaders(scope=message).update(headers)
            await send(message)

        await self._app(scope, receive, send_tagged)
