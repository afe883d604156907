"""The manual's pages, and their fenced blocks."""

import re
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "examples" / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
_FENCE = re.compile(
    r"(?:^<!-- not run: (?P<reason>\S.*?) -->\n+)?"
    r"^(?P<indent> *)```(?P<language>\S*)\n(?P<code>(?s:.*?))^ *```$",
    re.MULTILINE,
)


@dataclass(frozen=True)
class Block:
    place: str
    language: str
    code: str
    reason: str | None
    """Why it cannot be run, from a line `<!-- not run: REASON -->` above it."""


def name_of(page):
    return str(page.relative_to(ROOT))


def blocks(text, name):
    return [
        Block(
            f"{name}:{text.count(chr(10), 0, match.start('code'))}",
            match["language"],
            re.sub(f"(?m)^{match['indent']}", "", match["code"]),
            match["reason"],
        )
        for match in _FENCE.finditer(text)
    ]


def prose(page):
    return _FENCE.sub("", page.read_text())
