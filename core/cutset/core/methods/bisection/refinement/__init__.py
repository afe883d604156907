"""Kernighan–Lin refinement of a partition, between two sides or among any number of communities."""
