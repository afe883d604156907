"""Numba kernels. They see only arrays, and run without the GIL."""
