"""Hashing a request's content, so that an idempotency key that is reused for another request is noticed."""

import json
from collections.abc import Callable, Sequence
from hashlib import sha256
from typing import Any

from pydantic import BaseModel

from cutset.service.records.idempotency import IdempotentRequest

_NOT_CONTENT = {"wait"}
_FIELDS_AFTER_REVISION_0004 = ("signed", "output_columns")


def idempotent_request(route: str, key: str | None, *content: Any) -> IdempotentRequest:
    """Pair an idempotency key with the hashes of the request's `content`."""
    if key is None:
        return IdempotentRequest(route, None, ())
    return IdempotentRequest(route, key, (_hash(content, _without_defaults), _hash(content, _as_at_0004)))


def _hash(content: Sequence[Any], dump: Callable[[BaseModel], dict[str, Any]]) -> str:
    plain = [dump(item) if isinstance(item, BaseModel) else item for item in content]
    return sha256(json.dumps(plain, sort_keys=True, default=repr).encode()).hexdigest()


def _without_defaults(spec: BaseModel) -> dict[str, Any]:
    """Leave the defaults out, so that the hash outlives an upgrade that adds a field or changes a default."""
    return spec.model_dump(exclude=_NOT_CONTENT, exclude_defaults=True)


def _as_at_0004(spec: BaseModel) -> dict[str, Any]:
    """Return what a service at the database's revision 0004 hashed: every field, with its defaults then.

    A migration cannot rewrite the hashes that it stored, since the requests are not kept.
    """
    fields = spec.model_dump(exclude=_NOT_CONTENT)
    if "method" in fields and "method" not in spec.model_fields_set:
        fields["method"] = "leiden"
    for group in (fields, fields.get("options") or {}):
        for name in _FIELDS_AFTER_REVISION_0004:
            if not group.get(name):
                group.pop(name, None)
    return fields
