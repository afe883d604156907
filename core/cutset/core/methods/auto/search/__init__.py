"""The search for the scale: up the ladder of resolutions to the most evidence, and then down by merging."""
