"""One reader per format. Each turns a `Source` into a `Draft`."""
