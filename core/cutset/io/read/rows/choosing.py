"""Choosing among the rows of an edge table, a block at a time, and counting those that are left out."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cutset.core.errors import InputError, ParameterError
from cutset.io.read.draft import Draft
from cutset.io.read.faults import FaultLog
from cutset.io.read.options import ReadOptions
from cutset.io.read.rows.bad_rows import BadRowFinder, Cause
from cutset.io.read.rows.comparing import Mask
from cutset.io.read.rows.group_sink import GroupedDraft
from cutset.io.read.rows.grouping import Grouping
from cutset.io.read.rows.predicates import Outcome, Predicate, described, predicates_of
from cutset.io.read.syntax.times import EPOCH, MICROSECOND
from cutset.io.read.tables.columns import EdgeColumns, group_columns
from cutset.io.read.tables.conversions import Lines
from cutset.io.read.tables.names import find_column
from cutset.io.text.messages import counted, shown


class RowChooser:
    """Applies `where`, the window, `skip_bad_rows` and `group_by`, before ids are typed or checked.

    So a row that is left out has no effect on the graph. `faults` is the log of what refuses the table.
    `typed` and `delimiter` are as for a `Predicate`, and `gaps` as in a `TypedTable`.
    """

    def __init__(
        self,
        columns: EdgeColumns,
        options: ReadOptions,
        faults: FaultLog,
        *,
        typed: bool = False,
        delimiter: str | None = None,
        gaps: Mapping[int, int] | None = None,
    ) -> None:
        self._predicates = predicates_of(options, typed=typed, delimiter=delimiter)
        self._names, self._edge_columns = columns.names, len(columns.used)
        keys = group_columns(self._names, options)
        self.carried = [*columns.used, *keys]
        """The columns that are needed of every row: those of the edges, and then of `group_by`."""
        self.columns = [*self.carried, *(find_column(self._names, each.column) for each in self._predicates)]
        """The columns to read: those, and then one for each predicate."""
        names = [self._names[index] for index in keys]
        self._grouping = Grouping(names, faults.unit, typed=typed) if keys else None
        if options.time_column is not None:
            find_column(self._names, options.time_column)
        self._refuse_columns_as_values()
        self._skips = options.skip_bad_rows
        # Under `group_by`, a bad row is the fault of its own group, and must not reach the table's checks.
        self._finder = BadRowFinder(columns, options) if self._skips or keys else None
        self.is_active = bool(self._predicates or self._finder)
        self.faults = FaultLog(faults.unit) if options.skip_bad_rows else faults
        """Where to record a row that is bad in itself."""
        self._gap_starts = np.array(list(gaps or ()), np.int64)
        self._skipped_before = np.cumsum([0, *(gaps or {}).values()])
        self._filtered, self._without_time = int(self._skipped_before[-1]), 0
        self._times_seen: list[int] = []
        self._has_chosen = False

    def choose(self, cells: Sequence[pa.Array | None], lines: Lines) -> tuple[list[pa.Array], Lines]:
        """Take a block of `columns`. Return the edges' columns and the lines of the rows that are chosen.

        A predicate's column is None if all its cells are known to pass. Under `group_by`, the edges' columns
        are followed by one with the number of each row's group.
        """
        edges: list[pa.Array] = list(cells[: len(self.carried)])
        if len(self._gap_starts):
            lines = _as_array(lines)
            lines = lines + self._skipped_before[np.searchsorted(self._gap_starts, lines)]
        tested = zip(self._predicates, cells[len(self.carried) :], strict=True)
        if tests := [(predicate, column) for predicate, column in tested if column is not None]:
            edges, lines = _kept(edges, lines, self._passing(tests, edges, lines))
        if self._finder is not None:
            good = np.ones(len(lines), bool)
            for bad, cause in self._finder.find(edges[: self._edge_columns]):
                self._record(bad & good, edges, lines, cause)
                good &= ~bad
            edges, lines = _kept(edges, lines, good)
        if self._grouping is not None:
            edges[self._edge_columns :] = [pa.array(self._grouping.number(edges[self._edge_columns :]))]
        self._has_chosen |= bool(len(lines))
        return edges, lines

    def report(self, draft: Draft) -> None:
        """Add the counts to the draft of the chosen rows. Raises if rows were left out and none is left."""
        bad = self.faults.count if self._skips else 0
        skipped = skipped_rows_warning(self.faults) if bad else ""
        if isinstance(draft, GroupedDraft):
            draft.grouping = self._grouping
        has_faulty_group = self._grouping is not None and self._grouping.faults and not self._skips
        if not self._has_chosen and (bad or self._filtered) and not has_faulty_group:
            raise InputError(f"no row is left: {skipped or self._why_none_passed()}")
        tested = {self._names[index] for index in self.columns}
        ignored = [name for name in draft.report_fields["ignored_columns"] if name not in tested]
        draft.report_fields |= {"filtered_rows": self._filtered, "bad_rows": bad, "ignored_columns": ignored}
        if self._predicates:
            draft.notes.append(f"only the rows with {described(self._predicates)} are read")
        if self._without_time:
            column = shown(self._predicates[-1].column)
            draft.warnings.append(
                f"{counted(self._without_time, 'row')} left out for having no time in {column}"
            )
        if skipped:
            # Each group's report has this beside its own count.
            draft.warnings.append(skipped if self._grouping is None else f"in all groups together, {skipped}")

    def _refuse_columns_as_values(self) -> None:
        for value in (value for predicate in self._predicates for value in predicate.values):
            if value.quote != "'" and value.text in self._names and not value.text.isdecimal():
                raise ParameterError(
                    f"where compares a column with values, and {shown(value.text)} is a column; "
                    "if it is meant as text, put it in single quotes"
                )

    def _passing(
        self, tests: Sequence[tuple[Predicate, pa.Array]], rows: list[pa.Array], lines: Lines
    ) -> Mask:
        """Return the rows that pass. An unreadable cell is a fault only if no other rules its row out."""
        outcomes = [predicate.test(column) for predicate, column in tests]
        possible = [outcome.passed | outcome.unreadable for outcome in outcomes]
        if tests[-1][0].is_window:
            self._see_times(outcomes[-1], possible[:-1])
        kept: Mask = np.logical_and.reduce(possible)
        self._filtered += len(kept) - int(np.count_nonzero(kept))
        for (predicate, column), outcome in zip(tests, outcomes, strict=True):
            if (bad := kept & outcome.unreadable).any():
                self._record(bad, rows, lines, partial(_unreadable, predicate, column))
                kept &= ~bad
        return kept

    def _see_times(self, window: Outcome, others: list[Mask]) -> None:
        times = window.values
        if times.null_count:
            missing = times.is_null().to_numpy(zero_copy_only=False) & ~window.unreadable
            self._without_time += int(np.count_nonzero(np.logical_and.reduce([missing, *others])))
        if not self._has_chosen and times.null_count < len(times):
            self._times_seen += pc.min_max(times).as_py().values()

    def _record(self, bad: Mask, rows: list[pa.Array], lines: Lines, cause: Cause) -> None:
        if not len(places := np.flatnonzero(bad)):
            return
        if self._skips or self._grouping is None:
            self.faults.add("row", int(lines[places[0]]), cause(places[0]), len(places))
        if self._grouping is not None:
            groups = self._grouping.number([cells.take(places) for cells in rows[self._edge_columns :]])
            found = np.unique(groups, return_index=True, return_counts=True)
            for group, first, count in zip(*(values.tolist() for values in found), strict=True):
                row = places[first]
                self._grouping.faults[group].add("row", int(lines[row]), cause(row), count)

    def _why_none_passed(self) -> str:
        cause = f"none has {described(self._predicates)}, of {counted(self._filtered, 'row')}"
        # A timestamp may be beyond the years that Python has.
        with suppress(OverflowError):
            if self._times_seen:
                first, last = (EPOCH + end(self._times_seen) * MICROSECOND for end in (min, max))
                cause += f"; the times that were read are from {first.date()} to {last.date()}"
        return cause


def skipped_rows_warning(faults: FaultLog) -> str:
    return f"{counted(faults.count, 'bad row')} skipped, the first at {faults.first()}"


def _unreadable(predicate: Predicate, cells: pa.Array, row: int) -> str:
    return predicate.cause(cells[row].as_py())


def _as_array(lines: Lines) -> np.ndarray:
    return np.arange(lines.start, lines.stop) if isinstance(lines, range) else np.asarray(lines)


def _kept(cells: list[pa.Array], lines: Lines, kept: Mask) -> tuple[list[pa.Array], Lines]:
    if kept.all():
        return cells, lines
    flags = pa.array(kept)
    return [column.filter(flags) for column in cells], _as_array(lines)[kept]
