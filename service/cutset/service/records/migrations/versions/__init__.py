"""A file per revision, numbered in order."""
