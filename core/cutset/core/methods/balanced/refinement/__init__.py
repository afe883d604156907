"""Lowering the cut of a balanced partition on one level."""
