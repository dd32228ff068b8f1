"""The base of every result: it lists its blocks, and gets printing, Jupyter, LaTeX, JSON and a report from them.

Subclass it as a frozen dataclass, and define `_title` and `_blocks`. The public fields are the JSON keys, and the
dataclasses in `rows` are the rows of `to_frame()`. Override `_json` or `_records` where that is not so.
"""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lowdeg._errors import LowdegError
from lowdeg.display import _plots
from lowdeg.display._blocks import Block, Facts, Plot, Table, Text, opened
from lowdeg.display._files import writable_folder, write_file
from lowdeg.display._keywords import with_keywords
from lowdeg.display._references import as_bibtex, cited
from lowdeg.display._stored import Stored
from lowdeg.display._text import render_text
from lowdeg.display._values import public_fields

if TYPE_CHECKING:
    import pandas
    from matplotlib.axes import Axes
    from matplotlib.typing import ColorType


@dataclass(frozen=True, eq=False, repr=False)
class Result(Stored):
    """What a study returns: a frozen value that compares, pickles, prints, and shows itself in Jupyter.

    Its attributes have the names of its JSON keys. Besides its findings, it holds the `command` that made it, all its
    `parameters`, and the `package_version`.
    """

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        # The dataclass decorator replaces an inherited __repr__, but not one that the class holds itself.
        if "__repr__" not in vars(cls):
            cls.__repr__ = Result.__repr__  # type: ignore[method-assign]

    @property
    def _failed(self) -> bool:
        """Whether the command that made it exits with status 1."""
        return False

    def _title(self) -> str:
        raise NotImplementedError

    def _blocks(self) -> Iterable[Block]:
        raise NotImplementedError

    def _records(self) -> Iterable[Mapping[str, Any]]:
        rows = getattr(self, "rows", None)
        return [self._findings()] if rows is None else [public_fields(row) for row in rows]

    def _shown(self, *, flags: bool = False) -> tuple[str, list[Block]]:
        """The title and the blocks. A file from before results held their parameters shows just what it holds."""
        if self._held is not None:
            return f"Stored result of {self.command}", list(self._held_blocks())
        return self._title(), [block if flags else with_keywords(block, self.parameters) for block in self._blocks()]

    def _held_blocks(self) -> Iterator[Block]:
        findings, records = self._findings(), list(self._records())
        yield Text("This file is from a release that did not store parameters. Run its command again for the figures.")
        yield Facts({name: value for name, value in findings.items() if value and not isinstance(value, tuple)})
        columns = list(dict.fromkeys(name for record in records for name, value in record.items() if value is not None))
        yield Table(columns, [[record.get(name) for name in columns] for record in records], digits=6)

    def __repr__(self) -> str:
        return self.text()

    def _repr_html_(self) -> str:
        from lowdeg.display._html import render_fragment

        return render_fragment(*self._shown())

    def _repr_latex_(self) -> str:
        return self.latex(prose=True)

    def text(self, *, details: bool = False) -> str:
        """What printing shows: the answer, its table and what it rests on. `details` adds the rest, such as R and M."""
        title, blocks = self._shown()
        return render_text(title, opened(blocks) if details else blocks, ".text(details=True)")

    def _command_line_text(self, *, details: bool) -> str:
        """The same text, with options spelt as flags."""
        title, blocks = self._shown(flags=True)
        return render_text(title, opened(blocks) if details else blocks, "--details")

    def latex(self, *, prose: bool = False, details: bool = False, columns: Sequence[str] | None = None) -> str:
        """The tables and formulas as LaTeX that fits a one-column page and needs only amsmath.

        A long formula is broken. A wide table is set smaller, or else split. A warning is kept as a comment.

        Args:
            prose: also give the answer in words, the settings, the captions and the explanations.
            details: also give what `text(details=True)` adds.
            columns: the columns of the table to keep, by their headings and in the order wanted.
        """
        from lowdeg.display._latex import render_latex, with_columns

        _, blocks = self._shown()
        if details:
            blocks = list(opened(blocks))
        if columns is not None:
            blocks = with_columns(blocks, [columns] if isinstance(columns, str) else columns)
        return render_latex(blocks, prose=prose)

    def bibtex(self) -> str:
        """The works that this result's method rests on, as BibTeX entries."""
        return "\n\n".join(as_bibtex(key, entry) for key, entry in cited(self._shown()[1]).items())

    def to_frame(self) -> "pandas.DataFrame":
        """The rows as a pandas table. A column with a whole number too large for a float holds Python integers."""
        import pandas

        frame = pandas.DataFrame([dict(record) for record in self._records()], dtype=object)
        for name, column in frame.items():
            if not any(isinstance(value, int) and value.bit_length() > 63 for value in column):
                frame[name] = pandas.Series(column.tolist())
        return frame

    def plot(
        self,
        name: str | None = None,
        *,
        ax: "Axes | Iterable[Axes] | None" = None,
        label: str | None = None,
        color: "ColorType | None" = None,
        **line_options: object,
    ) -> "Axes":
        """Draw a figure in the current Matplotlib style, and return its first axes.

        Args:
            name: which figure, if there are several. The default is the main one.
            ax: an axes to draw on, beside what is there. It gets the first panel; give several axes for more.
            label: the name in the legend. With it, grey guides such as the floor are left out.
            color: the colour of every curve. By default each takes the next colour of the axes.
            line_options: other options of a Matplotlib line, such as `ls`, `lw`, `marker` or `alpha`.
        """
        from lowdeg.display import _user_axes

        plots = _plots_of(self._shown()[1])
        if not plots:
            raise LowdegError("This result has no figure. Use to_frame() for its numbers.")
        if name is not None and name not in plots:
            raise LowdegError(f"There is no figure named {name!r}. Choose from {', '.join(plots)}.")
        plot = plots[name or next(iter(plots))]
        options = _user_axes.line_options({"color": color, **line_options})
        axes = _user_axes.axes_for(plot, ax)
        _user_axes.draw_on(plot, axes, label, options)
        return axes[0]

    def save(self, folder: str | os.PathLike[str]) -> Path:
        """Write results.json, report.html, and each figure as SVG, PDF and PNG. Return the path of the report."""
        from lowdeg.display._html import render_page

        path = writable_folder(folder)
        write_file(path / "results.json", self._json_text() + "\n")
        title, blocks = self._shown()
        figures = {name: _save_plot(plot, path / "figures") for name, plot in _plots_of(blocks).items()}
        write_file(path / "report.html", render_page(title, blocks, figures))
        return path / "report.html"


def _plots_of(blocks: Iterable[Block]) -> dict[str, Plot]:
    return {block.name: block for block in opened(blocks) if isinstance(block, Plot)}


def _save_plot(plot: Plot, folder: Path) -> bytes:
    """Write a figure in every format, and return its SVG."""
    files = _plots.export(plot)
    for kind, content in files.items():
        write_file(writable_folder(folder) / f"{plot.name}.{kind}", content)
    return files["svg"]
