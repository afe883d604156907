"""The drivers and tasks of the methods. The registry imports each on first use."""
