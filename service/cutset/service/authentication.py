"""Who may use the service."""

from secrets import compare_digest

from fastapi import Request
from fastapi.security import HTTPBearer

from cutset.core.errors import ParameterError
from cutset.service.backend import Backend
from cutset.service.errors import Unauthorized
from cutset.service.settings import is_loopback

MIN_TOKEN_LENGTH = 16

bearer = HTTPBearer(auto_error=False, description="Needed if the service has a token.")


def check_exposure(backend: Backend) -> None:
    """Refuse to listen beyond loopback without a token that is hard to guess."""
    host, token = backend.settings.host, backend.settings.token
    if not is_loopback(host) and (token is None or len(token.get_secret_value()) < MIN_TOKEN_LENGTH):
        raise ParameterError(
            f"listening on {host} lets others reach the service: set CUTSET_TOKEN to a secret of at least "
            f"{MIN_TOKEN_LENGTH} characters"
        )


async def authenticate(backend: Backend, request: Request) -> None:
    """Raise unless the request may go on. The guard calls this for every path that is not public."""
    token = backend.settings.token
    if token is None:
        return
    given = await bearer(request)
    if given is None:
        raise Unauthorized("this service needs a token: send `Authorization: Bearer TOKEN`")
    if not compare_digest(given.credentials.encode(), token.get_secret_value().encode()):
        raise Unauthorized("the token is not valid")
