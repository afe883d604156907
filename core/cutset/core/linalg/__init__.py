"""Eigen-solvers for a few extreme eigenpairs, with checked residuals and the same answer on every run.

`symmetric` chooses among the solvers for a symmetric `Operator`, and `markov_chains` does so for the matrix
of a directed graph.
"""
