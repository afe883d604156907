"""Random streams that depend only on the job's seed and a task's place in the job."""

from hashlib import blake2b

import numpy as np
from numpy.typing import NDArray

MAX_SEED = 2**63 - 1


def random_state(seed: int, *place: int | str) -> NDArray[np.uint64]:
    """Return the state of the stream at `place`, for a kernel or for `numpy.random.default_rng`."""
    digest = blake2b("/".join(map(str, (seed, *place))).encode(), digest_size=8).digest()
    return np.array([int.from_bytes(digest, "little")], np.uint64)
