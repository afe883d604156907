"""The work of `run` and `submit`: one plan and one delivery, with a local and a remote way to get results."""
