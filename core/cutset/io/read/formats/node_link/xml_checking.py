"""Checking an XML file with expat, which refuses entities, and reducing it to tags and escaped text."""

from html import escape
from typing import Any
from xml.parsers import expat

from cutset.core.errors import InputError, LimitError

NO_ENTITIES = "XML entities are not allowed, because they can expand without limit or load other files"


def as_utf8(data: bytes, encoding: str | None) -> bytes:
    """Return XML as UTF-8 with line feeds, from the given encoding or else the one that it declares."""
    from bs4.dammit import EncodingDetector

    data, marked = EncodingDetector.strip_byte_order_mark(data)
    encoding = encoding or marked or EncodingDetector.find_declared_encoding(data) or "utf-8"
    try:
        if encoding.lower() != "utf-8":
            data = data.decode(encoding).encode()
    except (LookupError, ValueError) as error:
        raise InputError(f"line 1: the XML's encoding cannot be read ({error}); save it as UTF-8") from error
    return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in data else data


def checked_elements(data: bytes, root: str) -> tuple[bytes, int]:
    """Check a document. Return it with only tags and escaped text from its root on, and the root's place.

    Everything stays on the line where it was.
    """
    parser = expat.ParserCreate("utf-8")
    # The start and end of each stretch that is not tags or escaped text, and what replaces it.
    edits: list[tuple[int, int, bytes]] = []
    root_place = 0

    def skip_to(closer: bytes, opener_length: int) -> None:
        start = parser.CurrentByteIndex
        end = data.index(closer, start + opener_length) + len(closer)
        edits.append((start, end, b"\n" * data.count(b"\n", start, end)))

    def start_root(name: str, _: Any) -> None:
        nonlocal root_place
        if name.rpartition(":")[2] != root:
            raise InputError(f"line {parser.CurrentLineNumber}: expected <{root}>, not <{name[:40]}>")
        root_place = parser.CurrentByteIndex
        parser.StartElementHandler = None
        parser.CommentHandler = lambda _: skip_to(b"-->", len("<!--"))
        parser.ProcessingInstructionHandler = lambda *_: skip_to(b"?>", len("<?"))

    def escape_cdata() -> None:
        start = parser.CurrentByteIndex
        # A section that never closes is reported by the parser.
        if (end := data.find(b"]]>", start)) >= 0:
            content = data[start + len("<![CDATA[") : end].decode(errors="replace")
            edits.append((start, end + len("]]>"), escape(content, quote=False).encode()))

    def refuse_entity(*_: Any) -> None:
        raise LimitError(f"line {parser.CurrentLineNumber}: {NO_ENTITIES}")

    def refuse_default(element: str, attribute: str, kind: str, default: str | None, required: int) -> None:
        if default is not None:
            raise InputError(f"line {parser.CurrentLineNumber}: defaults in a DOCTYPE cannot be read")

    parser.StartElementHandler, parser.StartCdataSectionHandler = start_root, escape_cdata
    parser.EntityDeclHandler = parser.SkippedEntityHandler = refuse_entity
    parser.AttlistDeclHandler = refuse_default
    try:
        parser.Parse(data, True)
    except expat.ExpatError as error:
        cause = expat.ErrorString(error.code)
        raise InputError(f"line {error.lineno}: the XML is truncated or malformed ({cause})") from error
    view, parts, kept_from = memoryview(data), [], 0
    for start, end, replacement in edits:
        parts += [view[kept_from:start], memoryview(replacement)]
        kept_from = end
    return b"".join([*parts, view[kept_from:]]) if edits else data, root_place
