"""The tables, and their SQL: a module per resource, of plain functions that take a connection."""
