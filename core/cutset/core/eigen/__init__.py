"""The one front to the eigen-solvers: extreme eigenpairs, checked, canonical and repeatable."""

from cutset.core.eigen.operator import Operator, modularity_operator
from cutset.core.eigen.pairs import Eigenpairs
from cutset.core.eigen.symmetric import largest, smallest

__all__ = ["Eigenpairs", "Operator", "largest", "modularity_operator", "smallest"]
