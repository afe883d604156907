"""Skipping the parts of a table that can hold no chosen row.

A key rules a part out only by a condition on that very column. A folder named for a day says nothing sure of
another column's times, since events arrive late, so the statistics of that column decide.
"""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import compress

import numpy as np
import pyarrow as pa

from cutset.core.errors import InputError
from cutset.io.read.options import ReadOptions
from cutset.io.read.rows.comparing import Mask, as_mask
from cutset.io.read.rows.predicates import Predicate, described, predicates_of
from cutset.io.read.rows.row_groups import plan_groups
from cutset.io.read.sources.folders import hive_keys
from cutset.io.read.sources.origins import Listing, Origin
from cutset.io.read.sources.parts import Parts
from cutset.io.read.tables.conversions import decode_column
from cutset.io.text.messages import counted, shown


class PartSkipper:
    """The `PartFilter` of some reading options."""

    def __init__(self, options: ReadOptions) -> None:
        self._predicates = predicates_of(options)

    def relevant(self, files: Listing) -> Listing:
        return dict(compress(files.items(), self._allowed_by_keys(hive_keys(list(files)), len(files))))

    def choose(self, parts: Parts, origin: Origin) -> Parts:
        """Leave out the parts that their keys, a log's statistics or their footers rule out."""
        kept = self._allowed_by_keys(parts.keys, len(parts.sizes))
        for predicate in self._predicates:
            if predicate.column in parts.bounds and predicate.column not in parts.keys:
                with suppress(InputError):
                    kept &= predicate.may_pass(*parts.bounds[predicate.column])
        parts = _only(parts, kept, self._predicates)
        stored = stored_predicates(parts, [(each.column, each) for each in self._predicates])
        if not stored or (parts.schema is None and any(map(_is_named_as_text, parts.sizes))):
            return parts
        footers = list(origin.read_footers(parts.sizes))
        plans = iter(plan_groups([footer for footer in footers if footer is not None], stored))
        kept = np.array([footer is None or bool(next(plans)) for footer in footers], bool)
        return _only(parts, kept, self._predicates)

    def _allowed_by_keys(self, keys: Mapping[str, pa.Array], parts: int) -> Mask:
        allowed = np.ones(parts, bool)
        for predicate in self._predicates:
            if (values := keys.get(predicate.column)) is not None:
                # The reader reports a condition that does not fit its column, once it knows the real type.
                with suppress(InputError):
                    outcome = predicate.test(decode_column(values))
                    # A part that is in no folder of this key may hold the column itself.
                    allowed &= outcome.passed | outcome.unreadable | as_mask(values.is_null())
        return allowed


def passing_keys(parts: Parts, named: Iterable[tuple[str, Predicate]], schema: pa.Schema) -> dict[str, Mask]:
    """Return, for each key that is tested, the parts whose value of it passes every test."""
    passes: dict[str, Mask] = {}
    for name, predicate in named:
        if name in parts.keys:
            is_typed_alike = parts.keys[name].type == schema.field(name).type
            passed = predicate.test(decode_column(parts.keys[name])).passed if is_typed_alike else False
            passes[name] = passes.get(name, np.ones(len(parts.sizes), bool)) & passed
    return passes


def settle_by_keys(parts: Parts, options: ReadOptions) -> tuple[Parts, ReadOptions]:
    """Apply the conditions on keys that will not be columns. Return the parts, and the other conditions."""
    predicates, kept = predicates_of(options), np.ones(len(parts.sizes), bool)
    settled = [predicate for predicate in predicates if predicate.column in parts.keys]
    for predicate in settled:
        outcome = predicate.test(keys := parts.keys[predicate.column])
        if outcome.unreadable.any():
            raise InputError(predicate.cause(keys[int(outcome.unreadable.argmax())].as_py()))
        kept &= outcome.passed
    left = [each.condition.text for each in predicates if each not in settled and not each.is_window]
    changes = {"where": " and ".join(left) or None}
    if options.time_column in parts.keys:
        changes |= dict.fromkeys(("time_column", "window", "until"))
    return _only(parts, kept, settled), options.model_copy(update=changes)


def stored_predicates(parts: Parts, named: Iterable[tuple[str, Predicate]]) -> list[tuple[str, Predicate]]:
    """Return the predicates that the parts' footers can decide, with their columns' names there."""
    stored = ((parts.stored_as.get(name, name), each) for name, each in named if name not in parts.keys)
    return [(name, predicate) for name, predicate in stored if isinstance(name, str)]


def _is_named_as_text(name: str) -> bool:
    return any(suffix in name.lower().rpartition("/")[2] for suffix in (".csv", ".tsv", ".json", ".txt"))


def _only(parts: Parts, kept: Mask, predicates: Sequence[Predicate]) -> Parts:
    if kept.all():
        return parts
    if not kept.any():
        names = list(parts.sizes)
        raise InputError(
            f"no row is left: none has {described(predicates)}, in {counted(len(names), 'part')} "
            f"from {shown(names[0])} to {shown(names[-1])}"
        )
    sizes = dict(compress(parts.sizes.items(), kept))
    return replace(
        parts,
        sizes=sizes,
        keys={key: values.filter(kept) for key, values in parts.keys.items()},
        bounds={name: (low.filter(kept), high.filter(kept)) for name, (low, high) in parts.bounds.items()},
        kept_rows={name: rows for name, rows in parts.kept_rows.items() if name in sizes},
        skipped=parts.skipped + len(kept) - len(sizes),
    )
