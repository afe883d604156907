"""Kernels that several families of methods share."""
