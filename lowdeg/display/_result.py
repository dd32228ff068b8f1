"""The base of every result: it lists its blocks, and gets printing, Jupyter, LaTeX, JSON and a report from them."""

import json
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lowdeg._errors import LowdegError
from lowdeg.display import _plots
from lowdeg.display._blocks import Block, Plot
from lowdeg.display._files import writable_folder, write_file
from lowdeg.display._html import render_fragment, render_page
from lowdeg.display._latex import render_latex
from lowdeg.display._text import render_text
from lowdeg.display._values import as_json, public_fields

if TYPE_CHECKING:
    import pandas
    from matplotlib.axes import Axes

_FORMAT_VERSION = 1


class Result:
    """Subclass this as a frozen dataclass, and define `_title` and `_blocks`.

    The public fields are the JSON keys, and the dataclasses in `rows` are the rows of `to_frame()`. Override `_json`
    or `_records` where that is not so.
    """

    def __init_subclass__(cls) -> None:
        # The dataclass decorator replaces an inherited __repr__, but not one that the class holds itself.
        if "__repr__" not in vars(cls):
            cls.__repr__ = Result.__repr__  # type: ignore[method-assign]

    def _title(self) -> str:
        raise NotImplementedError

    def _blocks(self) -> Iterable[Block]:
        raise NotImplementedError

    def _json(self) -> Mapping[str, Any]:
        return public_fields(self)

    def _records(self) -> Iterable[Mapping[str, Any]]:
        rows = getattr(self, "rows", None)
        return [self._json()] if rows is None else [public_fields(row) for row in rows]

    def _json_text(self) -> str:
        return json.dumps(as_json(self) | {"format_version": _FORMAT_VERSION}, indent=2, allow_nan=False)

    def __repr__(self) -> str:
        return render_text(self._title(), self._blocks())

    def _repr_html_(self) -> str:
        return render_fragment(self._title(), self._blocks())

    def _repr_latex_(self) -> str:
        return self.latex()

    def latex(self) -> str:
        """The tables and formulas as LaTeX."""
        return render_latex(self._blocks())

    def to_frame(self) -> "pandas.DataFrame":
        """The rows as a pandas table."""
        import pandas

        return pandas.DataFrame([dict(record) for record in self._records()])

    def plot(self, name: str | None = None, *, ax: Any = None) -> "Axes":
        """Draw the main figure, or the one with this name, and return its first axes.

        `ax` is a matplotlib axes to draw on, or one for each panel.
        """
        plots = {block.name: block for block in self._blocks() if isinstance(block, Plot)}
        if not plots:
            raise LowdegError("This result has no figure. Use to_frame() for its numbers.")
        if name is not None and name not in plots:
            raise LowdegError(f"There is no figure named {name!r}. Choose from {', '.join(plots)}.")
        plot = plots[name or next(iter(plots))]
        if ax is None:
            return _plots.draw(plot, managed=True).axes[0]
        axes: list[Axes] = list(ax) if isinstance(ax, Iterable) else [ax]
        if len(axes) != plot.panels:
            raise LowdegError(f"The figure {plot.name!r} has {plot.panels} panels. Give as many axes in ax.")
        with _plots.style():
            plot.draw(*axes)
        return axes[0]

    def save(self, folder: str | os.PathLike[str]) -> Path:
        """Write results.json, report.html, and each figure as SVG, PDF and PNG. Return the path of the report."""
        path = writable_folder(folder)
        write_file(path / "results.json", self._json_text() + "\n")
        blocks = list(self._blocks())
        figures = {block.name: save_plot(block, path / "figures") for block in blocks if isinstance(block, Plot)}
        write_file(path / "report.html", render_page(self._title(), blocks, figures))
        return path / "report.html"


def save_plot(plot: Plot, folder: Path) -> bytes:
    """Write a figure in every format, and return its SVG."""
    files = _plots.export(plot)
    for kind, content in files.items():
        write_file(writable_folder(folder) / f"{plot.name}.{kind}", content)
    return files["svg"]
