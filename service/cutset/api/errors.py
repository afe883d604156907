"""The errors that only a service raises, and the body of a response that reports any error."""

from pydantic import BaseModel, Field

from cutset.core.errors import CutsetError, InputError


class NotFound(CutsetError):
    """No record has that id or name."""

    code = "not_found"


class Conflict(CutsetError):
    """The record is not in a state that allows this."""

    code = "conflict"


class QueueFull(CutsetError):
    """The same request may succeed later."""

    code = "queue_full"


class TooLarge(CutsetError):
    """A request's body is past its limit."""

    code = "too_large"


class RequestTimeout(CutsetError):
    """A request's body stopped arriving."""

    code = "request_timeout"


class Unauthorized(CutsetError):
    """The request has no valid token."""

    code = "unauthorized"


class Forbidden(CutsetError):
    """The request is understood, and not allowed."""

    code = "forbidden"


class ImportFailed(InputError):
    """A job cannot run because its graph failed to import. The graph's record has the cause."""

    code = "import_failed"


class GraphShrank(InputError):
    """The graph of a schedule's run has lost so many vertices that its source is more likely broken."""

    code = "graph_shrank"


class DatabaseUnavailable(CutsetError):
    """The database cannot be reached, perhaps only for now."""

    code = "database_unavailable"


class Problem(BaseModel):
    """The problem details of RFC 9457, with a `code` added."""

    type: str = "about:blank"
    title: str
    status: int
    detail: str
    code: str = Field(description="The kind of error, for programs. Unlike `detail`, it is never reworded.")
