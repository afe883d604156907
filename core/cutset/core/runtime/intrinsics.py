"""Small pieces that every kernel may use: the stop flag, prefetching, weights and random numbers."""

from typing import TYPE_CHECKING, Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from cutset.core.arrays import Flags, Indices
from cutset.core.runtime.jit import inline, kernel

Random = NDArray[np.uint64]
"""The state of a random stream: one word, from `cutset.core.runtime.seeds.random_state`."""


def _stopped(_: Any, flag: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        # An ordinary load would be hoisted out of the loop that polls it.
        return builder.icmp_unsigned("!=", builder.load_atomic(data, "monotonic", 1), ir.IntType(8)(0))

    return types.boolean(flag), generate


def _prefetch(_: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        offset = context.cast(builder, arguments[1], signature.args[1], types.intp)
        address = builder.bitcast(builder.gep(data, [offset]), cgutils.voidptr_t)
        word = ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, word, word, word])
        hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(hint, [address, word(0), word(3), word(1)])
        return context.get_dummy_value()

    return types.void(array, index), generate


if TYPE_CHECKING:

    def stopped(flag: Flags) -> bool:
        """Read `Stop.flag` afresh. A kernel that sees it set returns, and its caller raises."""

    def prefetch(array: NDArray[Any], index: int | np.integer[Any]) -> None:
        """Start loading an element, counted in memory order. Any index is harmless."""

else:
    stopped = intrinsic(_stopped)
    prefetch = intrinsic(_prefetch)


@inline
def weight_at(weights: NDArray[Any], entry: int | np.integer[Any]) -> float:
    """Return an entry's weight, where an empty array stands for all ones."""
    return np.float64(weights[np.uint64(entry)]) if weights.size else 1.0


@inline
def random_bits(state: Random) -> np.uint64:
    """Advance the stream and return 64 bits (SplitMix64; Steele, Lea and Flood 2014)."""
    state[0] += np.uint64(0x9E3779B97F4A7C15)
    bits: np.uint64 = state[0]
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@inline
def random_below(state: Random, bound: int) -> int:
    """Return an integer in [0, bound), for a bound below 2³²."""
    return np.int64(((random_bits(state) >> np.uint64(32)) * np.uint64(bound)) >> np.uint64(32))  # type: ignore[return-value]


@inline
def random_unit(state: Random) -> float:
    """Return a float in [0, 1)."""
    return np.float64(np.int64(random_bits(state) >> np.uint64(11))) * 2.0**-53


@kernel
def shuffle(items: Indices, state: Random) -> None:
    """Put `items` in random order, in place."""
    for last in range(items.size - 1, 0, -1):
        other = random_below(state, last + 1)
        items[last], items[other] = items[other], items[last]
