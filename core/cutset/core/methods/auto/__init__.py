"""`auto`: choose the scale from the data, and then settle each vertex by inference."""
