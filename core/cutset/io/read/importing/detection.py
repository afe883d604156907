"""Detecting a file's format from its content and its name, by the signs that the registry lists."""

import re
from collections.abc import Iterator
from pkgutil import resolve_name

from cutset.core.errors import InputError
from cutset.io.read.formats.words import start_of_text
from cutset.io.read.options import ReadOptions
from cutset.io.read.registry import FORMATS, REFUSALS, ZIP_SIGNATURE, Format, Refusal
from cutset.io.read.sources.compression import zip_members
from cutset.io.read.sources.source import Source

_OPENING_BYTES = 2**14


def choose_format(source: Source, options: ReadOptions) -> Format:
    """Return the format that the options name, or else the one that is detected."""
    if options.format is None:
        return detect_format(source)
    # These names give a table's shape, and the table may be in a workbook as well as in text.
    if options.format in ("matrix", "edgelist", "adjlist") and source.head.startswith(ZIP_SIGNATURE):
        return FORMATS["xlsx"]
    return FORMATS[options.format]


def detect_format(source: Source) -> Format:
    """Return the file's format, or raise if it is of a refused kind. Unrecognised text counts as csv."""
    if not source.head:
        raise InputError("the file is empty")
    found = next(_matching_entries(source), FORMATS["csv"])
    if isinstance(found, Refusal):
        raise InputError(found.message)
    return found


def _matching_entries(source: Source) -> Iterator[Format | Refusal]:
    """Yield the entries of the registry that fit the file, those with the surest kind of sign first."""
    entries: list[Format | Refusal] = [*FORMATS.values(), *REFUSALS]
    if source.head.startswith(ZIP_SIGNATURE):
        with source.seekable() as file:
            names = [member.filename for member in zip_members(file, source.limits)]
        yield from (entry for entry in entries if entry.zip_members and entry.zip_members(names))
    yield from (entry for entry in entries if source.head.startswith(entry.signatures))
    top, suffix = start_of_text(source, _OPENING_BYTES).lstrip(" \t\n"), source.suffix
    for entry in entries:
        if entry.opening and suffix not in entry.opening_ignored_for and re.match(entry.opening, top, re.I):
            yield entry
    yield from (entry for entry in entries if suffix in entry.suffixes)
    yield from (entry for entry in entries if entry.heuristic and resolve_name(entry.heuristic)(top, suffix))
