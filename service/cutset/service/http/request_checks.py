"""The middleware that checks each request's host, origin, token and size before a route sees it."""

from asyncio import Semaphore
from urllib.parse import urlsplit

from fastapi import Request
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from cutset.api.errors import Forbidden
from cutset.service.auth.authentication import Authenticator
from cutset.service.http.bodies import LimitedBody
from cutset.service.http.problems import as_problem
from cutset.service.settings import Settings, is_loopback

DOCS_ASSETS = "/docs/assets"
PAGE_ASSETS = "/assets"
PUBLIC_PATHS = {"/", "/healthz", "/readyz", "/docs", "/openapi.json"}
"""Every other path needs a token, so a new route is closed until it is listed here."""

_RESPONSE_HEADERS = {"X-Content-Type-Options": "nosniff", "X-Frame-Options": "DENY"}


class RequestChecks:
    def __init__(self, app: ASGIApp, settings: Settings, authenticator: Authenticator) -> None:
        self._app = app
        self._settings = settings
        self._authenticator = authenticator
        self._upload_places = Semaphore(settings.max_open_uploads)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_RESPONSE_HEADERS)
            await send(message)

        request, path = Request(scope), scope["path"]
        try:
            _check_browser(request, self._settings)
            if path not in PUBLIC_PATHS and not path.startswith((f"{DOCS_ASSETS}/", f"{PAGE_ASSETS}/")):
                await self._authenticator.authenticate(request)
        except Exception as error:
            await as_problem(error)(scope, receive, send_with_headers)
            return
        body = LimitedBody(request, receive, self._settings, self._upload_places)
        await self._app(scope, body.receive, send_with_headers)


def _check_browser(request: Request, settings: Settings) -> None:
    """Refuse requests that another site's page makes through a browser, directly or by DNS rebinding."""
    host, origin = request.headers.get("host", ""), request.headers.get("origin")
    allowed = {name.lower() for name in settings.allowed_hosts}
    name = _hostname(f"//{host}")
    if is_loopback(settings.host) and not is_loopback(name) and name not in allowed:
        raise Forbidden(f"the host {host!r} is not this service's: see CUTSET_ALLOWED_HOSTS")
    if origin not in (None, f"http://{host}", f"https://{host}") and _hostname(origin or "") not in allowed:
        raise Forbidden(f"requests from pages at {origin!r} are not allowed")
    # Images and scripts are fetched without an origin.
    foreign = request.headers.get("sec-fetch-site") in ("cross-site", "same-site")
    if foreign and origin is None and request.headers.get("sec-fetch-dest") != "document":
        raise Forbidden("requests from other sites' pages are not allowed")


def _hostname(url: str) -> str:
    try:
        return urlsplit(url).hostname or ""
    except ValueError:
        return ""
