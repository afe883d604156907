"""Starting or joining a Dask cluster, and setting up its processes."""
