"""Formatting counts, values and lists for messages to the user."""


def counted(count: int, noun: str, plural: str = "") -> str:
    """Return a count with its noun, such as "1 edge" or "2,000 edges"."""
    return f"{count:,} {noun if count == 1 else plural or f'{noun}s'}"


def shown(value: object) -> str:
    """Quote a value from a file, shortened to fit on one line."""
    text = repr(value)
    return text if len(text) <= 60 else f"{text[:56]}…{text[-1]}"


def listed(names: list[str]) -> str:
    """Quote the first few names, and say how many more there are."""
    return ", ".join(map(shown, names[:8])) + (f" and {len(names) - 8} more" if len(names) > 8 else "")
