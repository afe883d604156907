"""Opening files and folders as bytes or text, whatever they are packed in.

An `Origin` says where a file or a folder is. `read_one_version` lists its files, waits until they are at
rest, and hands a reader a `Snapshot`: a path, or the `Parts` of a table. `Source` then opens each file.
"""
