"""The tasks that turn an upload, a source or a community into a stored graph."""
