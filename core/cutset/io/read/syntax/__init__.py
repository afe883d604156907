"""Parsing the reading options that have a syntax of their own. Nothing here needs Arrow or NumPy."""
