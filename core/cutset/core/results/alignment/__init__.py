"""Following communities from one run to the next: stable ids, and a report of what changed."""

from cutset.core.results.alignment.aligning import align_in_blocks, align_to
from cutset.core.results.alignment.earlier_run import (
    MAX_ABSENT_RUNS,
    MAX_STABLE_ID,
    NO_EARLIER_RUN,
    EarlierRun,
    as_earlier_run,
)

__all__ = [
    "MAX_ABSENT_RUNS",
    "MAX_STABLE_ID",
    "NO_EARLIER_RUN",
    "EarlierRun",
    "align_in_blocks",
    "align_to",
    "as_earlier_run",
]
