"""Kernighan–Lin refinement of a partition, and the method of that name."""
