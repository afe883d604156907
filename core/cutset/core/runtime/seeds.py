"""Random streams that depend only on the job's seed and a task's place in the job."""

from hashlib import blake2b
from secrets import randbits

import numpy as np
from numpy.typing import NDArray

MAX_SEED = 2**63 - 1


def draw_seed() -> int:
    """Return a new seed. It is short enough to type, and for JavaScript and NumPy's old generator to take."""
    return randbits(31)


def random_state(seed: int, *place: int | str) -> NDArray[np.uint64]:
    """Return the state of the stream at `place`, for a kernel or for `numpy.random.default_rng`."""
    digest = blake2b("/".join(map(str, (seed, *place))).encode(), digest_size=8).digest()
    return np.array([int.from_bytes(digest, "little")], np.uint64)
