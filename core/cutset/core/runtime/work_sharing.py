"""How threads that are inside one kernel share out its steps.

A kernel's work is a series of steps. Each has a turn for each of its chunks, which may run at once, and then
a closing turn that runs alone. A thread takes a turn only when it can start it, so none waits for a thread
that is late or absent.
"""

import os
from typing import TYPE_CHECKING, Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from cutset.core.arrays import Offsets
from cutset.core.runtime.jit import inline

_TAKEN, _DONE = 0, 1
"""The shared counters: the turns that have been taken, and those that are done."""
_SPINS = 2000
"""How often a waiting thread polls before it starts to yield its core."""


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.gep(data, [context.cast(builder, arguments[1], signature.args[1], types.intp)])


def _load_acquire(_: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, signature, arguments)
        return builder.load_atomic(address, "acquire", array.dtype.bitwidth // 8)

    return array.dtype(array, index), generate


def _compare_and_swap(_: Any, array: Any, index: Any, old: Any, new: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, signature, arguments)
        return builder.extract_value(builder.cmpxchg(address, *arguments[2:], "acq_rel", "acquire"), 1)

    return types.boolean(array, index, array.dtype, array.dtype), generate


def _yield_core(_: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        name = "SwitchToThread" if os.name == "nt" else "sched_yield"
        builder.call(
            cgutils.get_or_insert_function(builder.module, ir.FunctionType(ir.IntType(32), []), name), []
        )
        return context.get_dummy_value()

    return types.void(), generate


if TYPE_CHECKING:

    def load_acquire(array: NDArray[Any], index: int) -> int:
        """Read an element afresh, and with it all that its writer wrote before."""

    def compare_and_swap(array: NDArray[Any], index: Any, old: Any, new: Any) -> bool:
        """Set an element to `new` if it is still `old`, atomically, and tell whether it was."""

    def yield_core() -> None:
        """Let another thread have this core."""

else:
    load_acquire, yield_core = intrinsic(_load_acquire), intrinsic(_yield_core)
    compare_and_swap = intrinsic(_compare_and_swap)


def open_turns() -> Offsets:
    """Return the counters that the threads of one call share."""
    return np.zeros(2, np.int64)


def abandon(turns: Offsets) -> None:
    """Send every thread past the last step, as one that has failed will never finish its turn."""
    turns[_TAKEN], turns[_DONE] = 2**60, 2**61


@inline
def take_turn(turns: Offsets, chunks: int) -> tuple[int, int]:
    """Wait for a turn that can start, and return its step and chunk. Chunk `chunks` closes the step."""
    waited = 0
    while True:
        turn = load_acquire(turns, _TAKEN)
        step, chunk = divmod(turn, chunks + 1)
        if load_acquire(turns, _DONE) >= (turn if chunk == chunks else turn - chunk):
            if compare_and_swap(turns, _TAKEN, turn, turn + 1):
                return step, chunk
        else:
            waited += 1
            if waited > _SPINS:
                yield_core()


@inline
def end_turn(turns: Offsets) -> None:
    """Count a turn as done. Every turn that was taken must be, even one past the end of the work."""
    while True:
        done = load_acquire(turns, _DONE)
        if compare_and_swap(turns, _DONE, done, done + 1):
            return
