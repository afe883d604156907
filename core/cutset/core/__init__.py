"""Graphs, the methods that partition them, and the results."""

from cutset.core.errors import CutsetError, InputError, ParameterError
from cutset.core.graph.graph import Graph
from cutset.core.results.result import Result
from cutset.core.results.summary import Summary
from cutset.core.run import partition

__all__ = ["CutsetError", "Graph", "InputError", "ParameterError", "Result", "Summary", "partition"]
