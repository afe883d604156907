"""Which URLs a webhook may have. Nothing here is requested."""

from contextlib import suppress
from random import Random
from urllib.parse import unquote, urlsplit

import pytest

from cutset.core.errors import ParameterError
from cutset.service.webhook_urls import check_roots, check_url, shown_url
from cutset.workers.facade import OutsideRoots

ROOTS = ["https://hooks.example.com", "http://ci.example.com:8080/team/private/", "http://[::1]:9/"]


@pytest.mark.parametrize(
    "url",
    [
        "https://hooks.example.com",
        "HTTPS://Hooks.Example.com:443/a/b..c?next=/../x",
        "https://user:password@hooks.example.com/a",
        "http://ci.example.com:8080/team/private",
        "http://ci.example.com:8080/team/private/a%2Fb?c=d",
        "http://[::1]:9/a",
    ],
)
def test_a_url_under_a_root_is_allowed(url):
    assert check_url(url, ROOTS) is None
    with pytest.raises(OutsideRoots, match="listed no roots"):
        check_url(url, [])


@pytest.mark.parametrize(
    "url",
    [
        "https://hooks.example.com.example.net/private",
        "https://hooks.example.com@example.net/private",
        "https://hooks.example.com:443@example.net/",
        "https://example.net#@hooks.example.com/",
        "https://example.net/https://hooks.example.com",
        "https://hooks.example.com:8443/",
        "http://hooks.example.com/",
        "http://ci.example.com/team/private",
        "http://ci.example.com:8080/team",
        "http://ci.example.com:8080/team/private2",
        "http://ci.example.com:8080/team%2Fprivate",
        "http://ci.example.com:8080/?/team/private",
    ],
)
def test_any_other_is_refused_and_no_path_is_quoted(url):
    with pytest.raises(OutsideRoots, match="not under the roots") as refusal:
        check_url(url, ROOTS)
    assert "private" not in str(refusal.value)


@pytest.mark.parametrize(
    "url",
    [
        *(
            f"http://ci.example.com:8080/team/private/{step}admin"
            for step in ("../", "%2e%2E/", "..%2f", "..%5c", "..;/", "%252e%252e/", "..\\", "./")
        ),
        "https://hooks.example.com\\@example.net/",
        "https://hooks.example.com/a ",
        "https://hooks.example.com:port/",
        "https://hooks.example.com:99999/",
        "https://hooks.example.com/…",
        "hooks.example.com/a",
        "file:///etc/hosts",
        "https:///a",
    ],
)
def test_a_malformed_url_is_refused(url):
    with pytest.raises(ParameterError, match="webhook's URL"):
        check_url(url, ROOTS)


@pytest.mark.parametrize(
    "root", ["hooks.example.com", "/hooks", "https://a.example/?b", "https://u@a.example"]
)
def test_a_root_that_would_not_mean_what_it_says_is_refused(root):
    with pytest.raises(ParameterError, match="CUTSET_NOTIFY_ROOTS"):
        check_roots([*ROOTS, root])


def test_what_is_allowed_lies_under_the_root_for_another_parser_too():
    random, allowed = Random(0), 0
    pieces = [*"/.@:?#%[]é\ud800", "//", "..", "%2e", "%2F", ":443", "/team", "example.net", "xn--"]
    for _ in range(5000):
        start = random.choice(["https://", "https://hooks.example.com", "https://hooks.example.com/team"])
        url = start + "".join(random.choices(pieces, k=random.randint(1, 5)))
        with suppress(ParameterError, OutsideRoots):
            check_url(url, ["https://hooks.example.com/team"])
            parts, allowed = urlsplit(url), allowed + 1
            steps = unquote(parts.path).split("/")
            assert (parts.hostname, parts.port or 443, steps[1]) == ("hooks.example.com", 443, "team"), url
            assert ".." not in steps, url
    assert allowed > 100


def test_only_the_origin_is_shown():
    for rest in ("/T0/B0/secret", "?key=secret", "#secret"):
        assert shown_url(f"https://hooks.example.com{rest}") == "https://hooks.example.com/…"
    assert shown_url("http://user:secret@[::1]:9") == "http://[::1]:9/…"
    assert shown_url("https://hooks.example.com/") == "https://hooks.example.com"
