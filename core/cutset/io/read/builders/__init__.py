"""Building a draft from an edge table, a matrix or a node-link document, whichever format held it."""
