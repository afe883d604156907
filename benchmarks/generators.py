"""Large graphs with about a given number of edges. Ids and rows are shuffled, so that order gives no help."""

from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from scipy.spatial import Delaunay, KDTree

ROWS_PER_PART = 2_500_000


def lfr(edges: int) -> np.ndarray:
    """NetworKit's LFR graph: mean degree 20, power-law degrees and community sizes, mixing 0.3."""
    return _shuffled(networkit_lfr(edges // 10, (20, 200), (50, 2000), 0.3, seed=1)[0])


def networkit_lfr(
    vertices: int, degree: tuple[int, int], sizes: tuple[int, int], mixing: float, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the edges and the true labels. `degree` is the mean and the most, and `sizes` the range."""
    import networkit

    threads = networkit.getMaxNumberOfThreads()
    networkit.setNumberOfThreads(1)
    networkit.setSeed(seed, False)
    generator = networkit.generators.LFRGenerator(vertices)
    generator.generatePowerlawDegreeSequence(*degree, -2)
    generator.generatePowerlawCommunitySizeSequence(*sizes, -1)
    generator.setMu(mixing)
    rows = np.fromiter(generator.generate().iterEdges(), (np.int64, 2))
    networkit.setNumberOfThreads(threads)
    return rows, np.array(generator.getPartition().getVector())


def knn(edges: int) -> np.ndarray:
    """The 10 nearest neighbours of points from 50 overlapping Gaussian clusters in 5 dimensions."""
    random = np.random.default_rng(1)
    count = int(edges / 6.3)
    points = random.uniform(0, 12, (50, 5))[np.sort(random.integers(50, size=count))]
    points += random.normal(size=(count, 5))
    nearest = KDTree(points).query(points, 11, workers=-1)[1][:, 1:]
    return _shuffled(np.column_stack([np.repeat(np.arange(count), 10), nearest.ravel()]))


def delaunay(edges: int) -> np.ndarray:
    """The Delaunay triangulation of uniform points in a square."""
    triangles = Delaunay(np.random.default_rng(1).random((edges // 3, 2))).simplices
    return _shuffled(np.concatenate([triangles[:, :2], triangles[:, 1:], triangles[:, ::2]]))


def powerlaw(edges: int) -> np.ndarray:
    """A Chung–Lu graph with a mean degree near 20, whose degrees have a power law of exponent 2.2."""
    random = np.random.default_rng(1)
    reach = _popularity(edges // 10, 2.2).cumsum()
    ends = np.searchsorted(reach, random.uniform(0, reach[-1], (edges, 2)))
    return _shuffled(ends[ends[:, 0] != ends[:, 1]])


def cliques(edges: int) -> np.ndarray:
    """Overlapping cliques of 5 to 100, like the casts of films, with hubs and a mean degree near 100.

    A clique draws nine members in ten from one of 60 regions and the rest from any, by their popularity.
    """
    random, regions, order = np.random.default_rng(1), 60, edges // 40
    reach, rows = _popularity(order // regions, 2.6).cumsum(), []
    while edges > 0:
        size = int(1 / random.uniform(1 / 100, 1 / 5))
        homes = np.where(
            random.random(size) < 0.9, random.integers(regions), random.integers(regions, size=size)
        )
        members = np.unique(np.searchsorted(reach, random.uniform(0, reach[-1], size)) * regions + homes)
        rows.append(members[np.column_stack(np.triu_indices(len(members), 1))])
        edges -= len(rows[-1])
    return _shuffled(np.concatenate(rows))


def _popularity(count: int, exponent: float) -> np.ndarray:
    """Return falling weights that follow a power law."""
    return np.arange(5, count + 5) ** (-1 / (exponent - 1))


def lfr_parts(edges: int, cache: Path, scale: int = 1) -> Path:
    """Return a folder of Parquet files that hold a graph of `lfr`'s degrees, community sizes and mixing.

    It is drawn a few communities at a time, so memory grows only with the vertices. Ids are scattered
    64-bit integers, and each file is a random sample of the distinct edges. `scale` multiplies the degrees
    and the community sizes.
    """
    folder = cache / (f"lfr-parts-{edges / 1e6:g}M" + f"-x{scale}" * (scale > 1))
    if folder.exists():
        return folder
    random, order, parts = np.random.default_rng(1), edges // (10 * scale), -(-edges // ROWS_PER_PART)
    ids = random.permutation(order) * 1000 + random.integers(1000, size=order)
    with TemporaryDirectory(dir=cache) as scratch:
        for keys in _lfr_blocks(order, scale, random):
            # Equal edges meet in one file, where they are merged.
            homes = ((keys % 1_000_003) % parts).astype(np.uint16)
            ends = np.bincount(homes, minlength=parts).cumsum()
            for part, own in enumerate(np.split(keys[np.argsort(homes, kind="stable")], ends[:-1])):
                with Path(scratch, f"{part}.keys").open("ab") as file:
                    own.tofile(file)
        Path(scratch, "parts").mkdir()
        for part in range(parts):
            keys = np.sort(np.fromfile(Path(scratch, f"{part}.keys"), np.int64))
            Path(scratch, f"{part}.keys").unlink()
            keys = random.permutation(keys[np.diff(keys, prepend=-1) > 0])
            rows = pa.table({"source": ids[keys >> 32], "target": ids[keys & 0xFFFFFFFF]})
            pq.write_table(rows, Path(scratch, "parts", f"part-{part:04}.parquet"), use_dictionary=False)
        Path(scratch, "parts").rename(folder)
    return folder


def _lfr_blocks(order: int, scale: int, random: np.random.Generator) -> Iterator[np.ndarray]:
    """Yield edges as keys: the ends inside a community are paired at random, and the rest by degree."""
    # Loops and repeats take a few per cent of the ends inside communities, so more are drawn.
    degrees = scale / random.uniform(1 / 200, 1 / 6, order)
    sizes = (50 * scale * 40 ** random.random(order // 50)).astype(np.int64)
    community = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes * (sizes.cumsum() - sizes < order))
    reach = degrees.cumsum()
    starts = np.searchsorted(community, community[:order:250_000])
    for start, end in pairwise([*starts, order]):
        vertices = np.arange(start, end)
        inner = np.repeat(vertices, random.poisson(0.72 * degrees[start:end]))
        inner = inner[np.argsort(community[inner] + random.random(len(inner)))][: len(inner) // 2 * 2]
        outer = np.repeat(vertices, random.poisson(0.14 * degrees[start:end]))
        far = random.permutation(np.searchsorted(reach, np.sort(random.uniform(0, reach[-1], len(outer)))))
        one, other = np.append(inner[::2], outer), np.append(inner[1::2], far)
        yield (np.minimum(one, other) << 32 | np.maximum(one, other))[one != other]


def _shuffled(rows: np.ndarray) -> np.ndarray:
    """Return the distinct undirected edges under new ids, in random order."""
    random = np.random.default_rng(2)
    rows = random.permutation(int(rows.max()) + 1)[rows]
    keys = np.sort(rows.min(axis=1) << 32 | rows.max(axis=1))
    keys = random.permutation(keys[np.concatenate([[True], keys[1:] != keys[:-1]])])
    return np.column_stack([keys >> 32, keys & 0xFFFFFFFF]).astype(np.int32)


GENERATORS = {"lfr": lfr, "knn": knn, "delaunay": delaunay, "powerlaw": powerlaw, "cliques": cliques}
