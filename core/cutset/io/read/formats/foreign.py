"""Recognising formats that Cutset does not read, and that would otherwise pass for a table."""

import re

_TGF_SEPARATOR = re.compile(r"\n[ \t]*#[ \t]*\n")
_LGL_VERTEX = re.compile(r"#[ \t]*(\S+)\s*")
_LGL_NEIGHBOUR = re.compile(r"\s*([^\s#,;]+)(?:\s+([-+.\deE]+))?\s*")
_MANY_LGL_VERTICES = 20


def looks_like_tgf(top: str, suffix: str) -> bool:
    """Whether a text lists vertices, then has a lone "#", and then lists edges between those vertices."""
    if not (separator := _TGF_SEPARATOR.search(top)):
        return False
    vertices, rest = top[: separator.start()], top[separator.end() :]
    ids = [text.split()[0] for text in vertices.splitlines() if text.strip()]
    known, lines = set(ids), rest.splitlines()
    edges = [words[:2] for words in map(str.split, lines[:-1] or lines) if words]
    return (
        len(known) == len(ids) > 1
        and not any(vertex.startswith("#") for vertex in ids)
        and bool(edges)
        and all(len(ends) == 2 and known.issuperset(ends) for ends in edges)
    )


def looks_like_lgl(top: str, suffix: str) -> bool:
    """Whether lines of `# VERTEX` head lists of its neighbours, and are not comments in an edge list."""
    # The comments of most edge lists are all at the top.
    if not top.startswith("#") or "\n#" not in re.sub(r"\A(?:#.*\s*)+", "", top):
        return False
    lines = [text for text in top.split("\n")[:-1] if text.strip()]
    vertices = [match[1] for match in map(_LGL_VERTEX.fullmatch, lines) if match]
    neighbours = [match for match in map(_LGL_NEIGHBOUR.fullmatch, lines) if match]
    if len(vertices) < 2 or len(vertices) + len(neighbours) < len(lines):
        return False
    recurring = {match[1] for match in neighbours}.intersection(vertices)
    return (
        not any(match[2] for match in neighbours)
        or 2 * len(recurring) >= len(vertices) - 1
        or len(vertices) >= _MANY_LGL_VERTICES
    )
