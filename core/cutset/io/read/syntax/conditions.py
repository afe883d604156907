"""Parsing the option `where`. The text is only ever split into names, operators and values."""

import re
from collections import deque
from typing import NamedTuple

from cutset.io.text.messages import shown

MAX_CONDITIONS = 100
_WORD = re.compile(r"[\w.:+\-/@]+")
_TOKEN = re.compile(rf"""'(?:[^']|'')*+'|"(?:[^"]|"")*+"|`(?:[^`]|``)*+`|[<>!=]=|<>|{_WORD.pattern}|\S""")
_OPERATORS = {
    "=": "in",
    "==": "in",
    "!=": "not in",
    "<>": "not in",
    "<": "<",
    "<=": "<=",
    ">": ">",
    ">=": ">=",
}
_BRACKETS = {"(": ")", "[": "]"}


class Value(NamedTuple):
    text: str
    quote: str = ""
    """The mark that it was written between, if any."""


class Comparison(NamedTuple):
    operator: str
    """<, <=, >, >=, `in`, `not in`, `is null` or `is not null`. Equality is `in` with one value."""
    values: tuple[Value, ...] = ()


class Condition(NamedTuple):
    column: str
    comparisons: tuple[Comparison, ...]
    text: str
    """As it can be parsed again."""


def parse_where(text: str) -> list[Condition]:
    """Return the conditions, all of which a row must meet. Raises a `ValueError` that names the mistake."""
    if "\0" in text:
        raise ValueError("it holds a NUL character")
    tokens = _Tokens(text)
    conditions = [_bracketed(tokens)]
    while tokens.left:
        if tokens.accept("or"):
            raise ValueError(
                "conditions are joined only by 'and'; for several values, write COLUMN in (A, B)"
            )
        tokens.expect("and")
        conditions.append(_bracketed(tokens))
    if tokens.depth:
        raise tokens.unexpected("')'")
    if len(conditions) > MAX_CONDITIONS:
        raise ValueError(f"it has over {MAX_CONDITIONS} conditions; for many values, write COLUMN in (A, B)")
    return conditions


class _Tokens:
    def __init__(self, text: str) -> None:
        self.left = deque[str](_TOKEN.findall(text))
        self.taken: list[str] = []
        self.depth = 0
        """How many brackets around conditions are open."""

    def peek(self, ahead: int = 0) -> str:
        return self.left[ahead] if len(self.left) > ahead else ""

    def take(self) -> str:
        self.taken.append(self.left.popleft())
        return self.taken[-1]

    def accept(self, word: str) -> bool:
        return self.peek().lower() == word and bool(self.take())

    def expect(self, word: str) -> None:
        if not self.accept(word):
            raise self.unexpected(repr(word))

    def term(self, what: str) -> Value:
        """Take a word, or text in quotes."""
        token = self.peek()
        if _WORD.fullmatch(token):
            return Value(self.take())
        if token in ("'", '"', "`"):
            raise ValueError(f"the quotation mark {token} is not closed")
        if len(token) < 2 or token[0] not in "'\"`":
            raise self.unexpected(what)
        return Value(self.take()[1:-1].replace(2 * token[0], token[0]), token[0])

    def unexpected(self, what: str) -> ValueError:
        after = f" after {shown(self.taken[-1])}" if self.taken else ""
        return ValueError(f"expected {what}{after}, not {shown(self.peek()) if self.left else 'the end'}")


def _bracketed(tokens: _Tokens) -> Condition:
    """Take a condition and any brackets around it, which change nothing where all are joined by `and`."""
    while tokens.accept("("):
        tokens.depth += 1
    condition = _condition(tokens)
    while tokens.depth and tokens.accept(")"):
        tokens.depth -= 1
    return condition


def _condition(tokens: _Tokens) -> Condition:
    start = len(tokens.taken)
    column = tokens.term("a column").text
    return Condition(column, tuple(_comparisons(tokens)), " ".join(tokens.taken[start:]))


def _comparisons(tokens: _Tokens) -> list[Comparison]:
    if tokens.peek() in _OPERATORS:
        return [Comparison(_OPERATORS[tokens.take()], (_value(tokens),))]
    if tokens.accept("is"):
        operator = "is not null" if tokens.accept("not") else "is null"
        tokens.expect("null")
        return [Comparison(operator)]
    if tokens.accept("between"):
        lowest = _value(tokens)
        tokens.expect("and")
        return [Comparison(">=", (lowest,)), Comparison("<=", (_value(tokens),))]
    if tokens.accept("not"):
        tokens.expect("in")
        return [Comparison("not in", _list(tokens))]
    if tokens.accept("in"):
        return [Comparison("in", _list(tokens))]
    raise tokens.unexpected("=, !=, <, <=, >, >=, between, in, not in, is null or is not null")


def _list(tokens: _Tokens) -> tuple[Value, ...]:
    if tokens.peek() not in _BRACKETS:
        raise tokens.unexpected("a list in brackets")
    closing, values = _BRACKETS[tokens.take()], [_value(tokens)]
    while tokens.accept(","):
        values.append(_value(tokens))
    tokens.expect(closing)
    return tuple(values)


def _value(tokens: _Tokens) -> Value:
    if tokens.peek().lower() == "null":
        raise ValueError("nothing equals null; write COLUMN is null, or COLUMN is not null")
    if tokens.peek().lower() in ("date", "timestamp") and tokens.peek(1).startswith("'"):
        tokens.take()
    return tokens.term("a value")
