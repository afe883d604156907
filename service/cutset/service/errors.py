"""The errors that have an HTTP status of their own. `problems` turns them into responses."""

from cutset.core.errors import CutsetError


class NotFound(CutsetError):
    """No record has that id or name."""


class Conflict(CutsetError):
    """The record is not in a state that allows this."""


class QueueFull(CutsetError):
    """The same request may succeed later."""


class TooLarge(CutsetError):
    """A request's body is past its limit."""


class Unauthorized(CutsetError):
    """The request has no valid token."""


class Forbidden(CutsetError):
    """The request is understood, and not allowed."""
