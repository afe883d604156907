"""Write one night's export of a made-up network of followers: `python follows.py NIGHT FILE.parquet`.

There are eight circles of fifty users. Each night from the second, ten users join and three change circle.
On the third, the circle of user200 to user249 splits in two.
"""

import sys
from itertools import combinations
from pathlib import Path
from random import Random

import pyarrow as pa
import pyarrow.parquet as pq


def circle(user: int, night: int) -> int:
    if user < 3 * (night - 1):
        return 4
    if night >= 3 and 230 <= user < 250:
        return 8
    return user // 50 % 8


def main() -> None:
    night, path = int(sys.argv[1]), Path(sys.argv[2])
    chance = Random(night).random
    pairs = [
        {"follower": f"user{one}", "followed": f"user{other}"}
        for one, other in combinations(range(390 + 10 * night), 2)
        if chance() < (0.5 if circle(one, night) == circle(other, night) else 0.005)
    ]
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.Table.from_pylist(pairs), path)


if __name__ == "__main__":
    main()
