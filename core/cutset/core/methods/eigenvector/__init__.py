"""Partitioning by eigenvectors: a matrix gives the vectors, and a strategy turns them into groups."""
