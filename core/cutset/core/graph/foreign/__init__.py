"""Other libraries' graphs, matrices and tables.

An object is recognised without importing its library, so none of them has to be installed.
"""

import sys


def is_from(given: object, module: str, name: str) -> bool:
    """Tell whether an object is of a module's class. It cannot be if the module has not been imported."""
    return isinstance(given, getattr(sys.modules.get(module), name, ()))


def type_name(given: object) -> str:
    """Return an object's type for a message, with its library, since many have a `Graph`."""
    library = type(given).__module__.partition(".")[0]
    return type(given).__name__ if library == "builtins" else f"{library}.{type(given).__name__}"
