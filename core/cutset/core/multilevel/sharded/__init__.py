"""The multilevel loop's steps on a network that no task holds whole. `optimiser` ties them together."""
