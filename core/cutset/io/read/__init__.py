"""Reading users' files: graphs, tables of vertices and partitions."""
