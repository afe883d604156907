"""Keeping the URIs that users name inside the roots that the operator lists."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from cutset.core.errors import InputError
from cutset.io.read.sources.globs import is_matched
from cutset.workers.storage.store import is_local


class OutsideRoots(InputError):
    """A source or output URI that the operator has not allowed."""

    code = "outside_roots"


def under_roots(uri: str, roots: Sequence[str], *, setting: str, private: Sequence[str] = ()) -> str:
    """Return `uri` as a real path or a URL, if it lies under one of `roots` and apart from all of `private`.

    The worker that opens it checks again, since links are resolved on its disk and may have changed.
    """
    if not roots:
        raise OutsideRoots(f"{uri!r} is not allowed: the operator has listed no roots in {setting}")
    resolved = _resolve(uri)
    # The root that the URI spells comes first, so that another root's hung mount is not looked at.
    likely = sorted(roots, key=lambda root: not uri.removeprefix("file://").startswith(root))
    allowed = filter(None, map(_resolve, likely))
    if resolved is None or not any(f"{resolved}/".startswith(f"{root.rstrip('/')}/") for root in allowed):
        raise OutsideRoots(f"{uri!r} is not under the roots in {setting}: {', '.join(roots)}")
    # A source that is a folder is read with all that it holds.
    if any(lies_within(resolved, place) or lies_within(place, resolved) for place in private):
        raise OutsideRoots(
            f"{uri!r} is not allowed: it reaches into the service's own files, whatever {setting} lists"
        )
    return resolved


def lies_within(uri: str, other: str) -> bool:
    """Say whether `uri` is `other` or inside it, however each is spelt. `other` may be a glob."""
    inner, outer = _resolve(uri) or uri, _resolve(other) or other
    if is_matched(inner, outer):
        return True
    if not is_local(inner) or not is_local(outer):
        return _url_parts(inner)[: len(steps := _url_parts(outer))] == steps
    # A bind mount, or a disk that ignores case, gives one folder several real paths.
    with suppress(OSError):
        folder = Path(outer).stat()
        for above in (Path(inner), *Path(inner).parents):
            with suppress(OSError):
                if os.path.samestat(above.stat(), folder):
                    return True
    return Path(inner).is_relative_to(outer)


def _url_parts(url: str) -> list[str]:
    """Some stores ignore case and repeated slashes, and s3a:// is another name for s3://."""
    return list(filter(None, url.casefold().replace("s3a://", "s3://", 1).split("/")))


def _resolve(uri: str) -> str | None:
    uri = uri.removeprefix("file://")
    # fsspec reads "::" as a chain of file systems, and "?" as the start of options.
    if "::" in uri or "\0" in uri:
        return None
    if is_local(uri):
        return os.path.realpath(uri) if uri.startswith("/") else None
    if set(uri) & set("?#%\\") or {".", ".."} & set(uri.split("/")):
        return None
    return uri.rstrip("/")
