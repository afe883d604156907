"""`annealing`: simulated annealing, with restarts as tasks."""
