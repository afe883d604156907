"""How threads that are inside one kernel share out its steps.

A kernel's work is a series of steps. Each has some parts that may run at once, and then one closing part that
runs alone. A thread takes a part only when it can start it, so none waits for one that is late or absent.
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
_SPINS = 2000


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.gep(data, [context.cast(builder, arguments[1], signature.args[1], types.intp)])


def _observe(_: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, signature, arguments)
        return builder.load_atomic(address, "acquire", array.dtype.bitwidth // 8)

    return array.dtype(array, index), generate


def _exchange(_: Any, array: Any, index: Any, old: Any, new: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, signature, arguments)
        return builder.extract_value(builder.cmpxchg(address, *arguments[2:], "acq_rel", "acquire"), 1)

    return types.boolean(array, index, array.dtype, array.dtype), generate


def _give_way(_: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        name = "SwitchToThread" if os.name == "nt" else "sched_yield"
        builder.call(
            cgutils.get_or_insert_function(builder.module, ir.FunctionType(ir.IntType(32), []), name), []
        )
        return context.get_dummy_value()

    return types.void(), generate


if TYPE_CHECKING:

    def observe(array: NDArray[Any], index: int) -> int:
        """Read an element afresh, and with it all that its writer wrote before."""

    def exchange(array: NDArray[Any], index: Any, old: Any, new: Any) -> bool:
        """Set an element to `new` if it is still `old`, as one act, and tell whether it was."""

    def give_way() -> None:
        """Let another thread have this core."""

else:
    observe, exchange, give_way = intrinsic(_observe), intrinsic(_exchange), intrinsic(_give_way)


def open_turns() -> Offsets:
    """Return the counters that the threads of one call share."""
    return np.zeros(2, np.int64)


def abandon(turns: Offsets) -> None:
    """Send every thread past the last step, as one that has failed will never finish its part."""
    turns[_TAKEN], turns[_DONE] = 2**60, 2**61


@inline
def take_turn(turns: Offsets, parts: int) -> tuple[int, int]:
    """Wait for a part that can start, and return its step and its number. Number `parts` closes the step."""
    waited = 0
    while True:
        turn = observe(turns, _TAKEN)
        step, part = divmod(turn, parts + 1)
        if observe(turns, _DONE) >= (turn if part == parts else turn - part):
            if exchange(turns, _TAKEN, turn, turn + 1):
                return step, part
        else:
            waited += 1
            if waited > _SPINS:
                give_way()


@inline
def end_turn(turns: Offsets) -> None:
    """Count a part as done. Every part that was taken must be, even one past the end of the work."""
    while True:
        done = observe(turns, _DONE)
        if exchange(turns, _DONE, done, done + 1):
            return
