"""Agglomerative clustering of the rows of the adjacency matrix."""
