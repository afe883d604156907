"""Moved to `result_index`."""

from cutset.io.store.result_index import ResultFolder, write_index

__all__ = ["ResultFolder", "write_index"]
