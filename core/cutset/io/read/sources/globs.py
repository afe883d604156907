"""Patterns such as `events/day=2026-12-*/*.parquet`, which name some of the files under a folder."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

_WILDCARD = re.compile(r"[*?]|\[.+\]")


@dataclass(frozen=True)
class Glob:
    """The steps of a pattern below its folder. `**` stands for any number of folders."""

    steps: tuple[str, ...]

    def takes(self, name: str) -> bool:
        """Whether a path within the folder matches, or lies in a folder that does."""
        return len(self.steps) in self._steps_matched(name)

    def leads_on(self, name: str) -> bool:
        """Whether a path is taken, or could be a folder that holds one that is."""
        return bool(self._steps_matched(name))

    def covers(self, folder: str, other: str) -> bool:
        """Whether whatever is taken within the folder `other` would be taken within `folder` too."""
        return self.takes(folder) or self._steps_matched(other) <= self._steps_matched(folder)

    def _steps_matched(self, name: str) -> set[int]:
        """Return each number of steps that can stand for the whole of `name`."""
        counts, last = self._past_empty_steps({0}), len(self.steps)
        for part in name.split("/"):
            stay = {count for count in counts if count == last or self.steps[count] == "**"}
            moved = {count + 1 for count in counts - stay if fnmatchcase(part, self.steps[count])}
            counts = self._past_empty_steps(stay | moved)
        return counts

    def _past_empty_steps(self, counts: set[int]) -> set[int]:
        for count, step in enumerate(self.steps):
            if step == "**" and count in counts:
                counts.add(count + 1)
        return counts


def split_glob(path: str, exists: Callable[[str], bool]) -> tuple[str, Glob | None]:
    """Return the folder above a path's first wildcard, and the rest. A name that exists is no pattern."""
    if not _WILDCARD.search(path):
        return path, None
    steps = path.split("/")
    for index, step in enumerate(steps):
        if _WILDCARD.search(step) and not exists("/".join(steps[: index + 1])):
            folder = "/".join(steps[:index]) or ("/" if index else ".")
            return folder, Glob(tuple(filter(None, steps[index:])))
    return path, None


def without_glob(path: Path) -> Path:
    """Return the folder above a glob's first wildcard, or else the path itself."""
    folder, glob = split_glob(str(path), os.path.lexists)
    return path if glob is None else Path(folder).resolve()


def is_matched(path: str, pattern: str) -> bool:
    """Whether `pattern` is a glob that would take a file written at `path`. Both are real paths or URLs."""
    folder, glob = split_glob(pattern, os.path.lexists)
    prefix = f"{folder.rstrip('/')}/"
    return glob is not None and path.startswith(prefix) and glob.takes(path.removeprefix(prefix))
