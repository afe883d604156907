"""Stand-ins for scanpy's tools: ``cutset.scanpy.leiden(adata)``. They need an AnnData, but not scanpy."""

from cutset.scanpy.clustering import leiden

__all__ = ["leiden"]
