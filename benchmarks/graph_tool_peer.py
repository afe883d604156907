"""Fit graph-tool's planted partition model, in an interpreter that has graph-tool and need not have Cutset.

Takes a file of edges, a number of vertices and a seed. Saves the labels over the edges, and prints the time.
"""

import sys
from time import perf_counter

import graph_tool.all as gt
import numpy as np

file, order, seed = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
graph = gt.Graph(order, directed=False)
graph.add_edge_list(np.load(file))
gt.seed_rng(seed + 1)
started = perf_counter()
state = gt.minimize_blockmodel_dl(graph, state=gt.PPBlockState)
print(perf_counter() - started)
np.save(file, state.get_blocks().a)
