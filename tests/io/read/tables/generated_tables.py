"""Random edge tables whose meaning is known: ordinary ones, and ones with a column that misleads."""

from dataclasses import dataclass
from itertools import accumulate

import networkx as nx


@dataclass
class Table:
    about: str
    names: list | None
    rows: list
    ends: tuple
    weight: int | None = None

    def text(self, delimiter):
        return "".join(
            delimiter.join(map(str, row)) + "\n" for row in [*filter(None, [self.names]), *self.rows]
        )


def _pairs(random, shape, order):
    seed = random.randrange(10**6)
    if shape == "bipartite":
        items = max(3, order // random.choice([1, 2, 5]))
        return sorted({(random.randrange(order), order + random.randrange(items)) for _ in range(3 * order)})
    if shape == "log":
        return [(random.randrange(order), random.randrange(order)) for _ in range(4 * order)]
    if shape == "tree":
        return [(child, random.randrange(child)) for child in range(1, order)]
    graph = {
        "random": lambda: nx.gnm_random_graph(order, random.choice([2, 5]) * order, seed),
        "hubs": lambda: nx.barabasi_albert_graph(order, 2, seed),
        "arcs": lambda: nx.gnm_random_graph(order, 3 * order, seed, directed=True),
        "cliques": lambda: nx.ring_of_cliques(max(2, order // 5), random.choice([3, 5])),
        "star": lambda: nx.star_graph(order),
        "path": lambda: nx.path_graph(order),
        "cycle": lambda: nx.cycle_graph(order),
    }[shape]()
    return list(graph.edges)


def _edges(random, shape, orders):
    """Return a description and the ends of some edges, in one of several styles of id and orders of rows."""
    order = random.choice(orders)
    pairs = _pairs(random, shape, order)
    if shuffled := random.random() < 0.4:
        random.shuffle(pairs)
    styles = {
        "from 0": lambda number, _: number,
        "from 1": lambda number, _: number + 1,
        "offset": lambda number, side: number + 5000 + 1000 * side,
        "scattered": lambda number, _: pow(number + 50, 5, 999_983),
        "prefixed": lambda number, side: f"{'ui'[side]}{number}",
        "words": lambda number, _: "".join("aeioubklmn"[int(digit)] for digit in str(number * 37 + 111)),
    }
    style, two_kinds = random.choice(list(styles)), shape == "bipartite"
    other = random.choice([style, style, "from 1", "prefixed"]) if two_kinds else style
    lowest = order if two_kinds and other == "from 1" else 0
    ends = [(styles[style](u, 0), styles[other](v - lowest, two_kinds)) for u, v in pairs]
    return f"{shape} of {order}, ids {style} and {other}, {shuffled=}", ends


WEIGHTS = {
    "ones": lambda random: 1,
    "ratings": lambda random: random.randint(1, 5),
    "counts": lambda random: int(random.paretovariate(1.2)),
    "percent": lambda random: random.randint(1, 100),
    "scores": lambda random: random.randint(150, 999),
    "fractions": lambda random: round(random.uniform(0.01, 9), 3),
    "floats": lambda random: float(random.randint(1, 9)),
}
GRAPHS = ["random", "hubs", "arcs", "cliques", "log"]


def ordinary_table(random, orders=(4, 6, 10, 34, 100, 400)):
    """Return two ends, and perhaps a weight or a label."""
    about, ends = _edges(
        random, random.choice([*GRAPHS, "star", "path", "cycle", "tree", *["bipartite"] * 3]), orders
    )
    third = random.choice([None, "label", *WEIGHTS])
    names = ["caller", "callee", "kin" if third == "label" else "minutes"][: 2 + bool(third)]
    if third in WEIGHTS:
        rows = [(*pair, WEIGHTS[third](random)) for pair in ends]
        if random.random() < 0.15:
            rows.sort(key=lambda row: row[2], reverse=random.random() < 0.7)
    else:
        rows = [(*pair, random.choice(["friend", "foe"]))[: len(names)] for pair in ends]
    named = random.random() < 0.3
    weight = 2 if third in WEIGHTS and not named else None
    return Table(f"{about}, {third}", names if named else None, rows, (0, 1), weight)


def _misleading_column(random, kind, rows):
    steps = accumulate(random.choice([0, 0, 1, 1, 3]) for _ in range(rows))
    return {
        "row from 0": lambda: list(range(rows)),
        "row from 1": lambda: list(range(1, rows + 1)),
        "record number": lambda: [100 + 37 * row for row in range(rows)],
        "scattered id": lambda: random.sample(range(10**6, 10**7), rows),
        "text id": lambda: [f"EBI-{number}" for number in random.sample(range(10**6), rows)],
        "clock": lambda: [31220 + 20 * step for step in steps],
        "seconds": lambda: list(accumulate((random.randrange(1, 900) for _ in range(rows - 1)), initial=0)),
        "unix time": lambda: [1_600_000_000 + random.randrange(10**7) for _ in range(rows)],
        "date": lambda: [f"2024-03-{random.randint(10, 28)}" for _ in range(rows)],
        "year": lambda: [random.randint(1995, 2020) for _ in range(rows)],
        "one tenant": lambda: [random.choice(["acme", 7, 9001])] * rows,
        "tenants": lambda: [random.choice(["acme", "globex", "hooli"]) for _ in range(rows)],
        "layers": lambda: sorted(random.randint(1, 3) for _ in range(rows)),
    }[kind]()


LEADING = ["row from 0", "row from 1", "record number", "scattered id", "text id", "clock", "seconds"]
LEADING += ["unix time", "date", "year", "one tenant", "tenants", "layers"]


def misleading_table(random, orders=(6, 10, 34, 100, 400)):
    """Return two ends after a column or two of something else, or before a column of times."""
    about, ends = _edges(random, random.choice([*GRAPHS, "bipartite"]), orders)
    if random.random() < 0.1:
        kind = random.choice(["seconds", "unix time", "year", "clock", "row from 0"])
        rows = [
            (*pair, time)
            for pair, time in zip(ends, _misleading_column(random, kind, len(ends)), strict=True)
        ]
        return Table(f"{about}, then {kind}", None, rows, (0, 1))
    kinds = random.sample(LEADING, random.choice([1, 1, 1, 2]))
    columns = [_misleading_column(random, kind, len(ends)) for kind in kinds] + list(zip(*ends, strict=True))
    if weights := random.choice([None, None, "ratings", "fractions"]):
        columns.append([WEIGHTS[weights](random) for _ in ends])
    named, first = random.random() < 0.3, len(kinds)
    names = [*["ref", "zone"][:first], "caller", "callee", "minutes"][: len(columns)] if named else None
    weight = first + 2 if weights and not named else None
    return Table(
        f"{kinds}, then {about}, {weights}",
        names,
        list(zip(*columns, strict=True)),
        (first, first + 1),
        weight,
    )
