"""Patterns for the names of files that lie beside graphs and are not graphs. The web pages use them too."""

import re

LABELS = re.compile(r"(.+?)[._-](?:labels|(?:ground[_-]?)?truth)(?:\.\w+)*", re.IGNORECASE)
"""A file of known labels. The first group is the name of its graph, without extensions."""
PROSE = re.compile(
    r"read_?me(?:\..*|[_-].*\.txt)?|(?:licen[cs]e|copying|citation)(?:\.\w+)?"
    r"|.*(?:[._-]readme(?:\.txt)?|\.(?:md|rst|html?|pdf|bib|png|jpe?g|svg|py|ipynb|sh))",
    re.IGNORECASE,
)
"""A readme, a licence, or another document, picture or script."""
