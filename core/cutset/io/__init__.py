"""Reading graph files, writing results, and storing both as Parquet.

Each name is imported when it is first used, so that listing options does not load the readers.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cutset.io.inputs import as_graph as as_graph
    from cutset.io.read.importing.graph_groups import read_groups as read_groups
    from cutset.io.read.importing.graphs import import_graph as import_graph
    from cutset.io.read.importing.graphs import read_graph as read_graph
    from cutset.io.read.importing.partitions import read_assignment as read_assignment
    from cutset.io.read.options import ReadLimits as ReadLimits
    from cutset.io.read.options import ReadOptions as ReadOptions
    from cutset.io.read.report import ImportReport as ImportReport
    from cutset.io.store.stored_result import StoredAssignments as StoredAssignments
    from cutset.io.store.stored_result import load_result as load_result
    from cutset.io.store.stored_result import load_table as load_table
    from cutset.io.store.stored_result import save_result as save_result
    from cutset.io.stored_graph import load_graph as load_graph
    from cutset.io.stored_graph import save_graph as save_graph
    from cutset.io.write.assignments import assignment_format as assignment_format
    from cutset.io.write.assignments import csv_chunks as csv_chunks
    from cutset.io.write.assignments import write_assignments as write_assignments
    from cutset.io.write.graph_export import export_format as export_format
    from cutset.io.write.graph_export import export_graph as export_graph

_NAMES_BY_MODULE = {
    "inputs": ["as_graph"],
    "read.importing.partitions": ["read_assignment"],
    "write.graph_export": ["export_format", "export_graph"],
    "read.importing.graphs": ["import_graph", "read_graph"],
    "read.importing.graph_groups": ["read_groups"],
    "read.options": ["ReadLimits", "ReadOptions"],
    "read.report": ["ImportReport"],
    "store.stored_result": ["StoredAssignments", "load_result", "load_table", "save_result"],
    "stored_graph": ["load_graph", "save_graph"],
    "write.assignments": ["assignment_format", "csv_chunks", "write_assignments"],
}


def __getattr__(name: str) -> Any:
    for module, names in _NAMES_BY_MODULE.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted(name for names in _NAMES_BY_MODULE.values() for name in names)
