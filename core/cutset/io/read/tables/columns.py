"""Deciding which columns of an edge table hold the ends, the weight and the direction."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import islice, zip_longest
from typing import Any

from cutset.core.errors import InputError, ParameterError
from cutset.io.read.options import ReadOptions
from cutset.io.read.tables.conversions import is_number
from cutset.io.read.tables.ends import Column, best_readings, sharing
from cutset.io.read.tables.names import (
    WEIGHT_NAMES,
    find_column,
    find_ends,
    find_numbered_ends,
    is_time_name,
    is_weight_name,
    name_hint,
    normalised,
)
from cutset.io.text.messages import listed, shown

_SHOWN_ROWS = 3
ONE_WAY = ("directed", "->", "-->", "=>", "→")
BACKWARD = ("<-", "<--", "<=", "←")
TWO_WAY = ("undirected", "mutual", "--", "-", "---", "<->", "<-->", "<=>", "↔")
DIRECTIONS = (*ONE_WAY, *BACKWARD, *TWO_WAY)
_ARROWS = {kind for kind in DIRECTIONS if not kind.isalpha()}


@dataclass
class EdgeColumns:
    """The columns, counted from 0, that hold the fields of an edge."""

    names: Sequence[str]
    source: int
    target: int
    weight: int | None = None
    direction: int | None = None
    declared_ids: bool = True
    """Whether the ends are ids that the file declares. In a plain table, some cells may mean no id at all."""
    was_choice: bool = False
    """Whether other columns could have been used, so that the user should be told which were."""
    warnings: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def used(self) -> list[int]:
        """The columns to read: the source, the target, and then any weight and direction."""
        indices = (self.source, self.target, self.weight, self.direction)
        return [index for index in indices if index is not None]

    def report_fields(self) -> dict[str, Any]:
        roles = {"source": self.source, "target": self.target, "weight": self.weight}
        chosen = {role: self.names[index] for role, index in roles.items() if index is not None}
        choice = ", ".join(f"{role} = {name}" for role, name in chosen.items())
        return {f"{role}_column": chosen.get(role) for role in roles} | {
            "ignored_columns": [name for index, name in enumerate(self.names) if index not in self.used],
            "column_choice": f"the columns used are {choice}" if self.was_choice else None,
        }


def group_columns(names: Sequence[str], options: ReadOptions) -> list[int]:
    return [find_column(names, name) for name in options.group_by or ()]


def find_weight(names: Sequence[str], remaining: Sequence[int], options: ReadOptions) -> int | None:
    """Return the column of weights that the options name, or the `remaining` one with a weight-like name."""
    if options.weighted is False:
        return None
    if options.weight_column is not None:
        return find_column(names, options.weight_column)
    tiers = [[index for index in remaining if normalised(names[index]) in tier] for tier in WEIGHT_NAMES]
    found = next(filter(None, tiers), None) or [index for index in remaining if is_weight_name(names[index])]
    if options.signed and not found:
        found = [index for index in remaining if normalised(names[index]) == "sign"]
    if len(found) > 1:
        choices = listed([names[index] for index in found])
        raise InputError(f"each of {choices} could be the weight; set --weight-column or --unweighted")
    return found[0] if found else None


def choose_columns(
    names: Sequence[str], options: ReadOptions, sample: Callable[[int], list[str]], *, named: bool = True
) -> EdgeColumns:
    """Decide an edge table's columns from the options, their names and a sample, or raise.

    `sample` gives a column's cells as text, from the same rows for each. `named` is false without a header.
    """
    sample = cache(sample)
    arrow = 1 if len(names) > 2 and not find_ends(names) and are_arrows(sample(1)) else None
    known = (find_ends(names) or find_numbered_ends(names)) if named else None
    source, target = _choose_ends(names, options, sample, known, arrow, named=named)
    keys = group_columns(names, options)
    remaining = [index for index in range(len(names)) if index not in (source, target, arrow, *keys)]
    # A column such as "score" may be there only because the file's layout has it.
    filled = [
        index
        for index in remaining
        if not is_weight_name(names[index])
        or "weight" in names[index].lower()
        or Column(sample(index)).values
    ]
    columns = EdgeColumns(names, source, target, find_weight(names, filled, options), declared_ids=False)
    if arrow not in (source, target):
        columns.direction = arrow
    if len(set(columns.used)) < len(columns.used):
        raise ParameterError("the source, the target and the weight must be different columns")
    for index in remaining:
        if named and normalised(names[index]) == "type" and index != columns.weight:
            kinds = {value.lower() for value in sample(index)} - {""}
            columns.direction = index if kinds and kinds.issubset(DIRECTIONS) else None
    given = bool(options.source_column and options.target_column)
    if columns.weight is None and options.weighted is not False:
        if named:
            guess_weight(columns, remaining, sample, required=bool(options.weighted))
        else:
            _find_unnamed_weight(columns, remaining, sample, options)
    width = len(names) - len(keys)
    columns.was_choice = width > 2 and not given and (not known or len(columns.used) < width)
    return columns


def are_arrows(values: list[str]) -> bool:
    """Whether a column holds only what is drawn between the ends of an edge, as in `1 -> 2`."""
    return bool(values) and _ARROWS.issuperset(values)


def _choose_ends(
    names: Sequence[str],
    options: ReadOptions,
    sample: Callable[[int], list[str]],
    known: tuple[int, int] | None,
    arrow: int | None,
    *,
    named: bool,
) -> tuple[int, int]:
    """Return the ends that the options give, or the `known` names, or else the data."""
    source, target, weight = (
        None if wanted is None else find_column(names, wanted)
        for wanted in (options.source_column, options.target_column, options.weight_column)
    )
    if source is not None and target is not None:
        return source, target
    for name in (normalised(names[index]) for index in known or ()):
        if sum(normalised(other) == name for other in names) > 1:
            raise InputError(f"two columns are named {shown(name)}; set --source-column and --target-column")
    taken = weight, arrow, *group_columns(names, options)
    free = [index for index in range(len(names)) if index not in taken]
    if named and not known and len(free) == 2 and normalised(names[free[1]]) in WEIGHT_NAMES[0] | {"count"}:
        del free[1]
    others = [index for index in known or free if index not in (source, target, weight)]
    if len(others) < (source is None) + (target is None):
        raise InputError(
            f"an edge needs a source and a target, but the columns are only {listed(list(names))}"
        )
    if source is not None:
        return source, others[-1] if known else next((i for i in others if i > source), others[0])
    if target is not None:
        return others[0], target
    if arrow is not None and not known:
        return others[0], others[1]

    def column(index: int) -> Column:
        return Column(sample(index), name_hint(names[index]) if named else None)

    if known:
        earlier = [index for index in free if index < min(known) and name_hint(names[index]) != "no end"]
        if not earlier or not _belie_their_names(*map(column, known)):
            return known
    elif not any(map(sample, free)) or (len(free) == 2 and not _is_id_and_measure(*map(column, free))):
        return free[0], free[1]
    best, *rivals = best_readings({index: column(index) for index in free})
    pairs = [(reading.source, reading.target) for reading in (best, *rivals)]
    if known and (min(known), max(known)) in pairs:
        return known
    if best.is_credible and not rivals and not known:
        return pairs[0]
    doubt = "no two columns look like the ends of edges"
    if rivals or known:
        choices = (
            " and ".join(shown(names[index]) for index in pair) for pair in filter(None, [*pairs[:3], known])
        )
        doubt = f"the ends of an edge could be the columns {', or '.join(choices)}"
    raise _unsettled(doubt, "--source-column and --target-column", names, sample)


def _belie_their_names(source: Column, target: Column) -> bool:
    """Whether columns named like ends hold something else: "from" a date, or "source" a database."""
    if all(end.is_date or end.is_year for end in (source, target)):
        return True
    has_labels = any(end.is_handful and not end.is_whole for end in (source, target))
    return has_labels and not sharing(source, target)


def _is_id_and_measure(one: Column, other: Column) -> bool:
    """Whether two columns are a list of vertices with a figure or a date for each."""
    return (
        one.is_measure != other.is_measure and (one.is_unique or other.is_unique) and not sharing(one, other)
    )


def _unsettled(
    doubt: str, option: str, names: Sequence[str], sample: Callable[[int], list[str]]
) -> InputError:
    """Return the error for a choice that the data leaves open, which shows the first rows."""
    rows = zip_longest(*(sample(index)[:_SHOWN_ROWS] for index in range(min(len(names), 8))), fillvalue="")
    return InputError(
        f"{doubt}; set {option}. The first rows are {listed([' | '.join(row) for row in rows])}"
    )


def guess_weight(
    columns: EdgeColumns,
    remaining: list[int],
    sample: Callable[[int], list[str]],
    *,
    required: bool,
) -> None:
    """Look for weights among the `remaining` columns, none of which has a weight-like name.

    The only column of numbers is taken if weights are `required`. Otherwise numbers only get a warning.
    """
    candidates = [
        index
        for index in remaining
        if normalised(columns.names[index]) not in ("", "id", "index")
        and not is_time_name(columns.names[index])
        and _has_numbers(sample(index))
    ]
    if required and len(candidates) != 1:
        raise InputError("no one column is clearly the weight; set --weight-column")
    if required:
        columns.weight = candidates[0]
    elif candidates:
        columns.warnings.append(unused_numbers_warning([columns.names[index] for index in candidates]))


def unused_numbers_warning(names: Sequence[str]) -> str:
    return f"the numbers in {listed(list(names))} are not used as weights; --weight-column uses them"


def _has_numbers(cells: list[str]) -> bool:
    values = list(islice(filter(None, cells), 64))
    return 2 * sum(map(is_number, values)) >= len(values) > 0


def _find_unnamed_weight(
    columns: EdgeColumns, remaining: list[int], sample: Callable[[int], list[str]], options: ReadOptions
) -> None:
    """In a table without a header, take the column after the ends as the weight, unless it holds times."""
    last_end = max(columns.source, columns.target)
    for index in [index for index in remaining if index > last_end][:1]:
        column, subject, option = Column(sample(index)), f"column {index + 1}", f"--weight-column {index + 1}"
        if not _has_numbers(column.cells):
            if any(re.match(r"\W?\d+(?![-/:\d])", value) for value in column.cells[:64]):
                columns.warnings.append(f"{subject} is not used as the weight: it is not plain numbers")
        elif column.is_timestamp and not options.weighted:
            columns.warnings.append(
                f"{subject} holds timestamps and is not used; {option} makes it the weight"
            )
        elif not options.weighted and _could_be_times(column, sample(columns.source), sample(columns.target)):
            raise _unsettled(
                f"{subject} could be times or weights", f"--unweighted or {option}", columns.names, sample
            )
        else:
            columns.weight = index
            return
    earlier = [index for index in remaining if index < last_end and _could_be_weights(Column(sample(index)))]
    if earlier and not (options.weighted or options.source_column or options.target_column):
        choice = f"--weight-column {earlier[0] + 1} or --unweighted"
        raise _unsettled(f"column {earlier[0] + 1} could be the weight", choice, columns.names, sample)
    guess_weight(columns, earlier, sample, required=bool(options.weighted))


def _could_be_weights(column: Column) -> bool:
    is_other = (
        column.is_constant or column.is_counter or column.is_clock or column.is_timestamp or column.is_year
    )
    return column.is_numeric and not is_other


def _could_be_times(column: Column, sources: list[str], targets: list[str]) -> bool:
    """Whether numbers could be years, or times that count from the start of a log.

    Rows may be sorted by weight too. But such weights seldom start at 0, run into thousands, rise in even
    steps or belong to edges that repeat.
    """
    if not column.numbers or len(column.distinct) < 3:
        return False
    lowest, middle, rows = column.ordered[0], column.ordered[len(column.ordered) // 2], len(column.cells)
    is_large = column.is_whole and middle >= 1000
    if not column.rises:
        return column.is_year or (lowest == 0 and is_large)
    repeats = 10 * len(set(zip(sources, targets, strict=False))) < 9 * rows
    ticks = column.is_clock or (column.is_counter and column.ordered[-1] - lowest < rows)
    return lowest == 0 or (rows > 4 and is_large) or (rows > 20 and (repeats or ticks))
