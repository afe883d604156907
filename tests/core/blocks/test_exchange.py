"""Records come back from scratch files exactly as they were stored, packed or not."""

import numpy as np
import pytest

from cutset.core.blocks.exchange import MemoryScratch, TaskIO
from cutset.core.executor import Stop

COUNT = 10_000


def round_trip(*arrays, packed=True):
    """Check a record against what is loaded of it, and return its length in bits."""
    task_io = TaskIO(MemoryScratch(), "test", Stop())
    _, record = task_io.save([arrays[::-1], arrays], packed=packed)
    for array, loaded in zip(arrays, task_io.load(record), strict=True):
        assert (loaded.dtype, loaded.shape, loaded.tobytes()) == (array.dtype, array.shape, array.tobytes())
        assert loaded.flags.writeable
    assert task_io.bytes_moved == 2 * record.stop - record.start
    return 8 * (record.stop - record.start)


@pytest.mark.parametrize("dtype", [np.uint32, np.uint64])
@pytest.mark.parametrize("length", [512, 4095, 4096, 4097, COUNT])
def test_integers_of_every_width_are_restored(dtype, length):
    random, bits = np.random.default_rng(length), np.iinfo(dtype).bits
    for width in range(bits + 1):
        values = random.integers(2**width, size=length, dtype=dtype)
        high = values << dtype(min(bits - width, bits - 1))
        round_trip(
            values, np.sort(values), ~values, high, np.sort(high), np.full(length, 2**width - 1, dtype)
        )


@pytest.mark.parametrize("packed", [False, True])
def test_any_type_and_shape_is_restored(packed):
    random = np.random.default_rng(0)
    odd = random.choice([0.0, -0.0, np.nan, np.inf, -np.inf, 5e-324, -1.5], COUNT)
    frozen = np.frombuffer(random.bytes(4 * COUNT), np.float32)
    signed = random.integers(-5, 5, COUNT)
    table = random.normal(size=(COUNT, 3))
    others = signed > 0, signed.astype(np.int16), signed[:7], np.empty(0), np.empty((0, 2), np.uint32)
    round_trip(odd, frozen, signed, np.sort(signed), table, table[::2, 1], *others, packed=packed)


def test_values_take_about_the_bits_that_they_need():
    random = np.random.default_rng(0)
    counts = random.integers(30, size=COUNT)
    for array, bits in [
        (random.integers(10**6, size=COUNT, dtype=np.uint32), 20),
        (counts + 10**15, 5),
        (np.cumsum(counts), 5),
        (np.arange(COUNT), 1),
        (counts / 2, 7),
        (np.zeros(COUNT), 0),
    ]:
        assert round_trip(array) <= (bits + 1) * COUNT
