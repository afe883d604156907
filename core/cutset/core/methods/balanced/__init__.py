"""`balanced`: k parts of nearly equal weight, with the least cut.

It is a multilevel partitioner like METIS and KaMinPar. `multilevel` runs `coarsening`, then
`initial_partitioning`, then `refinement` on each level. `recursive_bipartitioning` shares a large job out
among tasks, and `bin_packing` restores the balance where refinement could not.
"""
