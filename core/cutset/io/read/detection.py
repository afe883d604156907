"""Telling a file's format from its first bytes, and where they do not settle it, from its name."""

import re

from cutset.core.errors import InputError
from cutset.io.read.options import Format
from cutset.io.read.sources.compression import zip_members
from cutset.io.read.sources.source import Source

_BINARY: dict[bytes, Format] = {b"PAR1": "parquet", b"ARROW1": "arrow", b"\xff\xff\xff\xff": "arrow"}
_UNREADABLE = {
    b"\xd0\xcf\x11\xe0": "an old or encrypted Office document; save it as xlsx or CSV",
    b"%PDF-": "a PDF document",
    b"\x89PNG": "an image",
    b"\xff\xd8\xff": "an image",
    b"\x93NUMPY": "a NumPy array; save it with scipy.sparse.save_npz or as text",
    b"\x89HDF": "an HDF5 file",
    b"SQLite format": "an SQLite database",
}
_OPENINGS: dict[Format, str] = {
    "mtx": r"%%?matrixmarket",
    "graphml": r"<(?=[?!\w])[\s\S]*?(?<=<)(?:\w+:)?graphml[\s>]",
    "gexf": r"<(?=[?!\w])[\s\S]*?(?<=<)(?:\w+:)?gexf[\s>]",
    "gml": r'(?:#.*+\s++|(?:creator|version|comment)\s++(?:"[^"]*+"|\S++)\s++)*+graph\s*\[',
    "pajek": r"(?:%.*+\s++)*+\*(?:vertices|network)\s",
    "json": r'\{\s*["}]|\[\s*[\[{]',
}
_SUFFIXES: dict[str, Format] = {
    ".parquet": "parquet",
    ".xlsx": "xlsx",
    ".npz": "npz",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".json": "json",
    ".gml": "gml",
    ".graphml": "graphml",
    ".gexf": "gexf",
    ".mtx": "mtx",
    ".sif": "sif",
    ".metis": "metis",
}
_TABLE_SUFFIXES = (".csv", ".tsv", ".edges", ".edgelist", ".el", ".ncol")


def detect_format(source: Source) -> Format:
    """Return the format, with `csv` standing for any table in text."""
    if not source.head:
        raise InputError("the file is empty")
    for signature, kind in _BINARY.items():
        if source.head.startswith(signature):
            return kind
    for signature, what in _UNREADABLE.items():
        if source.head.startswith(signature):
            raise InputError(f"this is not a graph file that Cutset reads: it is {what}")
    if source.head.startswith(b"PK\x03\x04"):
        with source.seekable() as file:
            return "npz" if zip_members(file, source.limits)[0].filename.endswith(".npy") else "xlsx"
    top = source.head[: 2**14].decode(source.encoding, "replace").lstrip("\ufeff \t\r\n")
    top = top.replace("\r\n", "\n").replace("\r", "\n")
    for kind, opening in _OPENINGS.items():
        # Ids may start with brackets, so JSON is not looked for in a file that is named as a table.
        if re.match(opening, top, re.IGNORECASE) and (kind != "json" or source.suffix not in _TABLE_SUFFIXES):
            return kind
    if re.match(r"<(\?xml|!doctype|html)", top, re.IGNORECASE) and source.suffix not in (".graphml", ".gexf"):
        raise InputError("line 1: this is a web page or XML, but neither GraphML nor GEXF")
    if source.suffix in _SUFFIXES:
        return _SUFFIXES[source.suffix]
    if source.suffix in _TABLE_SUFFIXES:
        return "csv"
    return "metis" if _is_metis(top, source.suffix) else "csv"


def _is_metis(top: str, suffix: str) -> bool:
    from cutset.io.read.formats.metis import HEADER

    lines = [text for text in top.split("\n") if not text.lstrip().startswith("%")]
    if not lines or not (header := HEADER.fullmatch(lines[0])):
        return False
    vertices, edges, flags = int(header[1]), int(header[2]), (header[3] or "").zfill(3)
    widths = [len(text.split()) for text in lines[1:-1]]
    if suffix == ".graph":
        # Two neighbours for every vertex would make as many edges as vertices.
        return set(widths) != {2} or header[3] is not None or vertices in (edges, len(widths))
    # Under another name, the lines must be too ragged for a table, or add up to the header's counts.
    kinds = len(set(widths) - {0})
    if kinds > 2 and re.fullmatch(r"[\d\s.]*", "".join(lines)):
        return True
    words = 2 * edges * (1 + int(flags[2])) + vertices * flags[:2].count("1")
    return kinds > 1 and (len(widths), sum(widths)) == (vertices, words)
