"""Who may use the service, and for what.

It is open only on loopback, and only until it has a token: `CUTSET_TOKEN`, or one in the database.
"""

import re
from secrets import compare_digest

from fastapi import Request
from fastapi.security import HTTPBearer

from cutset.core.errors import ParameterError
from cutset.service.backend import Backend
from cutset.service.errors import Forbidden, Unauthorized
from cutset.service.records.tokens import Access, digest, token_state
from cutset.service.settings import is_loopback

MIN_TOKEN_LENGTH = 16
READING_METHODS = ("GET", "HEAD")
READING_POSTS = re.compile(r"/v1/(estimates|comparisons|(jobs|schedules)/[^/]+/result/vertices)")
"""They take a body, and store nothing."""

bearer = HTTPBearer(auto_error=False, description="Needed if the service has a token.")


def check_exposure(backend: Backend) -> None:
    """Refuse to listen beyond loopback without a token that is hard to guess."""
    host, token = backend.settings.host, backend.settings.token
    if is_loopback(host):
        return
    if token is None and not backend.keyring.load(backend.database):
        raise ParameterError(
            f"listening on {host} lets others reach the service: make a token with `cutset token create`, "
            f"or set CUTSET_TOKEN to a secret of at least {MIN_TOKEN_LENGTH} characters"
        )
    if token is not None and len(token.get_secret_value()) < MIN_TOKEN_LENGTH:
        raise ParameterError(
            f"listening on {host} lets others reach the service: CUTSET_TOKEN must have at least "
            f"{MIN_TOKEN_LENGTH} characters"
        )


async def access_of(backend: Backend, secret: str | None) -> Access:
    """Return what the holder of a token, or of none, may do. Raise `Unauthorized` if that is nothing."""
    stored, configured = await backend.keyring.tokens(backend.database), backend.settings.token
    if not stored and configured is None and is_loopback(backend.settings.host):
        return "read-write"
    if secret is None:
        raise Unauthorized("this service needs a token: send `Authorization: Bearer TOKEN`")
    # Clients read CUTSET_TOKEN too, so a stored token may end up there. It keeps its own rights.
    if (token := stored.get(given := digest(secret))) is not None:
        if (state := token_state(token)) != "active":
            raise Unauthorized(f"the token is {state}")
        access: Access = token.access
        return access
    if configured is None or not compare_digest(given, digest(configured.get_secret_value())):
        raise Unauthorized("the token is not valid")
    return "read-write"


async def authenticate(backend: Backend, request: Request) -> None:
    """Raise unless the request may go on. The guard calls this for every path that is not public."""
    given = await bearer(request)
    request.state.access = await access_of(backend, None if given is None else given.credentials)
    reads = request.method in READING_METHODS or READING_POSTS.fullmatch(request.scope["path"])
    if request.state.access == "read-only" and not reads:
        raise Forbidden("the token is read-only")
