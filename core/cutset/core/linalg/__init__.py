"""The one front to the eigen-solvers: extreme eigenpairs, checked, canonical and repeatable."""

from cutset.core.linalg.eigenpairs import Eigenpairs
from cutset.core.linalg.operator import Operator, modularity_operator
from cutset.core.linalg.symmetric import largest, smallest

__all__ = ["Eigenpairs", "Operator", "largest", "modularity_operator", "smallest"]
