"""LFR graphs: planted communities with power laws of degrees and of sizes."""

from cutset.core.lfr.model import LFRModel

__all__ = ["LFRModel"]
