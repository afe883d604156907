"""Generated events: tenants whose accounts use devices, with planted rings that share a few of them.

`python examples/events.py FOLDER` writes the tutorial's table, with a folder for each of 32 days.
"""

import sys
from datetime import date, timedelta
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

FIRST_DAY = date(2026, 11, 1)


class Tenant(NamedTuple):
    accounts: np.ndarray
    devices: np.ndarray
    """With `accounts`, the pairs that events are drawn from."""
    rings: list[set[int]]


def tenant(accounts, rings, seed, *, loose=False):
    """A ring has 5 to 50 accounts, each on 3 to 5 of the ring's 4 to 8 devices.

    Every account also has one or two devices of its own, one in twenty uses someone else's, and two thirds
    use the device d0. If `loose`, it is 2 to 4 of a ring's 3 to 8 devices, and one in ten uses another's.
    """
    random, everyone = np.random.default_rng(seed), np.arange(accounts)
    shares = 0.4, 0.1 if loose else 0.05, 2 / 3
    second, borrowing, sharing = (everyone[random.random(accounts) < share] for share in shares)
    pairs = [
        (everyone, 1 + everyone),
        (second, 1 + accounts + second),
        (borrowing, 1 + random.integers(accounts, size=len(borrowing))),
        (sharing, np.zeros_like(sharing)),
    ]
    sizes, next_device = random.integers(5, 51, rings), 1 + 2 * accounts
    members = np.split(random.permutation(accounts)[: sizes.sum()], np.cumsum(sizes)[:-1])
    for ring in members:
        own = next_device + np.arange(random.integers(4 - loose, 9))
        next_device += len(own)
        for account in ring:
            used = random.choice(own, min(random.integers(3 - loose, 6 - loose), len(own)), replace=False)
            pairs.append((np.full(len(used), account), used))
    return Tenant(*map(np.concatenate, zip(*pairs, strict=True)), [set(ring.tolist()) for ring in members])


def day_of_events(tenants, day, events_per_pair):
    """Return a day's events, in order of time. `tenants` maps each name to its `Tenant`."""
    random = np.random.default_rng(day.toordinal())
    counts = [random.poisson(events_per_pair, len(own.accounts)) for own in tenants.values()]
    names = np.repeat(np.arange(len(tenants)), [count.sum() for count in counts])
    accounts, devices = (
        np.concatenate([own[end].repeat(count) for own, count in zip(tenants.values(), counts, strict=True)])
        for end in (0, 1)
    )
    order = random.permutation(len(names))
    return pa.table(
        {
            "ts": np.datetime64(day, "us") + np.sort(random.integers(86_400 * 10**6, size=len(order))),
            "tenant": pa.array(list(tenants)).take(names[order]),
            "account": accounts[order],
            "device": pc.binary_join_element_wise("d", pa.array(devices[order]).cast(pa.string()), ""),
            "amount": random.lognormal(3, 1, len(order)).round(2),
        }
    )


def write_events(folder, tenants, days, events_per_pair):
    """Write a part for each of these days, counted from `FIRST_DAY`."""
    for day in (FIRST_DAY + timedelta(number) for number in days):
        (part := folder / f"day={day}").mkdir(parents=True, exist_ok=True)
        pq.write_table(day_of_events(tenants, day, events_per_pair), part / "0.parquet")
    return folder


def recovered(rings, communities):
    """Return the share of the rings that one of these sets of accounts matches with a Jaccard of 0.8."""
    holding = {account: members for members in communities for account in members}
    return np.mean(
        [
            any(
                len(ring & found) >= 0.8 * len(ring | found)
                for found in (holding.get(a, set()) for a in ring)
            )
            for ring in rings
        ]
    )


if __name__ == "__main__":
    shops = {"acme": tenant(2000, 6, seed=1), "globex": tenant(5000, 12, seed=2)}
    write_events(Path(sys.argv[1]), shops, range(32), events_per_pair=0.3)
