"""The one list of methods. It drives the API's schema, the command's help and the contract tests."""

from typing import Any

from cutset.core.errors import unknown_name
from cutset.core.methods.annealing import params as annealing
from cutset.core.methods.auto import params as auto
from cutset.core.methods.balanced import params as balanced
from cutset.core.methods.bisection import params as bisection
from cutset.core.methods.eigenvector import params as eigenvector
from cutset.core.methods.ensemble import params as ensemble
from cutset.core.methods.hierarchy import params as hierarchy
from cutset.core.methods.leiden import params as leiden
from cutset.core.methods.method import Method

DEFAULT_METHOD = "auto"

METHODS: dict[str, Method[Any]] = {
    method.name: method
    for family in (
        auto,
        leiden,
        annealing,
        ensemble,
        bisection,
        eigenvector,
        balanced,
        hierarchy,
    )
    for method in family.METHODS
}


def find_method(name: str) -> Method[Any]:
    if name not in METHODS:
        raise unknown_name("method", name, METHODS)
    return METHODS[name]
