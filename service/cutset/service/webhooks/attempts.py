"""One attempt to deliver a message, and when to make the next.

Only the status of an answer is kept. Its body is never read, and it could repeat the URL's secret path.
"""

import asyncio
from collections.abc import Sequence
from functools import cache
from http.client import responses
from random import uniform

import httpx

from cutset.core.errors import InputError
from cutset.service.records.common import AnyRow
from cutset.service.settings import is_loopback
from cutset.service.webhook_urls import check_url
from cutset.service.webhooks.outbox import Outcome
from cutset.service.webhooks.signing import signed_headers
from cutset.workers.facade import VERSION

TIMEOUT_SECONDS = 15
"""For all of an attempt, so that an answer which trickles in is cut off too."""
_HOUR = 3600
PAUSES = (1, 5, 30, 120, 600, 1800, *(hours * _HOUR for hours in (1, 2, 4, 8, 12, 24, 24)))
"""The seconds after each failed attempt. After the one that follows the last pause, a message is given up."""
LONGEST_RETRY_AFTER = _HOUR
_HEADERS = {"Content-Type": "application/json", "User-Agent": f"Cutset/{VERSION}"}
# Loading the certificate authorities takes longer than a delivery does.
_tls_context = cache(httpx.create_ssl_context)


async def attempt(claimed: AnyRow, secrets: Sequence[str], roots: Sequence[str]) -> Outcome:
    try:
        check_url(claimed.url, roots)
        async with asyncio.timeout(TIMEOUT_SECONDS):
            response = await _post(claimed, secrets)
    except Exception as error:
        return _failure(claimed, _cause(error))
    if response.is_success:
        return Outcome()
    status = response.status_code
    cause = f"the receiver answered {status} {responses.get(status, '')}".rstrip()
    if status == httpx.codes.GONE:
        return Outcome(cause)
    if response.is_redirect:
        cause += ", and redirects are not followed"
    asked = response.headers.get("Retry-After", "")
    return _failure(claimed, cause, min(float(asked), LONGEST_RETRY_AFTER) if asked.isdecimal() else 0)


async def _post(claimed: AnyRow, secrets: Sequence[str]) -> httpx.Response:
    url, headers = httpx.URL(claimed.url), _HEADERS | signed_headers(claimed.id, claimed.body, secrets)
    # A proxy cannot reach this machine's loopback.
    client = httpx.AsyncClient(verify=_tls_context(), trust_env=not is_loopback(url.host), timeout=None)
    request = client.stream("POST", url, content=claimed.body, headers=headers, follow_redirects=False)
    async with client, request as response:
        return response


def _failure(claimed: AnyRow, cause: str, least_seconds: float = 0) -> Outcome:
    if claimed.attempts > len(PAUSES):
        return Outcome(cause)
    # Messages that failed together should not all come back together.
    return Outcome(cause, max(PAUSES[claimed.attempts - 1] * uniform(1, 1.1), least_seconds))


def _cause(error: Exception) -> str:
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, TimeoutError):
        return f"the receiver did not answer in {TIMEOUT_SECONDS:g} s"
    if isinstance(error, httpx.ConnectError):
        return f"cannot connect: {error}"
    # The text of any other error may quote the URL, or what the receiver sent.
    return f"there was no valid answer ({type(error).__name__})"
