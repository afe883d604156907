"""`Picture`: a plot that can be rendered, saved or shown, with the figure set-up that all plots share."""

from __future__ import annotations

import io
import os
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from threading import Lock
from typing import TYPE_CHECKING, Any

from cutset.core.errors import unknown_name
from cutset.io.write.destination import format_by_name, whole_or_nothing
from cutset.plots.style import SETTINGS
from cutset.plots.text import choose_fonts, legible, width_in_ems

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Dates and versions are left out, so that the same picture always gives the same bytes.
_METADATA: dict[str, dict[str, Any]] = {
    "png": {"Software": None},
    "svg": {"Date": None, "Creator": None, "Format": None, "Type": None},
    "pdf": {"CreationDate": None},
}
_POINTS_PER_INCH = 72
# Matplotlib reads its settings from one table per process, both while building and while saving.
_matplotlib_lock = Lock()


def picture_format(path: str | os.PathLike[str]) -> str:
    """Return the format that a picture's name asks for."""
    return format_by_name(path, _METADATA, "a plot")


@dataclass(frozen=True, repr=False)
class Picture:
    """A plot whose data is ready to draw. It shows itself in a notebook, and any thread may render it."""

    title: str
    paint: Callable[[Figure, list[str]], None]
    """Draws on an empty figure. It is given `names`, escaped as the file format requires."""
    names: Sequence[str] = ()
    """All of the user's text in the picture, such as vertex ids. The fonts are chosen to cover it."""
    caption: str = ""
    inches: tuple[float, float] = (9.0, 5.0)
    growth_per_em: tuple[float, float] = (0.0, 0.0)
    """The points that the width and height gain for each em of the longest name, to make room for it."""

    def render(self, format: str = "svg") -> bytes:
        """Return the picture as `svg`, `png` or `pdf`."""
        if format not in _METADATA:
            raise unknown_name("picture format", format, _METADATA)
        file = io.BytesIO()
        with self._drawn(viewer_has_fonts=format == "svg") as figure:
            figure.savefig(file, format=format, metadata=_METADATA[format])
        return file.getvalue()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the picture in the format that the name's suffix gives."""
        content = self.render(picture_format(path))
        with whole_or_nothing(path) as file:
            file.write(content)

    def figure(self) -> Figure:
        """Return a new matplotlib figure of the picture, to change as you like."""
        with self._drawn(viewer_has_fonts=False) as figure:
            figure.draw_without_rendering()
        # Until pyplot has been used, a notebook shows a figure only if it can render itself.
        figure._repr_png_ = partial(_as_png, figure)  # type: ignore[attr-defined]
        return figure

    def _repr_png_(self) -> bytes:
        return self.render("png")

    def __repr__(self) -> str:
        return f"Picture({self.title!r})"

    @contextmanager
    def _drawn(self, *, viewer_has_fonts: bool) -> Iterator[Figure]:
        from matplotlib import style
        from matplotlib.figure import Figure

        with _matplotlib_lock:
            families, missing = choose_fonts(self.names)
            names = [legible(name, () if viewer_has_fonts else missing) for name in self.names]
            longest = max(map(width_in_ems, names), default=0) / _POINTS_PER_INCH
            size = (
                self.inches[0] + self.growth_per_em[0] * longest,
                self.inches[1] + self.growth_per_em[1] * longest,
            )
            base = [families[0], "sans-serif"]
            settings = {**SETTINGS, "font.family": [*families, "sans-serif"]}
            with style.context(["default", settings]), warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Glyph .* missing from font")
                figure = Figure(figsize=size, layout="constrained")
                figure.suptitle(self.title, x=0.012, ha="left", size=12, weight="bold", family=base)
                if self.caption:
                    figure.supxlabel(self.caption, x=0.012, ha="left", fontsize=8.5, alpha=0.75)
                self.paint(figure, names)
                yield figure


def _as_png(figure: Figure) -> bytes:
    figure.savefig(file := io.BytesIO(), format="png")
    return file.getvalue()
