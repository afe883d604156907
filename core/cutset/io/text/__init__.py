"""Helpers for text that reading and writing share."""
