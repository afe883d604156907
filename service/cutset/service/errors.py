"""The earlier place of `cutset.api.errors`."""

from cutset.api.errors import NotFound as NotFound
