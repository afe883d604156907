"""Working on a graph a block at a time, so that no task has to hold it whole."""
