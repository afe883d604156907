"""The multilevel optimiser that several methods use: one `loop`, with serial, threaded or sharded steps."""
