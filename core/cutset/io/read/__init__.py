"""Reading users' files: graphs, vertex tables and partitions.

The modules here are what all the folders share. Each folder imports only from those listed after it:

- `sharded` imports an edge table that is too large for one process.
- `importing` has the entry points, which choose a reader and finish its draft.
- `formats` has the readers. `registry` lists them.
- `builders` turn edge tables, matrices and node-link documents into drafts.
- `tables` finds the layout of a table, splits it into cells and decides what its columns mean.
- `sources` opens files, unpacks them and decodes their text.
"""
