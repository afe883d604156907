"""A replica's copy of the token records, so that a request need not query for its token."""

from math import inf
from time import monotonic

from fastapi.concurrency import run_in_threadpool

from cutset.service.records.common import AnyRow
from cutset.service.records.database import Database
from cutset.service.records.tokens import all_tokens

FRESH_SECONDS = 0.5
"""The token commands wait this long, so that a change holds on every replica once they return."""


class Keyring:
    def __init__(self) -> None:
        self._copy: tuple[float, dict[str, AnyRow]] = -inf, {}

    async def tokens(self, database: Database) -> dict[str, AnyRow]:
        """Return the records by their digests."""
        taken, tokens = self._copy
        return tokens if monotonic() - taken < FRESH_SECONDS else await run_in_threadpool(self.load, database)

    def load(self, database: Database) -> dict[str, AnyRow]:
        taken = monotonic()
        with database.read() as connection:
            tokens = {row.digest: row for row in all_tokens(connection)}
        self._copy = taken, tokens
        return tokens
