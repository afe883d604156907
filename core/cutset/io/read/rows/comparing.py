"""Comparing an Arrow column with constants, exactly, whatever the width and the scale of its type."""

from collections.abc import Sequence
from decimal import Decimal
from fractions import Fraction
from math import ceil, floor
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from cutset.io.text.arrays import is_text

Mask = NDArray[np.bool_]
_FUNCTIONS = {"<": "less", "<=": "less_equal", ">": "greater", ">=": "greater_equal", "in": "equal"}


def as_mask(flags: pa.Array) -> Mask:
    return np.asarray(flags.fill_null(False).to_numpy(zero_copy_only=False))


def compare(values: pa.Array, operator: str, constants: Sequence[Any]) -> Mask:
    """Return which values are `in` the constants, or in the order `operator` to the only one. No null is.

    The constants are text for a column of text, and else of the type `Decimal`.
    """
    kind = values.type
    if is_text(kind):
        return _apply(values, operator, constants)
    if pa.types.is_floating(kind):
        # Adding zero turns -0.0 into 0.0, which a list would not match.
        values = pc.add(values, pa.scalar(0, kind)) if len(constants) > 1 else values
        return _apply(values, operator, [float(constant) + 0.0 for constant in constants])
    if pa.types.is_decimal(kind):
        scale, lowest, highest = kind.scale, 1 - 10**kind.precision, 10**kind.precision - 1
        values = values.cast(pa.decimal128(kind.precision, scale)) if kind.bit_width < 128 else values
    else:
        scale, lowest = 0, -(2 ** (kind.bit_width - 1)) if pa.types.is_signed_integer(kind) else 0
        highest = lowest + 2**kind.bit_width - 1
    scaled = [Fraction(constant) * Fraction(10) ** scale for constant in constants]
    if operator == "in":
        steps = [int(step) for step in scaled if step.denominator == 1 and lowest <= step <= highest]
    else:
        steps = [ceil(scaled[0]) if operator in ("<", ">=") else floor(scaled[0])]
        if not lowest <= steps[0] <= highest:
            all_pass = (steps[0] > highest) == operator.startswith("<")
            return as_mask(values.is_valid()) if all_pass else np.zeros(len(values), bool)
    is_decimal = pa.types.is_decimal(kind)
    return _apply(values, operator, [Decimal(f"{step}e{-scale}") for step in steps] if is_decimal else steps)


def _apply(values: pa.Array, operator: str, constants: Sequence[Any]) -> Mask:
    typed = pa.array(constants, values.type)
    if len(typed) == 1:
        return as_mask(pc.call_function(_FUNCTIONS[operator], [values, typed[0]]))
    return as_mask(pc.is_in(values, typed))
