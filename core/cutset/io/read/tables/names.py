"""What the names in a table's header say about its columns."""

import re
from collections.abc import Sequence

from cutset.core.errors import ParameterError, unknown_name
from cutset.io.read.tables.ends import NameHint
from cutset.io.text.messages import shown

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
WEIGHT_NAMES = [
    {"weight", "weights", "edgeweight"},
    {"combinedscore"},
    {"value", "count", "score", "strength", "w", "wt", "freq", "frequency", "similarity", "intensity"},
]
"""Sets of normalised names for the column of weights, from the most certain to the least."""
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\dA-Z_]+")
_TIME_WORD = re.compile(
    r"(?:unix|start|end|date|event|birth)?(?:time|timestamp|date|year)s?|ts|epoch|created(?:at|on)?"
)
_QUANTITY_WORD = re.compile(r"rating|stars|amount|quantity|qty|price|cost|distance|duration|length|total|num")
_CATEGORY_WORD = re.compile(r"type|kind|label|relation(?:ship)?|interaction|tenant|layer|sign")
_ROW_NAME = re.compile(r"|index|idx|unnamed0|(?:edge|row|interaction|record)(?:id|no|num|number)")


def normalised(name: str) -> str:
    """Reduce a column's name to what matters for recognising it: "Source ID" is "sourceid"."""
    return re.sub(r"[\W_]+", "", name.casefold())


def find_ends(names: Sequence[str]) -> tuple[int, int] | None:
    """Return the source and target columns, if they have a known pair of names."""
    # Neo4j writes "name:START_ID(Person)".
    exact = [
        normalised(re.sub(r"^.*:(START_ID|END_ID)\b.*", r"\1", name) if ":" in name else name)
        for name in names
    ]
    for keys in (exact, [_ID_AFFIX.sub("", name) for name in exact]):
        for source, target in _END_NAMES:
            # Columns named just "start" and "end" are times, unless "start" is the first column.
            if source in keys and target in keys and (source != "start" or "start" not in exact[1:]):
                return keys.index(source), keys.index(target)
    return None


def find_numbered_ends(names: Sequence[str]) -> tuple[int, int] | None:
    """Return columns named like protein1 and protein2. Such names can also be ids in a row of data."""
    keys = [normalised(name) for name in names]
    # BioGRID has "Entrez Gene Interactor A".
    keys = [re.sub(r"^.+(?=interactor[ab]$)", "", key) for key in keys]
    for index, key in enumerate(keys):
        if match := _NUMBERED_END.fullmatch(key):
            entity, number, suffix = (part for part in match.groups() if part is not None)
            if (partner := entity + {"1": "2", "a": "b"}[number] + suffix) in keys:
                return index, keys.index(partner)
    return next(((keys.index(a), keys.index(b)) for a, b in ("uv", "ij") if a in keys and b in keys), None)


def is_weight_name(name: str) -> bool:
    is_known = any(normalised(name) in tier for tier in WEIGHT_NAMES)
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


def name_hint(name: str) -> NameHint:
    """Return what a column's name says that it holds."""
    words = _split_name(name) or [""]
    if _ROW_NAME.fullmatch(normalised(name)) or is_weight_name(name) or is_time_name(name):
        return "no end"
    if words == ["id"]:
        return "keys"
    if _CATEGORY_WORD.fullmatch(words[0]) or _CATEGORY_WORD.fullmatch(words[-1]):
        return "categories"
    return "ids" if is_id_name(name) else "no end" if _QUANTITY_WORD.fullmatch(words[-1]) else None
