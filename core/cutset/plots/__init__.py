"""Pictures of results. Importing this package does not import matplotlib.

>>> plot("adjacency", result, graph).save("matrix.png")
"""

from cutset.plots.kinds import KINDS, PictureKind, available_kinds, find_kind, plot
from cutset.plots.picture import Picture, picture_format
from cutset.plots.sweep import plot_sweep

__all__ = [
    "KINDS",
    "Picture",
    "PictureKind",
    "available_kinds",
    "find_kind",
    "picture_format",
    "plot",
    "plot_sweep",
]
