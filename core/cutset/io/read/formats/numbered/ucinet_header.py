"""The header of a UCINET DL file: the size and layout of its data, and its lists of labels."""

import re
from dataclasses import dataclass, field
from typing import Literal

from cutset.core.errors import InputError
from cutset.io.read.sources.source import TextBlock
from cutset.io.text.messages import counted, shown

Axis = Literal["row", "column", "matrix"]

_COMMAND = re.compile(
    r"""  "[^"\n]*"
        | (?<![^\s,;:])(?:
            (?P<data>data[ \t]*(?::|$))
            | (?:(?P<axis>row|col(?:umn)?|matrix|level)[ \t]+)?labels?
                (?:[ \t=]*(?P<embedded>embed\w*)[ \t]*:?|[ \t]*(?P<list>:))
            | (?P<setting>(?:format|diagonal|n[rcm]?)[ \t]*=)
        )""",
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)
_WORD = re.compile(r"""(?:"([^"\n]*)"|'([^'\n]*)'(?![^\s,])|([^\s,]+))""")
_PHRASE = re.compile(r"""(?:"([^"\n]*)"|'([^'\n]*)'(?![^\s,])|([^\s,][^,\n]*))""")
_LINE = re.compile(r"(\S.*)")
_SIZES = {"n": "n", "nr": "row", "nrow": "row", "nc": "column", "ncol": "column", "nm": "matrix"}
_LAYOUTS = {
    **{name: name for name in ("fullmatrix", "upperhalf", "lowerhalf", "nodelist1b")},
    **{f"{name}{mode}": f"{name}{mode or 1}" for name in ("edgelist", "nodelist") for mode in ("", 1, 2)},
    "fm": "fullmatrix",
    "uh": "upperhalf",
    "lh": "lowerhalf",
    "nl1b": "nodelist1b",
    "el1": "edgelist1",
    "el2": "edgelist2",
    "nl1": "nodelist1",
    "nl2": "nodelist2",
}


@dataclass
class Header:
    layout: str = "fullmatrix"
    has_diagonal: bool = True
    sizes: dict[str, int] = field(default_factory=dict)
    """The number of rows, of columns and of matrices."""
    labels: dict[Axis, list[str]] = field(default_factory=dict)
    embedded: set[Axis] = field(default_factory=set)
    """The axes whose labels are among the data."""

    @property
    def shape(self) -> tuple[int, int]:
        return self.sizes["row"], self.sizes["column"]


def read_header(text: str) -> tuple[Header, TextBlock]:
    """Return a file's header, and the data that follows it."""
    header, start = Header(), 0
    lists: dict[Axis, str] = {}
    listing: list[Axis] = []
    for command in _COMMAND.finditer(text):
        if command.lastgroup is None:
            continue
        if listing:
            lists |= dict.fromkeys(listing, text[start : command.start()])
        else:
            _apply_settings(header, text[start : command.start()])
        start, listing = command.start() if command["setting"] else command.end(), []
        if command["data"]:
            _complete(header, lists)
            return header, TextBlock(1 + text.count("\n", 0, start), text[start:].encode())
        if command["embedded"]:
            header.embedded.update(_axes(command["axis"]))
        elif command["list"]:
            listing = _axes(command["axis"])
    raise InputError("this UCINET DL file has no DATA: section; data in a separate file cannot be read")


def _axes(word: str | None) -> list[Axis]:
    if word is None:
        return ["row", "column"]
    return ["row" if word.lower() == "row" else "column" if word.lower().startswith("col") else "matrix"]


def _apply_settings(header: Header, text: str) -> None:
    words = iter(re.findall(r"[^\s,;=:]+", text.lower()))
    for word in words:
        if word in _SIZES:
            if not re.fullmatch("[0-9]{1,30}", number := next(words, "")):
                raise InputError(
                    f"expected a number after {word.upper()} in the DL header, not {shown(number)}"
                )
            names = ["row", "column"] if word == "n" else [_SIZES[word]]
            header.sizes |= dict.fromkeys(names, int(number))
        elif word in _LAYOUTS:
            header.layout = _LAYOUTS[word]
        elif word in ("present", "absent"):
            header.has_diagonal = word == "present"
        elif word not in ("dl", "format", "diagonal"):
            raise InputError(
                f"{shown(word)} in the header of a UCINET DL file cannot be read; "
                "export it from UCINET as a full matrix or an edge list"
            )


def _complete(header: Header, lists: dict[Axis, str]) -> None:
    """Check the sizes, and split each list of labels in the way that gives as many as were declared."""
    if not (header.sizes.get("row") and header.sizes.get("column")):
        raise InputError("the DL header gives no number of vertices: it needs N, or NR and NC")
    header.sizes["matrix"] = header.sizes.get("matrix") or 1
    for axis, text in lists.items():
        # Labels with spaces should be quoted, but people also put commas or line ends between them.
        readings = (
            [(match[match.lastindex or 0]).strip() for match in pattern.finditer(text)]
            for pattern in (_WORD, _PHRASE, _LINE)
        )
        labels = next(readings)
        if len(labels) > (size := header.sizes[axis]):
            labels = next((reading for reading in readings if len(reading) == size), labels)
        if len(labels) > size and axis != "matrix":
            raise InputError(f"the DL header has {len(labels):,} labels for {counted(size, axis)}")
        if labels:
            header.labels[axis] = labels
