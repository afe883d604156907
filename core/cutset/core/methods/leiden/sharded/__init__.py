"""Leiden on a graph that no task holds whole. `driver` has the plan, and `site` the place of the data."""
