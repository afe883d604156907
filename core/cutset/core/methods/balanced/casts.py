"""A cast that keeps each kernel of `balanced` to one compiled signature."""

from collections.abc import Callable
from typing import Any, cast

import numpy as np

int64 = cast(Callable[[Any], int], np.int64)
"""`np.int64`, which mypy takes to return an `int`.

Numba would compile a kernel again for an argument that is a literal or is unsigned.
"""
