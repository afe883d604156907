"""Reducing text to what a search compares: its letters and digits, in lower case and without accents."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from cutset.io.text.arrays import concatenated_bytes

_PLAIN_LETTERS = {
    "ß": "ss",
    "æ": "ae",
    "œ": "oe",
    "þ": "th",
    "ø": "o",
    "ł": "l",
    "đ": "d",
    "ð": "d",
    "ħ": "h",
    "ı": "i",
    "ς": "σ",
}
"""Unicode does not take these apart into a letter and an accent."""
_IGNORED = r"[^\p{Ll}\p{Lu}\p{Lo}\pN\p{So}]+"
"""The other symbols are kept for the sake of emoji."""
_FOLDED_BYTES = np.array(
    [code if code > 127 else ord(chr(code).lower()) * chr(code).isalnum() for code in range(256)], np.uint8
)
"""Zero for the ASCII characters that are left out."""


def fold(cells: pa.Array) -> tuple[NDArray[np.uint8], NDArray[np.int64]]:
    """Return the folded cells as UTF-8, end to end, and how many bytes each has.

    >>> letters, lengths = fold(pa.array(["José-María", None, "Łódź 7"]))
    >>> letters.tobytes(), lengths.tolist()
    (b'josemarialodz7', [9, 0, 5])
    """
    cells = cells.fill_null("")
    if (beyond_ascii := pc.invert(pc.string_is_ascii(cells))).true_count:
        plain = pc.utf8_lower(pc.utf8_normalize(cells.filter(beyond_ascii), "NFKD"))
        for letter, replacement in _PLAIN_LETTERS.items():
            plain = pc.replace_substring(plain, letter, replacement)
        cells = pc.replace_with_mask(cells, beyond_ascii, pc.replace_substring_regex(plain, _IGNORED, ""))
    letters, lengths = _FOLDED_BYTES[concatenated_bytes(cells)], pc.binary_length(cells).to_numpy()
    dropped = np.flatnonzero(letters == 0).searchsorted(np.cumsum(lengths))
    return letters[letters > 0], lengths - np.diff(dropped, prepend=0)
