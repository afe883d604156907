"""The HTTP API, its records, and the dispatcher that hands jobs to workers."""
