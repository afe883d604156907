"""The tree that `girvan-newman` and `hierarchical` keep: cutting it again, and exporting it."""

from cutset.core.dendrogram.tree import Dendrogram, recut

__all__ = ["Dendrogram", "recut"]
