"""The names of files that lie beside graphs and are not graphs. The web pages match the same patterns."""

import re

LABELS = re.compile(r"(.+?)[._-](?:labels|(?:ground[_-]?)?truth)(?:\.\w+)*", re.IGNORECASE)
"""Known labels. The group is the name of their graph, less extensions."""
PROSE = re.compile(
    r"(?:readme|licen[cs]e|copying|citation)(?:\.\w+)?|.*\.(?:md|rst|html|pdf|bib|png|jpe?g|svg|py|ipynb|sh)",
    re.IGNORECASE,
)
