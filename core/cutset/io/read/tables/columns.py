"""Deciding which columns of an edge table hold the ends, the weight and the direction."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from cutset.core.errors import InputError, ParameterError, unknown_name
from cutset.io.read.options import ReadOptions
from cutset.io.read.tables.conversions import is_number
from cutset.io.text.messages import listed, shown

_END_NAMES = [
    ("source", "target"),
    ("from", "to"),
    ("src", "dst"),
    ("src", "dest"),
    ("src", "tgt"),
    ("src", "trg"),
    ("source", "destination"),
    ("source", "dest"),
    ("source", "sink"),
    ("origin", "destination"),
    ("origin", "dest"),
    ("sender", "receiver"),
    ("sender", "recipient"),
    ("citing", "cited"),
    ("follower", "followee"),
    ("follower", "followed"),
    ("parent", "child"),
    ("ego", "alter"),
    ("start", "end"),
    ("row", "col"),
    ("row", "column"),
]
_ENTITIES = (
    "node|vertex|id|name|protein|gene|user|person|author|actor|character|item|word|interactor|numericid"
)
_NUMBERED_END = re.compile(rf"((?:{_ENTITIES})+)([1a])((?:id|name)?)|(v)(1)()")
_ID_AFFIX = re.compile(r"node|vertex|id$|^id")
"""What may be added to the name of an end, as in "FromNodeId"."""
_WEIGHT_NAMES = [
    {"weight", "weights", "edgeweight"},
    {"combinedscore"},
    {"value", "count", "score", "strength", "w", "wt", "freq", "frequency", "similarity", "intensity"},
]
"""Sets of normalised names for the column of weights, from the most certain to the least."""
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\dA-Z_]+")
_TIME_WORD = re.compile(
    r"(?:unix|start|end|date|event|birth)?(?:time|timestamp|date|year)s?|ts|epoch|created(?:at|on)?"
)
_DATE = re.compile(r"\d{4}-\d\d-\d\d(?:[T ].*)?")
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
    warnings: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def used(self) -> list[int]:
        """The columns to read: the source, the target, and then any weight and direction."""
        indices = (self.source, self.target, self.weight, self.direction)
        return [index for index in indices if index is not None]

    def report_fields(self) -> dict[str, Any]:
        return {
            "source_column": self.names[self.source],
            "target_column": self.names[self.target],
            "weight_column": None if self.weight is None else self.names[self.weight],
            "ignored_columns": [name for index, name in enumerate(self.names) if index not in self.used],
        }


def normalised(name: str) -> str:
    """Reduce a column's name to what matters for recognising it: "Source ID" is "sourceid"."""
    return re.sub(r"[\W_]+", "", name.casefold())


def find_ends(names: Sequence[str]) -> tuple[int, int] | None:
    """Return the source and target columns, if they have a known pair of names."""
    exact = [normalised(name) for name in names]
    for keys in (exact, [_ID_AFFIX.sub("", name) for name in exact]):
        for source, target in _END_NAMES:
            # Columns named just "start" and "end" are times, unless "start" is the first column.
            if source in keys and target in keys and (source != "start" or "start" not in exact[1:]):
                return keys.index(source), keys.index(target)
    return None


def find_numbered_ends(names: Sequence[str]) -> tuple[int, int] | None:
    """Return columns named like protein1 and protein2. Such names can also be ids in a row of data."""
    keys = [normalised(name) for name in names]
    for index, key in enumerate(keys):
        if match := _NUMBERED_END.fullmatch(key):
            entity, number, suffix = (part for part in match.groups() if part is not None)
            if (partner := entity + {"1": "2", "a": "b"}[number] + suffix) in keys:
                return index, keys.index(partner)
    return next(((keys.index(a), keys.index(b)) for a, b in ("uv", "ij") if a in keys and b in keys), None)


def is_weight_name(name: str) -> bool:
    is_known = any(normalised(name) in tier for tier in _WEIGHT_NAMES)
    return is_known or "weight" in re.split(r"[\W_]+", name.casefold())


def find_column(names: Sequence[str], wanted: str) -> int:
    """Return the column that an option names: exactly, loosely, or by its number from 1."""
    for same in (str, str.casefold, normalised):
        found = [index for index, name in enumerate(names) if same(name) == same(wanted) != ""]
        if len(found) == 1:
            return found[0]
        if found:
            raise ParameterError(f"{len(found)} columns are named {shown(wanted)}; give one's number instead")
    if re.fullmatch("[0-9]{1,9}", wanted) and 1 <= int(wanted) <= len(names):
        return int(wanted) - 1
    raise unknown_name("column", wanted, [name[:40] for name in names[:50]])


def find_weight(names: Sequence[str], remaining: Sequence[int], options: ReadOptions) -> int | None:
    """Return the column of weights that the options name, or the `remaining` one with a weight-like name."""
    if options.weighted is False:
        return None
    if options.weight_column is not None:
        return find_column(names, options.weight_column)
    tiers = [[index for index in remaining if normalised(names[index]) in tier] for tier in _WEIGHT_NAMES]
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
    """Decide an edge table's columns from the options, their names and their first values.

    `sample` gives a column's first values as text. `named` is false for a table without a header.
    """
    arrow = 1 if len(names) > 2 and are_arrows(sample(1)) else None
    skipped = arrow
    if not (named or arrow or options.source_column or options.target_column) and len(names) > 2:
        skipped = 0 if _starts_with_times(sample, bipartite=options.bipartite) else None
    source, target = _choose_ends(names, options, sample, skipped, named=named)
    remaining = [index for index in range(len(names)) if index not in (source, target, skipped)]
    columns = EdgeColumns(names, source, target, find_weight(names, remaining, options))
    if arrow not in (source, target):
        columns.direction = arrow
    if len(set(columns.used)) < len(columns.used):
        raise ParameterError("the source, the target and the weight must be different columns")
    for index in remaining:
        if named and normalised(names[index]) == "type" and index != columns.weight:
            kinds = {value.lower() for value in sample(index)} - {""}
            columns.direction = index if kinds and kinds.issubset(DIRECTIONS) else None
    if columns.weight is None and options.weighted is not False:
        guess_weight(columns, remaining, sample, named=named, required=bool(options.weighted))
    return columns


def are_arrows(values: list[str]) -> bool:
    """Whether a column holds only what is drawn between the ends of an edge, as in `1 -> 2`."""
    return bool(values) and _ARROWS.issuperset(values)


def _starts_with_times(sample: Callable[[int], list[str]], *, bipartite: bool) -> bool:
    """Whether a table without a header has a time before its two ends. Raises if both readings fit."""
    times = sample(0)
    first, second, third = (set(sample(index)) for index in range(3))
    if not times or first & (second | third):
        return False
    if all(map(_DATE.fullmatch, times)):
        return not all(map(is_number, third)) or bool(second & third)
    if bipartite or not all(map(str.isdecimal, times)):
        return False
    share_ids = 3 * len(second & third) >= max(len(second), len(third))
    has_long_ids = any(len(value) > 7 and value.isdecimal() for value in second)
    unix_times = _are_timestamps(times) and not has_long_ids
    if unix_times and share_ids:
        return True
    if unix_times or (share_ids and min(len(first), len(third)) > 2 and times == sorted(times, key=float)):
        raise InputError(
            "column 1 could be a time or the source of an edge; set --source-column and --target-column"
        )
    return False


def _choose_ends(
    names: Sequence[str],
    options: ReadOptions,
    sample: Callable[[int], list[str]],
    skipped: int | None,
    *,
    named: bool,
) -> tuple[int, int]:
    """Return the ends: from the options, else by known names, else the first two plausible columns."""
    source, target, weight = (
        None if wanted is None else find_column(names, wanted)
        for wanted in (options.source_column, options.target_column, options.weight_column)
    )
    if source is not None and target is not None:
        return source, target
    known = (find_ends(names) or find_numbered_ends(names)) if named else None
    if known:
        for name in (normalised(names[index]) for index in known):
            if sum(normalised(other) == name for other in names) > 1:
                raise InputError(
                    f"two columns are named {shown(name)}; set --source-column and --target-column"
                )
    others = [index for index in known or range(len(names)) if index not in (source, target, weight, skipped)]
    if named and not known and len(others) > 2:
        likely = [index for index in others if not _is_unlikely_end(names[index])]
        others = likely if len(likely) >= 2 else others
    if (
        named
        and not known
        and len(others) == 2
        and normalised(names[others[1]]) in _WEIGHT_NAMES[0] | {"count"}
    ):
        del others[1]
    if len(others) < (source is None) + (target is None):
        raise InputError(
            f"an edge needs a source and a target, but the columns are only {listed(list(names))}"
        )
    if not known and source is None and target is None and len(others) > 2:
        _check_first_two_are_ends(names, others[:3], sample)
    if known and source is None and target is not None:
        others = others[:1]
    elif known and source is not None:
        others = others[-1:]
    source = others.pop(0) if source is None else source
    return source, others[0] if target is None else target


def _check_first_two_are_ends(
    names: Sequence[str], three: list[int], sample: Callable[[int], list[str]]
) -> None:
    """Refuse to take the first two columns as the ends if one shares ids only with the third."""
    first, second, third = (set(sample(index)) - {""} for index in three)
    numbered_rows = normalised(names[three[0]]) == "id" and len(first) == len(sample(three[0]))
    if first & second and not numbered_rows:
        return
    for index, values in ((three[1], second), (three[0], first)):
        if any(numbered_rows or not is_number(value) for value in values & third):
            usual, other = listed([names[three[0]], names[three[1]]]), listed([names[index], names[three[2]]])
            raise InputError(
                f"the ends of an edge could be the columns {usual} or {other}; "
                "set --source-column and --target-column, or --format"
            )


def is_time_name(name: str) -> bool:
    """Whether a column is named like a time or a date: "createdAt", but not "created_by"."""
    words = _split_name(name)
    return any(map(_TIME_WORD.fullmatch, words)) and words[-1] not in ("by", "for", "id")


def is_id_name(name: str) -> bool:
    """Whether a column is named like one of ids: "user", "movieId"."""
    return _split_name(name)[-1:] == ["id"] or re.fullmatch(f"(?:{_ENTITIES})+", normalised(name)) is not None


def _split_name(name: str) -> list[str]:
    """Return the words of a name in snake case or camel case, in lower case."""
    return [word.casefold() for word in _WORD.findall(name)]


def _is_unlikely_end(name: str) -> bool:
    """Whether a column is a row number, a weight or a time, and so not an end of the edge."""
    key = normalised(name)
    return key in ("", "index", "unnamed0", "edgeid", "type") or is_weight_name(name) or is_time_name(name)


def guess_weight(
    columns: EdgeColumns,
    remaining: list[int],
    sample: Callable[[int], list[str]],
    *,
    named: bool,
    required: bool,
) -> None:
    """Look for weights among the `remaining` columns, none of which has a weight-like name.

    A column of numbers is taken if weights are `required`, or if the table has no header and the numbers are
    not timestamps. Otherwise it only gets a warning.
    """

    def numeric(index: int) -> bool:
        values = [value for value in sample(index) if value]
        return 2 * sum(map(is_number, values)) >= len(values) > 0

    if named:
        candidates = [
            index
            for index in remaining
            if normalised(columns.names[index]) not in ("", "id", "index")
            and not is_time_name(columns.names[index])
            and numeric(index)
        ]
    else:
        candidates = [index for index in remaining[:1] if numeric(index)]
        if (
            remaining
            and not candidates
            and any(re.match(r"\W?\d+(?![-/:\d])", value) for value in sample(remaining[0]))
        ):
            columns.warnings.append(
                f"column {remaining[0] + 1} is not used as the weight: it is not plain numbers"
            )
    if required and len(candidates) != 1:
        raise InputError("no one column is clearly the weight; set --weight-column")
    if required or (candidates and not named and not _are_timestamps(sample(candidates[0]))):
        columns.weight = candidates[0]
    elif candidates and named:
        unused = listed([columns.names[index] for index in candidates])
        columns.warnings.append(f"the numbers in {unused} are not used as weights; --weight-column uses them")
    elif candidates:
        number = candidates[0] + 1
        columns.warnings.append(
            f"column {number} holds timestamps and is not used; --weight-column {number} makes it the weight"
        )


def _are_timestamps(values: list[str]) -> bool:
    """Whether all values are Unix times from 1980 to 2040, in seconds or finer, and not round numbers."""
    if not all(re.fullmatch(r"[0-9]{9,19}(\.[0-9]*)?", value) for value in values):
        return False
    times = [int(value.partition(".")[0]) for value in values]
    return any(
        all(3.15e8 * unit < time < 2.21e9 * unit for time in times)
        and any(time % (10**7 * unit) for time in times)
        for unit in (1, 10**3, 10**6, 10**9)
    )
