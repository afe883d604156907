"""The graph: its edges, its vertex ids, and the arrays that kernels see."""
