"""Weighing which two columns of a table are the ends of its edges, on a sample of its rows.

Each pair of columns gets points, which are roughly the logarithm of the odds that it is the ends. Ends share
ids, or are two kinds of thing. An end is not a row counter, a constant, a time, a measurement or a handful of
categories. A pair is taken only if it has `_MARGIN` points more than every other.
"""

import math
import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, pairwise
from operator import eq, sub
from typing import Literal, NamedTuple

from cutset.io.read.tables.conversions import is_number
from cutset.io.read.tables.id_spellings import MISSING

SAMPLE_ROWS = 512
"""A sample with fewer rows than this is the whole table."""
SHARING_POINTS = 4
"""For two columns that draw on the same ids."""
_MARGIN = 1.5
_MOST_DOUBT = 2
"""A pair with more doubt than this must share ids."""
_MOST_COLUMNS = 40
_HANDFUL = 12
_DATE = re.compile(
    r"(?:\d{4}[-/]\d\d?[-/]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?/\d\d?/\d\d)(?:[T ].*)?"
    r"|\d\d?:\d\d(?::[\d.]+)?(?: ?[AP]M)?"
)
_COMPACT_DATE = re.compile(r"(?:19|20)\d\d(?:0[1-9]|1[0-2])[0-3]\d(?:\d{6})?")

NameHint = Literal["ids", "keys", "categories", "no end"] | None
"""What a column's name says that it holds."""


@dataclass
class Column:
    """A column's cells in the sample, and what they look like."""

    cells: list[str]
    hint: NameHint = None

    @cached_property
    def values(self) -> list[str]:
        """The cells that are not missing."""
        return self.cells if MISSING.isdisjoint(self.cells) else [c for c in self.cells if c not in MISSING]

    @cached_property
    def distinct(self) -> set[str]:
        return set(self.values)

    @cached_property
    def numbers(self) -> list[float]:
        """The values as numbers, or nothing if they are not. A few stray cells are left out."""
        try:
            return list(map(int, self.values))
        except ValueError:
            if not self.is_numeric:
                return []
        plain = re.compile(r"[+-]?(?:\d{1,99}\.?\d*|\.\d+)(?:[eE][+-]?\d\d?)?", re.ASCII).fullmatch
        numbers = list(map(float, filter(plain, self.values)))
        return numbers if 5 * len(numbers) >= 4 * len(self.values) else []

    @cached_property
    def is_numeric(self) -> bool:
        """Whether most values are numbers, under any convention."""
        first = self.values[:16]
        return "".join(first).isdecimal() or 2 * sum(map(is_number, first)) > len(first)

    @cached_property
    def is_whole(self) -> bool:
        return bool(self.numbers) and (
            isinstance(self.numbers[0], int) or not any(number % 1 for number in self.numbers)
        )

    @cached_property
    def ordered(self) -> list[float]:
        return sorted(self.numbers)

    @cached_property
    def rises(self) -> bool:
        """Whether the rows are sorted by this column of numbers."""
        return len(self.distinct) > 2 and bool(self.numbers) and self.numbers == self.ordered

    @property
    def is_constant(self) -> bool:
        return len(self.distinct) == 1 and len(self.values) > 1

    @property
    def is_unique(self) -> bool:
        return len(self.distinct) == len(self.values) > 3

    @property
    def is_handful(self) -> bool:
        return len(self.distinct) <= min(_HANDFUL, len(self.values) / 2)

    @cached_property
    def is_date(self) -> bool:
        return bool(self.values) and all(map(_DATE.fullmatch, self.values[:32]))

    @cached_property
    def is_timestamp(self) -> bool:
        """Whether all are Unix times from 1980 to 2040, in seconds or finer, or dates such as 20240131."""
        return bool(self.numbers) and (
            all(map(_COMPACT_DATE.fullmatch, self.values))
            or any(
                3.15e8 * unit < self.ordered[0] <= self.ordered[-1] < 2.21e9 * unit
                and any(time % (10**7 * unit) for time in self.numbers)
                for unit in (1, 10**3, 10**6, 10**9)
            )
        )

    @property
    def is_year(self) -> bool:
        return self.is_whole and 1900 <= self.ordered[0] < self.ordered[-1] <= 2040

    @property
    def is_counter(self) -> bool:
        """Whether it rises with every row, as a row number does."""
        return self.is_unique and self.is_whole and self.rises

    @property
    def is_clock(self) -> bool:
        """Whether it rises in round steps, as the seconds of a recording do."""
        if not (self.is_whole and self.rises and len(self.distinct) > 3):
            return False
        return math.gcd(*map(int, map(sub, self.numbers[1:], self.numbers))) % 5 == 0

    @cached_property
    def is_measure(self) -> bool:
        """Whether it holds fractions or dates, which are ids only if two columns do."""
        return self.is_date or (self.is_numeric and not self.is_whole)

    @cached_property
    def doubt(self) -> float:
        """The points against its being an end, from its own name and values."""
        rows, kinds = len(self.cells), len(self.distinct) or 1
        few = 2.5 if kinds <= min(3, rows / 10) else 2.5 - 0.6 * math.log2(kinds)
        could_be_time = self.hint != "ids"
        # In a sample of a long table, ids may well be all distinct. In a whole table they seldom are.
        unique = 1 if not 6 < rows < SAMPLE_ROWS else 2 if rows < 20 else 2.5
        signs = (
            (self.is_measure or self.hint == "no end", 4),
            (could_be_time and self.is_timestamp, 3 + (self.numbers == self.ordered)),
            (self.is_counter or self.hint == "categories", 3),
            (self.hint == "keys" and kinds == rows, 3),
            (could_be_time and (self.is_year or self.is_clock), 2.5),
            (self.is_handful, few),
            (self.is_unique, unique),
        )
        return max((points for found, points in signs if found), default=0)

    @property
    def weight_likeness(self) -> float:
        """The points for its being the weight, where it follows two columns that could be the ends."""
        if self.hint == "ids" or not self.is_numeric:
            return 0
        if not self.is_whole or self.ordered[0] < 0 or "." in self.values[0]:
            return 4
        lowest, middle, highest = self.ordered[0], self.ordered[len(self.ordered) // 2], self.ordered[-1]
        return 3 if middle <= 10 else 2 if 4 * lowest < highest else 1

    @cached_property
    def forms(self) -> set[str]:
        """Its first values without their digits: "user12" and "user7" have one form."""
        return set(re.sub(r"\d+", "0", "\n".join(self.values[:64])).split("\n"))


class Reading(NamedTuple):
    points: float
    source: int
    target: int
    is_credible: bool
    """Whether the pair would do as the ends if it had no rival."""


def sharing(one: Column, other: Column) -> float:
    """Return from 0 to 1 how much two columns draw on the same ids.

    In a sample of a large graph few ids recur, so numbers are compared by their range, and text by its form
    as well as by its values.
    """
    # A copy of a column is not its other end.
    if not (one.values and other.values) or one.cells == other.cells:
        return 0
    if one.is_whole and other.is_whole:
        inside = _share_in_range(one, other), _share_in_range(other, one)
        # The start of a sorted file shows only the lowest of its sources.
        return max(min(inside), 0.45 * inside[0] if one.rises and len(one.distinct) > _HANDFUL else 0)
    common = len(one.distinct & other.distinct) / min(len(one.distinct), len(other.distinct))
    lengths = {len(value) for column in (one, other) for value in column.values[:64]}
    alike = (one.forms == other.forms and len(one.forms) < 4) or (len(lengths) == 1 and min(lengths) > 7)
    return max(min(1, 1.5 * math.sqrt(common)), 0.6 * alike)


def _share_in_range(one: Column, other: Column) -> float:
    """Return the share of a column's numbers that lie among another's, leaving out that one's extremes."""
    extremes = len(other.ordered) // 40
    low, high = other.ordered[extremes], other.ordered[-1 - extremes]
    return (bisect_right(one.ordered, high) - bisect_left(one.ordered, low)) / len(one.ordered)


def best_readings(columns: dict[int, Column]) -> list[Reading]:
    """Weigh each pair of the columns, which are given by their places.

    Return the best reading and those that it does not clearly beat, from left to right.
    """
    possible = [
        index
        for index, column in columns.items()
        if column.values and not column.is_measure and column.hint != "no end"
    ]
    places = (possible if len(possible) > 1 else list(columns))[:_MOST_COLUMNS]
    readings = [
        _weigh(columns, source, target, leads=second == 1, apart=second > first + 1, width=len(places))
        for (first, source), (second, target) in combinations(enumerate(places), 2)
    ]
    most = max(reading.points for reading in readings)
    first, *rivals = (reading for reading in readings if reading.points > most - _MARGIN + 1e-9)
    return [first, *(rival for rival in rivals if not _make_one_graph(columns, first, rival))]


def _weigh(
    columns: dict[int, Column], source: int, target: int, *, leads: bool, apart: bool, width: int
) -> Reading:
    """Weigh one pair, which `leads` the `width` columns that could be ends, or has some of them between."""
    one, other, rows = columns[source], columns[target], len(columns[source].cells)
    shared, doubt = sharing(one, other), one.doubt + other.doubt
    # The more other columns there are, the likelier it is that the doubts are right after all.
    doubt *= 1 - _explained_doubt(one, other, shared, leads=leads) * (1 if width <= 3 else 0.5)
    points = max(0, SHARING_POINTS * shared + _loop_points(one, other)) - doubt - _repeat_points(one, other)
    if leads:
        # Most tables start with their ends, and a few rows seldom say otherwise.
        points += 1 if rows > 3 else _MARGIN if doubt or rows == 3 else SHARING_POINTS
    else:
        has_later_weight = target + 1 in columns and columns[target + 1].weight_likeness == 4
        points -= other.weight_likeness / (1 + has_later_weight) + apart
    if leads and width <= 3 and not (one.is_unique and other.is_unique and rows > 6):
        # Each side of a small bipartite graph is a handful of ids, so the doubts are not added. The first
        # column's counts in full if another column could take its place.
        doubt = min(doubt, max(one.doubt - (width == 2 or rows <= 5), other.doubt - 1))
    # A few values in no order, all down a long table, are categories. Sources that few would be sorted.
    starts_with_categories = width > 2 and 1 < len(one.distinct) <= min(_HANDFUL, rows / 20) and not one.rises
    is_credible = shared >= 0.5 or (doubt <= _MOST_DOUBT and not starts_with_categories)
    return Reading(points, source, target, is_credible)


def _make_one_graph(columns: dict[int, Column], *readings: Reading) -> bool:
    """Whether two readings differ only in what they call each vertex, as its number and its name do."""
    one, other = (columns[reading.source].cells + columns[reading.target].cells for reading in readings)
    return len(set(one)) == len(set(other)) == len(set(zip(one, other, strict=False))) < 0.75 * len(one)


def _explained_doubt(one: Column, other: Column, shared: float, *, leads: bool) -> float:
    """Return the share of the doubts about two columns that the shape of a graph explains."""
    is_path = len(one.cells) > 2 and one.cells[1:] == other.cells[:-1]
    is_star = any(
        hub.is_constant and len(leaves.distinct) == len(leaves.values) and hub.is_whole == leaves.is_whole
        for hub, leaves in ((one, other), (other, one))
    )
    if is_path or (is_star and leads and max(one.doubt, other.doubt) < 4):
        return 1
    # Ids may look like times or fractions, or never recur in the sample, but then both ends do.
    if one.doubt == other.doubt and not (one.is_handful or other.is_handful) and (leads or one.doubt < 3):
        return min(1, 2 * shared)
    return 0


def _loop_points(one: Column, other: Column) -> float:
    """Give points for making fewer loops than two unrelated columns would, and take some for as many."""
    if one.distinct.isdisjoint(other.distinct):
        return 0
    rows, loops, counts = len(one.cells), sum(map(eq, one.cells, other.cells)), Counter(other.values)
    if 2 * loops > rows > 1:
        return -SHARING_POINTS
    by_chance = sum(filter(None, map(counts.get, one.values))) / rows
    # The log-likelihood ratio, if ends make a loop a tenth as often as chance would.
    return min(max(0.9 * by_chance - math.log(10) * loops, -2), 2)


def _repeat_points(one: Column, other: Column) -> float:
    """Return the points against a pair whose rows repeat, as those of a tenant and a source do."""
    return 1.5 * (1 - len(set(zip(one.cells, other.cells, strict=False))) / max(len(one.cells), 1))


def adjacent_sharing(rows: Sequence[Sequence[str]]) -> float:
    """Return how much the two neighbouring columns that are most alike share ids, among a table's first."""
    columns = [Column(list(cells)) for cells in zip(*(row[:4] for row in rows), strict=False)]
    return max((sharing(*pair) for pair in pairwise(columns)), default=0)
