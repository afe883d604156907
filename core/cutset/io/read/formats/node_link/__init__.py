"""Formats that list vertices and edges one by one, each with its attributes."""
