"""Kernighan–Lin refinement of a network's partition, and the method of that name (in `driver`)."""
