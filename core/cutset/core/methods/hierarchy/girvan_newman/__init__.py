"""Girvan and Newman's method: remove the edge of highest betweenness until none is left."""
