"""The one list of methods. It drives the API's schema, the command's help and the contract tests."""

from typing import Any

from cutset.core.catalog import annealing, balanced, bisection, dendrograms, eigenvector, ensemble, leiden
from cutset.core.errors import unknown_name
from cutset.core.method import Method

DEFAULT_METHOD = "leiden"

METHODS: dict[str, Method[Any]] = {
    method.name: method
    for family in (
        leiden,
        annealing,
        ensemble,
        bisection,
        eigenvector,
        balanced,
        dendrograms,
    )
    for method in family.METHODS
}


def find_method(name: str) -> Method[Any]:
    if name not in METHODS:
        raise unknown_name("method", name, METHODS)
    return METHODS[name]
