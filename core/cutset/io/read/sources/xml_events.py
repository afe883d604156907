"""Streaming the elements of an XML file to callbacks, with line numbers, and refusing entities."""

from collections.abc import Callable
from typing import Any
from xml.parsers import expat

from cutset.core.errors import InputError, LimitError
from cutset.io.read.sources.source import BLOCK_BYTES, Source


def walk_xml(
    source: Source,
    root: str,
    encoding: str | None,
    opened: Callable[[str, dict[str, str], int], None],
    closed: Callable[[str, str], None],
) -> None:
    """Call `opened` with each element's name, attributes and line, and `closed` with its name and text.

    Names come without their prefix. The text is what follows the element's last child.
    """
    parser = expat.ParserCreate(encoding)
    parser.buffer_text = True
    text: list[str] = []

    def start(name: str, attributes: dict[str, str]) -> None:
        text.clear()
        opened(name.rpartition(":")[2], attributes, parser.CurrentLineNumber)

    def start_root(name: str, attributes: dict[str, str]) -> None:
        if name.rpartition(":")[2] != root:
            raise InputError(f"line {parser.CurrentLineNumber}: expected <{root}>, not <{name[:40]}>")
        parser.StartElementHandler = start
        start(name, attributes)

    def end(name: str) -> None:
        closed(name.rpartition(":")[2], "".join(text))
        text.clear()

    def refuse_entity(*_: Any) -> None:
        raise LimitError(
            f"line {parser.CurrentLineNumber}: XML entities are not allowed, "
            "because they can expand without limit or load other files"
        )

    parser.StartElementHandler, parser.EndElementHandler = start_root, end
    parser.CharacterDataHandler = text.append
    parser.EntityDeclHandler = parser.SkippedEntityHandler = refuse_entity
    stream = source.stream()
    try:
        while data := stream.read(BLOCK_BYTES):
            parser.Parse(data, False)
        parser.Parse(b"", True)
    except expat.ExpatError as error:
        cause = expat.ErrorString(error.code)
        raise InputError(f"line {error.lineno}: the XML is truncated or malformed ({cause})") from error
    except InputError:
        raise
    except (LookupError, ValueError) as error:
        raise InputError(f"line 1: the XML's encoding cannot be read ({error}); save it as UTF-8") from error
