"""Printing the warnings of summaries. They go to stderr, and name the results that they are about."""

import sys
from collections.abc import Iterable

from cutset.cli.output.console import say

MAX_WARNINGS = 10
MAX_SUBJECTS = 5


def print_warnings(subject: str, warnings: Iterable[str]) -> None:
    for warning in warnings:
        # Where both streams go to one file, a warning should follow the result that it is about.
        sys.stdout.flush()
        say(f"warning: {subject}: {warning}")


class WarningDigest:
    """Gathers the warnings of any number of results, to print each text once and fill at most a screen."""

    def __init__(self) -> None:
        self._subjects: dict[str, list[str]] = {}

    def add(self, subject: str, warnings: Iterable[str]) -> None:
        for warning in warnings:
            self._subjects.setdefault(warning, []).append(subject)

    def print(self) -> None:
        commonest = sorted(self._subjects.items(), key=lambda item: -len(item[1]))
        for warning, subjects in commonest[:MAX_WARNINGS]:
            print_warnings(_listed(subjects), [warning])
        if rest := [subject for _, subjects in commonest[MAX_WARNINGS:] for subject in subjects]:
            print_warnings(_listed(list(dict.fromkeys(rest))), ["further warnings, which --json lists"])


def _listed(subjects: list[str]) -> str:
    more = len(subjects) - MAX_SUBJECTS
    return ", ".join(subjects[:MAX_SUBJECTS]) + (f" and {more:,} more" if more > 0 else "")
