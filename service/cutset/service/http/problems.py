"""The one place where errors become HTTP responses, as RFC 9457 problem details."""

import json
import logging
import re
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from sqlalchemy import exc as sql
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from cutset.api.errors import (
    Conflict,
    DatabaseUnavailable,
    Forbidden,
    NotFound,
    Problem,
    QueueFull,
    RequestTimeout,
    TooLarge,
    Unauthorized,
)
from cutset.core.errors import CutsetError, InputError, ParameterError
from cutset.service.records.database import means_full_disk
from cutset.workers.facade import Crashed, DiskSilent, Interrupted, OutsideRoots, StorageFull, explain

logger = logging.getLogger(__name__)

MEDIA_TYPE = "application/problem+json"
STATUSES: dict[type[CutsetError], int] = {
    Unauthorized: 401,
    Forbidden: 403,
    OutsideRoots: 403,
    NotFound: 404,
    RequestTimeout: 408,
    Conflict: 409,
    TooLarge: 413,
    InputError: 422,
    QueueFull: 429,
    DatabaseUnavailable: 503,
    Crashed: 503,
    Interrupted: 503,
    DiskSilent: 503,
    StorageFull: 507,
    CutsetError: 500,
}
"""The first class that matches decides."""
_HEADERS = {
    401: {"WWW-Authenticate": "Bearer"},
    408: {"Connection": "close"},
    429: {"Retry-After": "5"},
    503: {"Retry-After": "2"},
}

DOCUMENTED: dict[int | str, dict[str, Any]] = {
    status: {"description": meaning, "content": {MEDIA_TYPE: {"schema": Problem.model_json_schema()}}}
    for status, meaning in (
        ("4XX", "The request cannot be met."),
        ("5XX", "A part of the service is failing."),
    )
}


def as_problem(error: Exception) -> Response:
    if isinstance(error, ClientDisconnect):
        error = HTTPException(400, "the request was cut short")
    if isinstance(error, HTTPException):
        # FastAPI wraps whatever is raised while it reads a body.
        if isinstance(error.__cause__, CutsetError):
            return as_problem(error.__cause__)
        code = HTTPStatus(error.status_code).name.lower()
        return _response(error.status_code, code, error.detail, error.headers)
    known = _as_cutset_error(error)
    status = next(status for kind, status in STATUSES.items() if isinstance(known, kind))
    return _response(status, known.code, str(known))


def handle_errors(app: FastAPI) -> None:
    async def respond(request: Request, error: Exception) -> Response:
        if isinstance(error, HTTPException) and error.status_code == 404 and "route" not in request.scope:
            error = NotFound(f"there is no route {request.scope['path']!r}: /docs lists the routes")
        return as_problem(error)

    # Starlette re-raises what only the handler for `Exception` catches, and that drops the connection.
    expected = (
        CutsetError,
        HTTPException,
        RequestValidationError,
        ClientDisconnect,
        OSError,
        sql.SQLAlchemyError,
    )
    for kind in (*expected, Exception):
        app.add_exception_handler(kind, respond)


def _response(status: int, code: str, detail: str, headers: Mapping[str, str] | None = None) -> Response:
    problem = Problem(title=HTTPStatus(status).phrase, status=status, detail=detail, code=code)
    # A message may quote text that is not valid Unicode, which `json` escapes and pydantic refuses.
    content = json.dumps(dict(problem))
    return Response(content, status, {**_HEADERS.get(status, {}), **(headers or {})}, MEDIA_TYPE)


def _as_cutset_error(error: Exception) -> CutsetError:
    if isinstance(error, RequestValidationError):
        faults = [fault for fault in error.errors() if not _is_redundant(fault)] or error.errors()
        return ParameterError("; ".join(dict.fromkeys(map(_describe, faults[:5]))))
    if isinstance(error, sql.OperationalError | sql.InterfaceError | sql.TimeoutError):
        cause = str(getattr(error, "orig", error))
        logger.error("the database failed: %s", cause)
        if means_full_disk(error):
            return StorageFull("the database's disk is full: free some space and try again")
        return DatabaseUnavailable("the database is not available")
    return explain(error)


def _is_redundant(fault: Mapping[str, Any]) -> bool:
    """If a field takes text or an object, pydantic also blames a faulty object for not being text."""
    return fault["loc"][-1:] in [("str",), ("constrained-str",)] and isinstance(fault.get("input"), dict)


def _describe(error: Mapping[str, Any]) -> str:
    if error["type"] == "json_invalid":
        return f"the body is not JSON: {error['ctx']['error']} at character {error['loc'][-1]}"
    if isinstance(error.get("input"), bytes):
        return "the body must be JSON, sent with Content-Type: application/json"
    # Pydantic puts the types of a union's members into the location. Only the fields' names are kept.
    parts = [part for part in map(str, error["loc"]) if re.fullmatch(r"(?!str$|int$)[a-z0-9_]+", part)]
    where = ".".join(parts[1:] if parts[:1] in (["body"], ["query"]) else parts)
    message: str = error["msg"].removeprefix("Value error, ")
    if error["type"] == "missing":
        return f"{where or 'a JSON body'} is required"
    return f"{where}: {message}" if where else message
