"""The entry points: from a path to a graph, its report, a partition or an estimate of memory."""
