"""Communities in graphs: ``cutset.partition(graph)``.

Each name is imported when it is first used, so that ``import cutset`` loads no other library.
"""

from importlib import import_module
from pkgutil import extend_path
from typing import TYPE_CHECKING, Any

# In a checkout, the package is spread over core/, workers/ and service/.
__path__ = extend_path(__path__, __name__)
# import-linter follows a package over several folders only if its spec names no one place.
__spec__.has_location = False

if TYPE_CHECKING:
    from cutset.client import Client as Client
    from cutset.core import CutsetError as CutsetError
    from cutset.core import Graph as Graph
    from cutset.core import InputError as InputError
    from cutset.core import ParameterError as ParameterError
    from cutset.core import Result as Result
    from cutset.io import as_graph as as_graph
    from cutset.io import read_graph as read_graph
    from cutset.io import read_groups as read_groups
    from cutset.library.judging import compare as compare
    from cutset.library.judging import score as score
    from cutset.library.many import partition_many as partition_many
    from cutset.library.partitioning import partition as partition
    from cutset.library.plotting import plot as plot

_NAMES_BY_MODULE = {
    "client": ["Client"],
    "core": ["CutsetError", "Graph", "InputError", "ParameterError", "Result"],
    "io": ["as_graph", "read_graph", "read_groups"],
    "library.judging": ["compare", "score"],
    "library.many": ["partition_many"],
    "library.partitioning": ["partition"],
    "library.plotting": ["plot"],
}


def __getattr__(name: str) -> Any:
    if name == "scanpy":
        return import_module(f"{__name__}.{name}")
    for module, names in _NAMES_BY_MODULE.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted(name for names in _NAMES_BY_MODULE.values() for name in names)
