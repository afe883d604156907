"""The HTTP API, its records and its dispatcher."""
