"""A replica's copy of the token records, so that a request need not query for its token."""

from math import inf
from time import monotonic

from fastapi.concurrency import run_in_threadpool

from cutset.service.records.common import AnyRow
from cutset.service.records.database import Database
from cutset.service.records.tokens import all_tokens

CACHE_SECONDS = 0.5
"""The token commands wait this long, so that a change holds on every replica once they return."""


class TokenCache:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._copy: tuple[float, dict[str, AnyRow]] = -inf, {}

    async def tokens(self) -> dict[str, AnyRow]:
        """Return the records by their digests, as they were at most `CACHE_SECONDS` ago."""
        loaded_at, tokens = self._copy
        return tokens if monotonic() - loaded_at < CACHE_SECONDS else await run_in_threadpool(self.load)

    def load(self) -> dict[str, AnyRow]:
        loaded_at = monotonic()
        with self._database.read() as connection:
            tokens = {row.digest: row for row in all_tokens(connection)}
        self._copy = loaded_at, tokens
        return tokens
