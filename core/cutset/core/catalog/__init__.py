"""What each method is called, takes and costs. Nothing here imports Numba."""
