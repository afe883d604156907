"""Pictures of results. Importing this package does not import matplotlib.

>>> plot("adjacency", result, graph).save("matrix.png")
"""

from cutset.plots.kinds import KINDS, Kind, available_kinds, find_kind, plot
from cutset.plots.picture import Picture, picture_format
from cutset.plots.sweep import plot_sweep

__all__ = ["KINDS", "Kind", "Picture", "available_kinds", "find_kind", "picture_format", "plot", "plot_sweep"]
