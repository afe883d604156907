"""Formats that declare how many vertices there are, and refer to them by number."""
