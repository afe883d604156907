"""Which URLs a webhook may go to, and how much of one is shown.

A URL is judged as the library that will request it parses it. Its path, query or password is often the
receiver's only secret, so nothing here puts those in a message.
"""

import re
from collections.abc import Sequence
from urllib.parse import unquote

import httpx

from cutset.core.errors import ParameterError
from cutset.workers.facade import OutsideRoots

SETTING = "CUTSET_NOTIFY_ROOTS"
_HIDDEN = "/…"
_DEFAULT_PORTS = {"http": 80, "https": 443}
_DOT_SEGMENT = re.compile(r"[/\\]\.\.?(?:[/\\;]|$)")
"""A step up or in place, in the spellings that some server would follow."""


def check_url(url: str, roots: Sequence[str]) -> None:
    """Refuse a URL unless it has the scheme, host, port and first path segments of one of `roots`."""
    if url.endswith(_HIDDEN):
        raise ParameterError(f"{shown_url(url)} is a webhook's URL as records show it: give the whole URL")
    steps = _steps(url)
    if not roots:
        raise OutsideRoots(f"{shown_url(url)} is not allowed: the operator has listed no roots in {SETTING}")
    if not any(steps[: len(root)] == root for root in map(_steps, roots)):
        origins = dict.fromkeys(map(origin_of, roots))
        cause = "its path lies outside them" if steps[0] in origins else f"they are at {', '.join(origins)}"
        raise OutsideRoots(f"{shown_url(url)} is not under the roots in {SETTING}: {cause}")


def check_roots(roots: Sequence[str]) -> None:
    for root in roots:
        try:
            parsed = _parse(root)
            if parsed.userinfo or parsed.query:
                raise ParameterError("a root has no user, password or query")
        except ParameterError as error:
            raise ParameterError(f"bad setting {SETTING}: {error}") from None


def origin_of(url: str) -> str:
    """Return a URL's scheme, host and port, in one spelling."""
    parsed = _parse(url)
    netloc = parsed.netloc.decode().removesuffix(f":{_DEFAULT_PORTS[parsed.scheme]}")
    return f"{parsed.scheme}://{netloc}"


def shown_url(url: str | None) -> str | None:
    """Return what records, errors and logs show of a URL."""
    if url is None:
        return None
    origin = origin_of(url)
    return origin if url.rstrip("/") == origin else origin + _HIDDEN


def _steps(url: str) -> list[str]:
    return [origin_of(url), *_path(_parse(url)).rstrip("/").split("/")]


def _path(url: httpx.URL) -> str:
    return url.raw_path.decode().partition("?")[0]


def _parse(url: str) -> httpx.URL:
    try:
        parsed = httpx.URL(url)
    except (httpx.InvalidURL, UnicodeError):
        parsed = httpx.URL()
    if parsed.scheme not in _DEFAULT_PORTS or not parsed.raw_host or not 0 <= (parsed.port or 0) < 2**16:
        raise ParameterError("a webhook's URL must be like https://hooks.example.com/cutset")
    if re.search(r"[\s\\]", url):
        raise ParameterError("a webhook's URL cannot hold a space or a backslash")
    # A proxy and the server behind it may each decode the path.
    if _DOT_SEGMENT.search(unquote(unquote(re.split("[?#]", url)[0]))):
        raise ParameterError("a webhook's URL cannot have . or .. in its path")
    return parsed
