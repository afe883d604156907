"""Sharded jobs on the cluster: their scratch files, their results and their indexes."""
