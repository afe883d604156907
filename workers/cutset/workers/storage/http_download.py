"""Downloading one whole version of a file over HTTP.

It takes one plain request, so it does not matter whether the server honours `Range` or gives a length.
"""

import ssl
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from email.utils import parsedate_to_datetime
from hashlib import sha256
from math import inf
from pathlib import Path

import httpx

from cutset.core.errors import InputError
from cutset.io.read.sources import origins
from cutset.io.read.sources.versions import Patience

_TIMEOUT_SECONDS = 60
_MAX_REDIRECTS = 10
_VALIDATORS = ("etag", "last-modified", "content-length")
_REFUSALS = {401: PermissionError, 403: PermissionError, 404: FileNotFoundError, 410: FileNotFoundError}


def download_whole(
    url: str,
    target: Path,
    check_url: Callable[[str], object],
    admit: Callable[[int], None],
    check: Callable[[], None],
) -> Path:
    """Copy a file to `target`, again and again until the server says that it has not changed meanwhile.

    `check_url` is given each redirect, `admit` the size as it becomes known, and `check` is called
    throughout. Each may raise.
    """
    patience, earlier = Patience(check), None
    client = httpx.Client(
        headers={"Accept-Encoding": "identity"},
        timeout=_TIMEOUT_SECONDS,
        verify=ssl.create_default_context() if url.startswith("https:") else True,
        trust_env=False,
    )
    with client, _reporting_network_errors():
        while True:
            with closing(_request(client, "GET", url, check_url)) as response:
                digest = _save(response, target, admit, check)
            # A server that makes the file for each request may give new validators for the same content.
            if digest == earlier or not any(name in response.headers for name in _VALIDATORS):
                return target
            # Times are in whole seconds, so a fresh file can change again and keep its validators.
            age, before = _age(response.headers), response.headers
            if age >= origins.CHANGING_SECONDS:
                now = _headers(client, url, check_url)
                if all(now[name] == before[name] for name in _VALIDATORS if name in now and name in before):
                    return target
            patience.note_change()
            patience.pause(origins.FRESH_SECONDS if earlier is None else origins.CHANGING_SECONDS)
            earlier = digest


def _request(
    client: httpx.Client, method: str, url: str, check_url: Callable[[str], object]
) -> httpx.Response:
    """Return the response at the end of any redirects, with its body unread."""
    request = client.build_request(method, url)
    for _ in range(_MAX_REDIRECTS):
        response = client.send(request, stream=True)
        if response.next_request is None:
            return response
        response.close()
        request = response.next_request
        # A signed URL has a query, which no root has, and which must not be shown.
        check_url(str(request.url.copy_with(query=None, fragment=None)))
    raise InputError(f"the server redirected the request more than {_MAX_REDIRECTS} times")


def _headers(client: httpx.Client, url: str, check_url: Callable[[str], object]) -> httpx.Headers:
    """Return the file's headers as they are now. Not every server answers HEAD."""
    for method in ("HEAD", "GET"):
        with closing(_request(client, method, url, check_url)) as response:
            if response.status_code == httpx.codes.OK:
                return response.headers
    return httpx.Headers(dict.fromkeys(_VALIDATORS, "gone"))


def _save(
    response: httpx.Response, target: Path, admit: Callable[[int], None], check: Callable[[], None]
) -> bytes:
    """Write the body to `target`, and return its hash."""
    if (status := response.status_code) != httpx.codes.OK:
        is_passing = status in (408, 429) or response.is_server_error
        kind = _REFUSALS.get(status, ConnectionError if is_passing else InputError)
        raise kind(f"the source's server answered {status} {response.reason_phrase}")
    admit(declared := int(response.headers.get("content-length", 0)))
    digest = sha256()
    with target.open("wb") as file:
        for chunk in response.iter_bytes():
            check()
            digest.update(chunk)
            file.write(chunk)
            if file.tell() > declared:
                admit(file.tell())
    return digest.digest()


def _age(headers: httpx.Headers) -> float:
    """Return the seconds since the file was modified, by the server's own clock."""
    try:
        sent, modified = (parsedate_to_datetime(headers[name]) for name in ("date", "last-modified"))
        return abs((sent - modified).total_seconds())
    except (KeyError, TypeError, ValueError):
        return inf


@contextmanager
def _reporting_network_errors() -> Iterator[None]:
    """Turn a failed or broken transfer into an error after which the import is tried again."""
    try:
        yield
    except httpx.InvalidURL as error:
        raise InputError(f"the URL is not valid ({error})") from error
    except httpx.HTTPError as error:
        raise ConnectionError(
            f"the download of the source failed: {error or type(error).__name__}"
        ) from error
