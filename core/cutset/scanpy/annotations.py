"""Choosing cells from `obs`, and writing clusters there, under scanpy's conventions."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from natsort import natsorted
from numpy.typing import NDArray

from cutset.core.errors import ParameterError, unknown_name


class Restriction(NamedTuple):
    """The cells of some categories, which are clustered again while the others keep their labels."""

    labels: NDArray[np.object_]
    """Every cell's category, as text."""
    chosen: NDArray[np.bool_]
    prefix: str


def restriction(obs: Any, key: str, categories: Sequence[str]) -> Restriction:
    if key not in obs:
        raise unknown_name("column of obs", key, map(str, obs.columns))
    names = [categories] if isinstance(categories, str) else list(categories)
    if not names or not all(isinstance(name, str) for name in names):
        raise ParameterError(f"restrict_to needs categories as text, such as ['1'], not {categories!r}")
    column = obs[key].astype("category").cat
    known = list(map(str, column.categories))
    for name in names:
        if name not in known:
            raise unknown_name(f"category of {key}", name, known)
    # The code of a missing value is −1.
    labels = np.array([*known, None], object)[column.codes]
    if not (chosen := np.isin(column.codes, list(map(known.index, names)))).any():
        raise ParameterError(f"restrict_to chooses no cell: none has {key} in {names}")
    return Restriction(labels, chosen, f"{'-'.join(names)},")


def as_categorical(clusters: NDArray[np.int64], within: Restriction | None) -> Any:
    """Return clusters that are numbered from 0 as a column of text, with its categories in natural order."""
    count = int(clusters.max()) + 1
    if within is None:
        return pd.Categorical.from_codes(clusters, dtype=_numerals(count), validate=False)
    labels = within.labels.copy()
    labels[within.chosen] = np.array([f"{within.prefix}{number}" for number in range(count)], object)[
        clusters
    ]
    return pd.Categorical(labels, natsorted(set(labels) - {None}))


@lru_cache(64)
def _numerals(count: int) -> Any:
    return pd.CategoricalDtype(list(map(str, range(count))))
