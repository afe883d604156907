"""Preparing users' text, such as vertex ids, for a picture: escaping, measuring and finding fonts."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from functools import cache, lru_cache
from typing import Any
from unicodedata import category, east_asian_width

import pyarrow as pa

MAX_NAME_LENGTH = 40
_BASE_FAMILY = "DejaVu Sans"
_UNPRINTABLE = {"Cc", "Cs", "Cn", "Zl", "Zp"}


def vertex_names(vertices: pa.Table, positions: Any) -> list[str]:
    """Return the ids of some vertices as text."""
    return [str(name) for name in vertices["vertex"].take(positions).to_pylist()]


def legible(name: str, missing: Collection[str]) -> str:
    """Escape control characters and those in `missing`, and shorten a long name by cutting out its middle."""
    if len(name) > MAX_NAME_LENGTH:
        name = f"{name[: MAX_NAME_LENGTH // 2]}…{name[1 - MAX_NAME_LENGTH // 2 :]}"
    return "".join(
        ascii(char)[1:-1] if category(char) in _UNPRINTABLE or char in missing else char for char in name
    )


def width_in_ems(name: str) -> float:
    """Estimate a name's width, in units of its font size."""
    return sum(1.05 if east_asian_width(char) in "WF" else 0.62 for char in name)


def choose_fonts(names: Iterable[str]) -> tuple[list[str], set[str]]:
    """Return the font families that the names need, and the characters that no font here has."""
    missing = {
        char
        for name in names
        for char in name
        if not char.isascii() and category(char) not in {*_UNPRINTABLE, "Cf"}
    }
    families = [_BASE_FAMILY]
    candidates = _fonts()
    while missing and (font := next(candidates, None)):
        family, path = font
        if found := {char for char in missing if ord(char) in _characters(path)}:
            missing -= found
            families.append(family)
    return list(dict.fromkeys(families)), missing


def _fonts() -> Iterator[tuple[str, str]]:
    """Yield the family and file of the two fonts that are installed with Cutset, then the machine's own."""
    from matplotlib import get_data_path
    from matplotlib.font_manager import FontProperties, findfont, fontManager

    yield _BASE_FAMILY, findfont(FontProperties(family=[_BASE_FAMILY]))
    yield _east_asian_font()
    # Matplotlib's other fonts are for mathematics, or draw a box for every character.
    yield from sorted(
        (font.name, font.fname)
        for font in fontManager.ttflist
        if (font.weight, font.style) == (400, "normal") and not font.fname.startswith(get_data_path())
    )


@cache
def _east_asian_font() -> tuple[str, str]:
    from matplotlib.font_manager import fontManager
    from noto_cjk_sans_jp_regular import FONT_PATH

    fontManager.addfont(str(FONT_PATH))
    return "Noto Sans CJK JP", str(FONT_PATH)


@lru_cache(maxsize=8)
def _characters(path: str) -> frozenset[int]:
    """Return the code points that a font file can draw."""
    from matplotlib.ft2font import FT2Font

    # Matplotlib's list of fonts is cached on disk, and may name one that has since been removed.
    with suppress(OSError, RuntimeError):
        return frozenset(FT2Font(path).get_charmap())
    return frozenset()
