"""Serving under a proxy's path prefix. Routes know only their own paths, and links get it on the way out."""

import re

from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from cutset.service.settings import PATH_PREFIX

_PROXY_HEADERS = ("forwarded", "via", "x-forwarded-for", "x-forwarded-host", "x-forwarded-proto")
_SCOPE_KEY = "cutset.base"


def base_of(scope: Scope) -> str:
    """Return what goes before one of the service's paths, in a link that answers this request."""
    return str(scope[_SCOPE_KEY])


class PathPrefix:
    def __init__(self, app: ASGIApp, prefix: str) -> None:
        self._app, self._prefix = app, prefix

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        # Some proxies take the prefix off, and some pass it on.
        if (prefix := self._prefix.rstrip("/")) and f"{scope['path']}/".startswith(f"{prefix}/"):
            scope["path"] = scope["path"].removeprefix(prefix) or "/"
            scope["raw_path"] = scope["raw_path"].removeprefix(prefix.encode()) or b"/"
        base = scope[_SCOPE_KEY] = self._base(scope)

        async def send_with_base(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name in ("location", "content-location"):
                    if name in headers:
                        # The redirect that takes off a final slash names the host as the proxy reached it.
                        headers[name] = base + re.sub(r"^https?://[^/]*", "", headers[name])
            await send(message)

        await self._app(scope, receive, send_with_base if base else send)

    def _base(self, scope: Scope) -> str:
        headers = Headers(scope=scope)
        prefix = self._prefix or headers.get("x-forwarded-prefix", "")
        if prefix and re.fullmatch(PATH_PREFIX, prefix):
            return prefix.rstrip("/")
        if prefix or any(name in headers for name in _PROXY_HEADERS):
            # A relative link is right whatever prefix the proxy took off.
            return "/".join([".."] * (scope["raw_path"].count(b"/") - 1)) or "."
        return ""
