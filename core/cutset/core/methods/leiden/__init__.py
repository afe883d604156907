"""`leiden`: multilevel local moving and refinement, on threads or in shards."""
