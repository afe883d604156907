"""What routes share: the backend, paging, long polls, idempotency keys and strict query strings."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import aclosing
from dataclasses import replace
from datetime import UTC, datetime
from inspect import isclass
from typing import Annotated, Any, Literal, TypeVar

from fastapi import Depends, Header, Query, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.dependencies.models import Dependant
from fastapi.exceptions import RequestValidationError
from pydantic import AfterValidator, BaseModel, StringConstraints, ValidationError
from pydantic_core import from_json
from sqlalchemy import Connection

from cutset.api.common import LABEL_KEY, NO_CONTROLS, PAGE_TOKEN
from cutset.core.errors import InputError, unknown_name
from cutset.io.group_keys import MAX_VALUE_LENGTH, joined_values
from cutset.service.auth.authentication import READING_POSTS
from cutset.service.backend import Backend
from cutset.service.records.common import Listing
from cutset.workers.facade import StorageFull

Record = TypeVar("Record")
Model = TypeVar("Model", bound=BaseModel)


async def _backend(request: Request) -> Backend:
    backend: Backend = request.app.state.backend
    return backend


UseBackend = Annotated[Backend, Depends(_backend)]
Wait = Annotated[float, Query(ge=0, le=3600, description="Wait up to this many seconds for it to end.")]
PageToken = Annotated[str | None, Query(pattern=PAGE_TOKEN, description="From the page before.")]
Exact = Annotated[bool, Query(description="In CSV, leave text that a spreadsheet would run as it is.")]
Bom = Annotated[bool, Query(description="Begin a CSV file with the mark by which Excel knows UTF-8.")]
Columns = Annotated[
    list[str] | None,
    Query(description="A vertex attribute, a value per vertex that the method gives, or `all`; repeatable."),
]
LabelPair = Annotated[str, StringConstraints(pattern=rf"^{LABEL_KEY}=[^\x00-\x1f\x7f]{{0,512}}$")]
IdempotencyKey = Annotated[
    str | None,
    Header(min_length=1, max_length=255, description="Makes the request safe to repeat, for a week."),
]


def split_labels(pairs: Iterable[str]) -> list[tuple[str, str]]:
    return [(key, value) for key, _, value in (pair.partition("=") for pair in pairs)]


def _in_utc(time: datetime) -> datetime:
    try:
        return time.replace(tzinfo=time.tzinfo or UTC).astimezone(UTC)
    except OverflowError:
        raise ValueError("the year is out of range") from None


_Time = Annotated[datetime, AfterValidator(_in_utc)]


async def _listing(
    page_size: Annotated[int, Query(ge=1, le=1000)] = 100,
    page_token: PageToken = None,
    order: Literal["newest", "oldest"] = "newest",
    label: Annotated[
        list[LabelPair] | None, Query(max_length=64, description="KEY=VALUE; repeatable.")
    ] = None,
    created_after: Annotated[
        _Time | None, Query(description="From this date or time on. With no offset it is in UTC.")
    ] = None,
    created_before: Annotated[_Time | None, Query(description="Up to it, and not including it.")] = None,
) -> Listing:
    after = None if page_token is None else int(page_token)
    labels = split_labels(label or ())
    return Listing(page_size, after, order == "oldest", labels, None, created_after, created_before)


Paging = Annotated[Listing, Depends(_listing)]


async def _search(
    listing: Paging,
    q: Annotated[
        str | None,
        Query(max_length=512, pattern=NO_CONTROLS, description="Part of a name, id or label, in any case."),
    ] = None,
) -> Listing:
    return replace(listing, search=q and q.strip())


Searching = Annotated[Listing, Depends(_search)]
"""`Paging`, for records that have names."""


def parse_json(body: bytes) -> Any:
    try:
        return from_json(body)
    except ValueError as error:
        raise InputError(f"the body is not JSON: {error}") from None


def validated(model: type[Model], fields: dict[str, Any]) -> Model:
    """Check fields that FastAPI did not see, with the same errors as it gives."""
    try:
        return model.model_validate(fields)
    except ValidationError as error:
        raise RequestValidationError(error.errors()) from None


async def read(backend: Backend, query: Callable[[Connection], Record]) -> Record:
    """Query the database from a coroutine."""

    def run() -> Record:
        with backend.database.read() as connection:
            return query(connection)

    return await run_in_threadpool(run)


async def poll(
    backend: Backend, query: Callable[[Connection], Record], ended: Callable[[Record], bool], seconds: float
) -> Record:
    """Return a record once it has ended, or as it is after `seconds`."""
    async with aclosing(backend.commits.wakeups(seconds)) as wakeups:
        async for _ in wakeups:
            record = await read(backend, query)
            if ended(record):
                break
    return record


async def refuse_when_full(request: Request, backend: UseBackend) -> None:
    """Keep a full disk's reserve for the requests that end work or delete it."""
    path = request.scope["path"]
    adds = request.method == "POST" and not path.endswith(("/cancel", "/suspend"))
    if adds and not READING_POSTS.fullmatch(path) and await run_in_threadpool(lambda: backend.is_full):
        raise StorageFull("the disk is full: delete some graphs or jobs, or free some space, and try again")


async def refuse_unknown_query(request: Request) -> None:
    """Refuse a misspelt query parameter, which would otherwise be ignored."""
    if request.query_params:
        known = set(_query_names(request.scope["route"].dependant))
        for name in request.query_params:
            if name not in known:
                raise unknown_name("query parameter", name, known)


def _query_names(dependant: Dependant) -> Iterator[str]:
    for parameter in dependant.query_params:
        kind = parameter.field_info.annotation
        yield from kind.model_fields if isclass(kind) and issubclass(kind, BaseModel) else [parameter.alias]
    for dependency in dependant.dependencies:
        yield from _query_names(dependency)


def _group_key(
    group: Annotated[
        list[Annotated[str, StringConstraints(max_length=MAX_VALUE_LENGTH)]] | None,
        Query(
            max_length=4, description="With `group_by`, a group's value: one for each column, empty for null."
        ),
    ] = None,
) -> str | None:
    return None if group is None else joined_values(group)


OneGroup = Annotated[str | None, Depends(_group_key)]
