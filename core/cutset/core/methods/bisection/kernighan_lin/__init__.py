"""Kernighan–Lin refinement of a network's partition, and the method of that name (in `method`)."""

from cutset.core.methods.bisection.kernighan_lin.refinement import refine_groups, refine_sides

__all__ = ["refine_groups", "refine_sides"]
