"""Keeping the URIs that users name inside the roots that the operator lists."""

import os
from collections.abc import Sequence

from cutset.core.errors import InputError
from cutset.workers.storage.store import is_local


class OutsideRoots(InputError):
    """A source or output URI that the operator has not allowed."""

    code = "outside_roots"


def under_roots(uri: str, roots: Sequence[str], *, setting: str) -> str:
    """Return `uri` as a real path or a URL, if it lies under one of `roots`.

    The worker that opens it checks again, since links are resolved on its disk and may have changed.
    """
    if not roots:
        raise OutsideRoots(f"{uri!r} is not allowed: the operator has listed no roots in {setting}")
    resolved = _resolve(uri)
    allowed = [found for found in map(_resolve, roots) if found is not None]
    if resolved is None or not any(f"{resolved}/".startswith(f"{root.rstrip('/')}/") for root in allowed):
        raise OutsideRoots(f"{uri!r} is not under the roots in {setting}: {', '.join(roots)}")
    return resolved


def lies_within(uri: str, other: str) -> bool:
    """Say whether `uri` is `other` or inside it, however each is spelt."""
    inner, outer = _resolve(uri) or uri, _resolve(other) or other
    return f"{inner}/".startswith(f"{outer.rstrip('/')}/")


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
