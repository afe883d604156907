"""The `cutset` command."""
