"""`balanced`: k parts of nearly equal weight, with the least cut."""
