"""Hashing a request's content, so that an idempotency key that is reused for another request is noticed."""

import json
from collections.abc import Callable, Sequence
from dataclasses import asdict
from hashlib import sha256
from typing import Any

from pydantic import BaseModel

from cutset.service.records.idempotency import IdempotentRequest
from cutset.workers.facade import UploadedFile

_NOT_CONTENT = {"wait"}
_FIELDS_AFTER_REVISION_0004 = (
    *("signed", "notify", "output_columns"),
    "preview",
    *("where", "time_column", "window", "until", "skip_bad_rows", "max_degree", "group_by"),
)


def idempotent_request(route: str, key: str | None, *content: Any) -> IdempotentRequest:
    """Pair an idempotency key with the hashes of the request's `content`."""
    if key is None:
        return IdempotentRequest(route, None, ())
    return IdempotentRequest(route, key, (_hash(content, _without_defaults), _hash(content, _as_at_0004)))


def _hash(content: Sequence[Any], as_json: Callable[[BaseModel | UploadedFile], Any]) -> str:
    return sha256(json.dumps(content, sort_keys=True, default=as_json).encode()).hexdigest()


def _without_defaults(item: BaseModel | UploadedFile) -> dict[str, Any]:
    """Leave the defaults out, so that the hash outlives an upgrade that adds a field or changes a default."""
    if isinstance(item, UploadedFile):
        return asdict(item)
    return item.model_dump(exclude=_NOT_CONTENT, exclude_defaults=True)


def _as_at_0004(item: BaseModel | UploadedFile) -> dict[str, Any] | str:
    """Return what a service at the database's revision 0004 hashed: every field, with its defaults then.

    A migration cannot rewrite the hashes that it stored, since the requests are not kept.
    """
    if isinstance(item, UploadedFile):
        return f"Piece(filename={item.filename!r}, offset={item.offset}, size={item.size})"
    fields = item.model_dump(exclude=_NOT_CONTENT)
    if "method" in fields and "method" not in item.model_fields_set:
        fields["method"] = "leiden"
    if "max_vertex_loss" not in item.model_fields_set:
        fields.pop("max_vertex_loss", None)
    for name in ("source", "options", "output") if "grid" in fields else ():
        if fields[name] is None:
            del fields[name]
    for group in (fields, fields.get("options") or {}):
        for name in _FIELDS_AFTER_REVISION_0004:
            if not group.get(name):
                group.pop(name, None)
    return fields
