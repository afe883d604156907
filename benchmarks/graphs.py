"""The sets of graphs that several suites use, and scoring that shares no code with Cutset."""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

LARGE_PUBLIC = [
    "cond-mat-2003",
    "fe_pwt",
    "cond-mat-2005",
    "email-Enron",
    "copter2",
    "soc-Slashdot0902",
    "Cornell5",
]
"""Those above 100,000 edges, read as undirected."""

BEST_PUBLISHED = {
    "karate": 0.419790,
    "dolphins": 0.528519,
    "lesmis": 0.566688,
    "polbooks": 0.527237,
    "football": 0.604570,
    "jazz": 0.445144,
    "celegans_metabolic": 0.453248,
    "email": 0.582829,
    "power": 0.940925,
    "PGPgiantcompo": 0.886826,
    "as-22july06": 0.679308,
    "cond-mat-2005": 0.749637,
}
"""Up to jazz from Sobolevsky and Belyi's GNNS results; the rest from Biedermann's VieClus thesis."""


def generated(*millions: int) -> list[str]:
    return [f"{kind}-{size}M" for size in millions for kind in ("lfr", "knn", "delaunay")]


class Scorer:
    """Scores labels on a symmetric matrix that has each loop's weight once on its diagonal."""

    def __init__(self, matrix: csr_array) -> None:
        self.entries = matrix.tocoo()
        self.loops = matrix.diagonal().sum()
        self.degrees = matrix.sum(axis=1) + matrix.diagonal()

    def _inside(self, labels: np.ndarray) -> np.ndarray:
        labels = np.asarray(labels, np.int32)
        return labels[self.entries.row] == labels[self.entries.col]

    def modularity(self, labels: np.ndarray) -> float:
        shares = np.bincount(np.asarray(labels, np.int64), self.degrees) / self.degrees.sum()
        inside = self.entries.data @ self._inside(labels) + self.loops
        return float(inside / self.degrees.sum() - shares @ shares)

    def cut(self, labels: np.ndarray) -> float:
        return float(self.entries.data @ ~self._inside(labels)) / 2

    def connected(self, labels: np.ndarray) -> bool:
        """Tell whether every community is in one piece."""
        entries = self.entries
        kept = self._inside(labels) & (entries.row < entries.col)
        within = csr_array((entries.data[kept], (entries.row[kept], entries.col[kept])), entries.shape)
        return connected_components(within, directed=False)[0] == len(np.unique(labels))
