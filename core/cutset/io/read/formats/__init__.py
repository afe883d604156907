"""The readers, each of which turns a `Source` into a `Draft`. `cutset.io.read.registry` lists them.

A reader that finds rows of ids passes them to a sink from `new_sink`. One whose format numbers the vertices
itself, as a matrix does, builds the draft directly.
"""
