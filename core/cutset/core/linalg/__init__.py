"""Eigen-solvers for a few extreme eigenpairs, with checked residuals and the same answer on every run.

`symmetric` chooses among the solvers for a symmetric `Operator`, and `markov_chains` does so for the matrix
of a directed graph.
"""

from cutset.core.linalg.eigenpairs import Eigenpairs
from cutset.core.linalg.operator import Operator, modularity_operator
from cutset.core.linalg.symmetric import largest, smallest

__all__ = ["Eigenpairs", "Operator", "largest", "modularity_operator", "smallest"]
