"""Starting the runs of schedules on time."""
