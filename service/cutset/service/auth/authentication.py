"""Who may use the service, and for what.

It is open only on loopback, and only until it has a token: `CUTSET_TOKEN`, or one in the database.
"""

import re
from secrets import compare_digest

from fastapi import Request
from fastapi.security import HTTPBearer

from cutset.api.errors import Forbidden, Unauthorized
from cutset.api.queries import QUERIES
from cutset.core.errors import ParameterError
from cutset.service.auth.token_cache import TokenCache
from cutset.service.records.database import Database
from cutset.service.records.tokens import Access, digest, token_state
from cutset.service.settings import Settings, is_loopback

MIN_TOKEN_LENGTH = 16
READING_METHODS = ("GET", "HEAD")
_POSTED_QUERIES = "|".join(query.path for query in QUERIES if query.http_method == "POST")
READING_POSTS = re.compile(rf"/v1/(estimates|comparisons|(jobs|schedules)/[^/]+/result({_POSTED_QUERIES}))")
"""These requests are POSTs only because they have a body. They store nothing, so any token may make them."""

bearer = HTTPBearer(auto_error=False, description="Needed if the service has a token.")


class Authenticator:
    """Checks requests against `CUTSET_TOKEN` and the tokens in the database."""

    def __init__(self, settings: Settings, database: Database) -> None:
        self._host, self._configured = settings.host, settings.token
        self._cache = TokenCache(database)

    def check_exposure(self) -> None:
        """Refuse to listen beyond loopback without a token that is hard to guess."""
        if is_loopback(self._host):
            return
        if self._configured is None and not self._cache.load():
            raise ParameterError(
                f"listening on {self._host} lets others reach the service: make a token with "
                f"`cutset token create`, or set CUTSET_TOKEN to a secret of at least {MIN_TOKEN_LENGTH} "
                "characters"
            )
        if self._configured is not None and len(self._configured.get_secret_value()) < MIN_TOKEN_LENGTH:
            raise ParameterError(
                f"listening on {self._host} lets others reach the service: CUTSET_TOKEN must have at least "
                f"{MIN_TOKEN_LENGTH} characters"
            )

    async def authenticate(self, request: Request) -> None:
        """Raise unless the request's token, or its lack of one, allows what it asks for."""
        given = await bearer(request)
        access = await self._access_of(None if given is None else given.credentials)
        request.state.access = access
        reads = request.method in READING_METHODS or READING_POSTS.fullmatch(request.scope["path"])
        if access == "read-only" and not reads:
            raise Forbidden("the token is read-only")

    async def _access_of(self, secret: str | None) -> Access:
        """Return what the holder of a token, or of none, may do. Raise `Unauthorized` if that is nothing."""
        stored, configured = await self._cache.tokens(), self._configured
        if not stored and configured is None and is_loopback(self._host):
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
