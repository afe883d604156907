"""Large graphs with about a given number of edges. Ids and rows are shuffled, so that order gives no help."""

import numpy as np
from scipy.spatial import Delaunay, KDTree


def lfr(edges: int) -> np.ndarray:
    """NetworKit's LFR graph: mean degree 20, power-law degrees and community sizes, mixing 0.3."""
    import networkit

    threads = networkit.getMaxNumberOfThreads()
    networkit.setNumberOfThreads(1)
    networkit.setSeed(1, False)
    generator = networkit.generators.LFRGenerator(edges // 10)
    generator.generatePowerlawDegreeSequence(20, 200, -2)
    generator.generatePowerlawCommunitySizeSequence(50, 2000, -1)
    generator.setMu(0.3)
    rows = np.fromiter(generator.generate().iterEdges(), (np.int64, 2))
    networkit.setNumberOfThreads(threads)
    return _shuffled(rows)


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


def _shuffled(rows: np.ndarray) -> np.ndarray:
    """Return the distinct undirected edges under new ids, in random order."""
    random = np.random.default_rng(2)
    rows = random.permutation(int(rows.max()) + 1)[rows]
    keys = np.sort(rows.min(axis=1) << 32 | rows.max(axis=1))
    keys = random.permutation(keys[np.concatenate([[True], keys[1:] != keys[:-1]])])
    return np.column_stack([keys >> 32, keys & 0xFFFFFFFF]).astype(np.int32)


GENERATORS = {"lfr": lfr, "knn": knn, "delaunay": delaunay}
