"""Reading the parts of a table in text, such as Spark's CSV output, as one text.

The header is kept once, and the `key=value` folders become further columns.
"""

import csv
import io
import re
from bisect import bisect_right
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import IO, Any, cast

from cutset.core.errors import InputError
from cutset.io.read.faults import prefix_errors
from cutset.io.read.importing.detection import choose_format
from cutset.io.read.options import ReadLimits, ReadOptions
from cutset.io.read.rows.skipping import settle_by_keys
from cutset.io.read.sources.compression import PACKED_SUFFIXES, check_unpacked_size
from cutset.io.read.sources.folders import is_part_name
from cutset.io.read.sources.parts import Parts
from cutset.io.read.sources.source import Source, open_source
from cutset.io.read.tables.layout import find_layout, has_header
from cutset.io.read.tables.names import find_ends, is_id_name, is_weight_name
from cutset.io.text.messages import listed, shown

_TABLE_FORMATS = ("csv", "tsv", "edgelist")
_LINE_FORMATS = ("json", "jsonl")
_USUAL_ENDS = ("source", "target", "src", "dst", "from", "to")
_ROW = re.compile(rb'(?:(?<![^\n,;|\t ])"[^"]*+(?:""[^"]*+)*+"|[^\n])++')
"""A row without its line end. A quoted cell may hold others."""
_LINE_NUMBER = re.compile(r"(?:near )?line (\d+)")


class _PartError(InputError):
    """An error that already names its part."""


@dataclass(frozen=True)
class _Top:
    """The lines above the rows, which every part repeats."""

    lines: int
    header: bytes | None = None
    """The last of them, if it names the columns."""
    delimiter: str = ","


class TextParts:
    """A table's parts as one text. `options` are those to read that text with."""

    def __init__(self, parts: Parts, options: ReadOptions, limits: ReadLimits) -> None:
        self._parts, self._limits, self._encoding = parts, limits, options.encoding
        self._sizes = parts.sizes
        self.options, self.notes = options, list[str]()
        self._first_lines: list[tuple[int, str]] = []
        """The line of the joined text that each part read so far starts at, as if it had its own top."""
        self._by_size = sorted(
            filter(parts.sizes.get, parts.sizes), key=parts.sizes.__getitem__, reverse=True
        )
        if not self._by_size:
            raise InputError("the table is empty: so is each of its parts")
        self.suffix = _common_suffix(parts, self._by_size[0])
        self._top = self._find_top()
        if parts.keys and self._top.header is None:
            self._leave_out_keys()

    def estimate_unpacked_size(self) -> float:
        """Estimate the size of the text, assuming that every part compresses as the largest does."""
        with self._open_part(self._by_size[0]) as source:
            expansion = source.estimate_unpacked_size() / self._sizes[self._by_size[0]]
        return expansion * sum(self._parts.sizes.values())

    @contextmanager
    def open(self) -> Iterator[Source]:
        """Open the text. An error about one of its lines is given the part, and the line there."""
        try:
            with _JoinedFile(self) as file:
                yield _JoinedSource(self, file, self._limits)
        except InputError as error:
            if isinstance(error, _PartError) or not (found := _LINE_NUMBER.match(str(error))):
                raise
            line, starts = int(found[1]), [start + self._top.lines for start, _ in self._first_lines]
            start, name = self._first_lines[max(bisect_right(starts, line) - 1, 0)]
            raise type(error)(f"{name}: line {line - start + 1}{str(error)[found.end() :]}") from error

    def chunks(self) -> Generator[bytes]:
        """Yield the text as UTF-8, in whole lines."""
        top, size, packed, next_line = self._top, 0, sum(self._parts.sizes.values()), 1
        first_lines: list[tuple[int, str]] = []
        for index, name in enumerate(self._parts.sizes):
            keys = self._cells([values[index].as_py() for values in self._parts.keys.values()])
            with self._open_part(name) as source:
                for line, data in source.blocks():
                    if line == 1:
                        *above, data = data.split(b"\n", top.lines)
                        if top.header is not None and above[top.lines - 1 :] != [top.header]:
                            raise InputError(
                                f"this part does not start with the header {shown(top.header.decode())}; "
                                "all must have the same columns; if none has a header, set --no-header"
                            )
                        if not first_lines and above:
                            yield b"\n".join(above) + self._cells(list(self._parts.keys)) + b"\n"
                            next_line += len(above)
                        first_lines.append((next_line - len(above), name))
                        self._first_lines = max(self._first_lines, first_lines, key=len)
                    next_line += data.count(b"\n")
                    check_unpacked_size(size := size + len(data), packed, self._limits)
                    yield _with_cells(data, keys)

    @contextmanager
    def _open_part(self, name: str) -> Iterator[Source]:
        try:
            with (
                prefix_errors(name),
                open_source(self._parts.folder / name, name, self._limits, self._encoding) as source,
            ):
                yield source
        except InputError as error:
            raise (_PartError(str(error)) if type(error) is InputError else error) from error.__cause__

    def _find_top(self) -> _Top:
        """Judge from the largest part whether the parts have a header, and if it cannot tell, from two."""
        options = self.options
        with self._open_part(self._by_size[0]) as source:
            format = choose_format(source, options).name
            if format in _LINE_FORMATS:
                return _Top(0)
            if format not in _TABLE_FORMATS:
                raise InputError(f"the parts of a table must be Parquet, CSV or JSON Lines, not {format}")
            layout = find_layout(
                source.blocks(),
                find_ends,
                delimiter=options.delimiter or ("\t" if format == "tsv" else None),
                skip_lines=options.skip_lines,
                header=options.header,
            )
            if not layout.rows:
                return _Top(options.skip_lines)
            line = layout.rows[0].line
            text = _line_of(source, line)
        header = options.header
        if header is None:
            header = layout.known_header or has_header(layout, 2)
        if header is None and len(self._by_size) > 1:
            with self._open_part(self._by_size[1]) as source:
                header = _line_of(source, line) == text
            self.options = options.model_copy(update={"header": header})
        if not header:
            return _Top(options.skip_lines)
        self.options = options.model_copy(update={"header": True})
        return _Top(line, text, layout.delimiter if layout.width > 1 else options.delimiter or ",")

    def _leave_out_keys(self) -> None:
        """Without a header a key cannot be a column. That is harmless unless the edges need it."""
        options, keys = self.options, list(self._parts.keys)
        named = {options.source_column, options.target_column, options.weight_column}
        has_chosen_ends = options.source_column is not None and options.target_column is not None
        for key in keys:
            is_likely = (
                is_id_name(key) or is_weight_name(key) or any(find_ends([key, end]) for end in _USUAL_ENDS)
            )
            if key in named or (is_likely and not has_chosen_ends):
                raise InputError(
                    f"the folders' key {shown(key)} may be a column of the edges, which takes Parquet, or "
                    "CSV with a header; set --header if the parts have one, or else choose the ends among "
                    "the parts' own columns with --source-column and --target-column"
                )
        if options.filters_rows:
            self._parts, self.options = settle_by_keys(self._parts, options)
        role = "are ignored" if self.options == options else "only choose among the parts"
        self.notes.append(f"the folders' keys {role}: {listed(keys)}")

    def _cells(self, values: Sequence[object]) -> bytes:
        """Return the text that adds these cells to a row."""
        if not values or self._top.header is None:
            return b""
        csv.writer(text := io.StringIO(), delimiter=self._top.delimiter).writerow(["", *values])
        return text.getvalue().removesuffix("\r\n").encode()


class _JoinedSource(Source):
    def __init__(self, parts: TextParts, file: "_JoinedFile", limits: ReadLimits) -> None:
        super().__init__(cast(IO[bytes], file), f"parts{parts.suffix}", limits, "utf-8")
        self._parts, self.notes = parts, parts.notes

    def estimate_unpacked_size(self) -> float:
        return self._parts.estimate_unpacked_size()


class _JoinedFile(io.RawIOBase):
    """The joined text as a file that can be read from its start again, which is all that `Source` needs."""

    def __init__(self, parts: TextParts) -> None:
        self._parts, self._chunks, self._left = parts, parts.chunks(), memoryview(b"")

    def readable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        if offset or whence:
            raise InputError("the parts of a table in text cannot be read in this format")
        self._chunks.close()
        self._chunks, self._left = self._parts.chunks(), memoryview(b"")
        return 0

    def readinto(self, buffer: Any) -> int:
        self._left = self._left or memoryview(next(filter(None, self._chunks), b""))
        count = min(len(buffer), len(self._left))
        buffer[:count], self._left = self._left[:count], self._left[count:]
        return count

    def close(self) -> None:
        self._chunks.close()
        super().close()


def _common_suffix(parts: Parts, largest: str) -> str:
    """Return the suffix that the parts have once unpacked, unless the folder is not one table."""

    def suffix(name: str) -> str:
        path = PurePosixPath(name.lower())
        found = (PurePosixPath(path.stem) if path.suffix in PACKED_SUFFIXES else path).suffix
        return found if found[1:].isalpha() else ""

    for name in parts.sizes:
        if suffix(name) != suffix(largest) or not (parts.is_declared or is_part_name(name)):
            raise InputError(
                f"a folder must hold the parts of one table, and {shown(name)} is not one; parts in text "
                "must be of one format, and be named like part-00000 or have a _SUCCESS file beside them"
            )
    return suffix(largest)


def _line_of(source: Source, number: int) -> bytes:
    return next((text for line, text in source.lines() if line == number), "").encode()


def _with_cells(rows: bytes, cells: bytes) -> bytes:
    if not cells:
        return rows
    if b'"' in rows or b"\n\n" in rows or rows.startswith(b"\n"):
        return _ROW.sub(lambda row: row[0] + cells, rows)
    return rows.replace(b"\n", cells + b"\n")
