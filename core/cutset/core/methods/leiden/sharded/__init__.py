"""`leiden` in shards."""
