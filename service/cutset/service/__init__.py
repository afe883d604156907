"""The HTTP API, its database records, and the dispatcher that hands jobs to workers."""
