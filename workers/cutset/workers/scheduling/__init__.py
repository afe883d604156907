"""Deciding which work runs on which worker, and seeing it through."""
