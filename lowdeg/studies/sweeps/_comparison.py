"""A sweep of `thresholds` as one table of exponents and one figure of staircases.

The order or the label degree goes across. Each setting of the other axes, such as an activation, has a line a mode.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any

import cattrs
import numpy as np

from lowdeg.algebra._printed import read_printed
from lowdeg.display._blocks import Block, Equals, Plot, Statement, Table
from lowdeg.display._panel import GREY, MARKERS, Panel
from lowdeg.display._plots import literal
from lowdeg.display._values import as_text
from lowdeg.studies._claim import STANDINGS, in_words
from lowdeg.studies._outline import BETA_LABEL, Outline, scale_to_steps
from lowdeg.studies.sweeps._spec import Spec
from lowdeg.studies.sweeps._store import Record

# The options that may go across, with the headings of their columns.
_ACROSS = {"order": "order {}", "label_degree": "D = {}"}
_MOST_DRAWN = 14
_MOST_LINES = 200
# In points.
_GAP, _WIDEST_SHIFT = 1.6, 7
_STANDINGS = STANDINGS | {"proved": "exact, and proved optimal for their degree in the labels"}

# The values of the axes that go down, and its cells by the heading of their column. A failed cell is None.
_Setting = tuple[str, ...]
_Cells = Mapping[str, Outline | None]


@dataclass(frozen=True)
class Comparison:
    """`outlines` has one entry for each cell of the spec, in its order."""

    spec: Spec
    outlines: Sequence[Outline | None]

    def blocks(self) -> Iterator[Block]:
        if self._finished:
            yield self._table()
            yield self._statement()
            yield from self._plots()

    @cached_property
    def _finished(self) -> list[Outline]:
        return [outline for outline in self.outlines if outline is not None]

    @cached_property
    def _across(self) -> str | None:
        return next((name for name in _ACROSS if name in self.spec.grid), None)

    @cached_property
    def _down(self) -> list[str]:
        return [name for name in self.spec.grid if name != self._across]

    @cached_property
    def _settings(self) -> Mapping[_Setting, _Cells]:
        settings: dict[_Setting, dict[str, Outline | None]] = {}
        for cell, outline in zip(self.spec.cells(), self.outlines, strict=True):
            setting = tuple(_axis_value(cell.parameters[name]) for name in self._down)
            heading = _ACROSS[self._across].format(cell.parameters[self._across]) if self._across else "beta"
            settings.setdefault(setting, {})[heading] = outline
        return settings

    @property
    def _headings(self) -> list[str]:
        return list(next(iter(self._settings.values())))

    @property
    def _standings_differ(self) -> bool:
        return len({outline and outline.standing for outline in self.outlines}) > 1

    def _table(self) -> Table:
        rows: list[list[object]] = []
        for setting, cells in self._settings.items():
            rows += [[*setting, *line] for line in _mode_lines(list(cells.values()))]
            if self._standings_differ:
                standings = [outline.standing if outline else "failed" for outline in cells.values()]
                rows.append([*setting, "standing", *standings])
        caption = "The exponent beta at which the error of each mode falls, with n of order d^beta."
        if len(rows) > _MOST_LINES:
            caption += f" The first {_MOST_LINES} of {len(rows)} lines; results.csv has every step."
        return Table([*map(_words, self._down), "mode", *self._headings], rows[:_MOST_LINES], caption)

    def _statement(self) -> Statement:
        """How to read the table, how its cells stand and what they assume. LaTeX keeps it with the table."""
        standings = dict.fromkeys(outline.standing for outline in self._finished)
        if self._standings_differ:
            explained = [name for name in standings if _STANDINGS[name] != name]
            sentences = [f"Exponents marked {name} are {_STANDINGS[name]}." for name in explained]
        else:
            sentences = [f"These exponents are {_STANDINGS[name]}." for name in standings]
        if self._across == "label_degree":
            limit = ", and inf is the limit as it grows" if "D = inf" in self._headings else ""
            sentences.insert(0, f"D is the estimator's degree in the labels{limit}.")
        given = self.spec.options | self.spec.grid
        if "label_degree" in given and set(standings) != {"proved"}:
            sentences.append("Unless proved optimal, an exponent is the best that was found.")
        if any(len(dict(outline.steps)) < len(outline.steps) for outline in self._finished):
            sentences.append("A mode with a later step is learnt only in part at the earlier one.")
        sentences.append("A mode that is absent, or has a dash, was not examined or has no step.")
        values: list[object] = [" ".join(sentences)]
        template = "{}"
        for subject, assumed in self._assumptions():
            template += f" {{}} assume {in_words('{}' for _ in assumed)}."
            values += [subject, *map(_typeset, assumed)]
        return Statement(template, *values)

    def _assumptions(self) -> Iterator[tuple[str, Sequence[str]]]:
        """What all cells assume, and what one column adds. What else differs follows from the axes that go down."""
        common = _shared(self._finished)
        if common:
            yield "All", common
        columns_by_extra: dict[tuple[str, ...], list[str]] = {}
        for heading in self._headings:
            column = [outline for cells in self._settings.values() if (outline := cells[heading])]
            if extra := [words for words in _shared(column) if words not in common]:
                columns_by_extra.setdefault(tuple(extra), []).append(heading)
        for assumed, headings in columns_by_extra.items():
            yield f"Those at {in_words(headings)}", assumed

    def _plots(self) -> Iterator[Plot]:
        drawn = [outline for outline in self._finished if outline.errors]
        if not drawn:
            return
        caption = "The error over the variance as d grows. A curve ends with the modes examined."
        if any(len(outline.betas) < len(outline.steps) + 2 for outline in drawn):
            caption += " Counting gives no heights, so a mode with two steps is drawn as falling at the last."
        if len(self._settings) > _MOST_DRAWN:
            caption += f" Only the first {_MOST_DRAWN} settings are drawn."
        if len(drawn) > 1:
            caption += " The colours are shifted a little, so that none hides another."
        yield Plot("staircases", self._draw, caption)

    def _draw(self, panel: Panel) -> None:
        """A colour for each setting and a marker for each column. With one setting, the columns take the colours too.

        Staircases often coincide. So each colour is shifted by a line's width, and each marker has its own height.
        """
        from matplotlib.patheffects import Stroke

        settings, headings = list(self._settings.items())[:_MOST_DRAWN], self._headings
        drawn = [outline for _, cells in settings for outline in cells.values() if outline and outline.errors]
        scale_to_steps(panel.ax, [outline.errors for outline in drawn])
        by_setting = len(settings) > 1
        names = [self._name(setting) for setting, _ in settings] if by_setting else headings
        unnamed = dict(enumerate(map(literal, names)))
        for row, (_, cells) in enumerate(settings):
            for column, outline in enumerate(cells.values()):
                if outline is None or not outline.errors:
                    continue
                index = row if by_setting else column
                shift = min(_GAP, _WIDEST_SHIFT / len(names)) * (index - (len(names) - 1) / 2)
                look: dict[str, Any] = {"linewidth": 1.1, "path_effects": [Stroke(offset=(shift, shift))]}
                label = unnamed.pop(index, None)
                panel.line(index, outline.betas, outline.errors, label=label, drawstyle="steps-post", **look)
                if by_setting and self._across:
                    heights = _down_each_fall(panel, outline.errors, (column + 1) / (len(headings) + 1))
                    panel.points(index, outline.betas[1:-1], heights, **look, **_marker(column))
        if by_setting and self._across:
            for column, heading in enumerate(headings):
                panel.ax.plot([], [], linestyle="", color=GREY, label=panel.name(literal(heading)), **_marker(column))
        for outline in drawn:
            panel.note(literal(outline.note))
        panel.ax.set(xlabel=BETA_LABEL, ylabel="MMSE / variance")
        panel.ax.legend()

    def _name(self, setting: _Setting) -> str:
        pairs = zip(self._down, setting, strict=True)
        return ", ".join(value if name == "activation" else f"{_words(name)} = {value}" for name, value in pairs)


def outlines(records: Sequence[Record]) -> tuple[Outline | None, ...]:
    """The outline of each stored cell, with None for a failed one. There are none unless each finished cell has one."""
    if not all("outline" in record or "error" in record for record in records):
        return ()
    return tuple(None if "error" in record else cattrs.structure(record["outline"], Outline) for record in records)


def _marker(column: int) -> dict[str, Any]:
    return {"marker": MARKERS[column % len(MARKERS)], "markersize": 3.5, "markerfacecolor": "white", "zorder": 3}


def _down_each_fall(panel: Panel, errors: Sequence[float], share: float) -> list[float]:
    """The errors at this share of each fall's length on the page."""
    scale = panel.ax.yaxis.get_transform()
    levels = scale.transform(np.array(errors[:-1]))
    return list(scale.inverted().transform(levels[:-1] + share * np.diff(levels)))


def _mode_lines(outlines: Sequence[Outline | None]) -> Iterator[list[object]]:
    """A line for each mode that has a step in any of these cells, and one more for each later step of that mode."""
    modes = sorted({mode for outline in outlines if outline for mode, _ in outline.steps})
    if not modes and any(outlines):
        yield ["any", *("no step" if outline else "" for outline in outlines)]
    for mode in modes:
        betas = [_exponents(outline, mode) for outline in outlines]
        yield [mode, *(found[0] if found else None for found in betas)]
        for later in range(1, max(map(len, betas))):
            yield [f"{mode}, step {later + 1}", *(found[later] if later < len(found) else "" for found in betas)]


def _exponents(outline: Outline | None, mode: int) -> Sequence[object]:
    """A failed cell is left blank, since a dash would say that it has no step."""
    return [""] if outline is None else [Fraction(beta) for own, beta in outline.steps if own == mode]


def _shared(outlines: Sequence[Outline]) -> list[str]:
    """The assumptions that all of these make."""
    first = outlines[0].assumptions if outlines else ()
    return [words for words in first if all(words in outline.assumptions for outline in outlines)]


def _typeset(assumption: str) -> str | Equals:
    """An assumption on a size, such as "m = d*gamma", as a formula."""
    found = re.fullmatch(r"(\w+) = (.+)", assumption)
    return Equals(found[1], read_printed(found[2])) if found else assumption


def _axis_value(value: object) -> str:
    """A float keeps all its digits, so that two settings never share a name."""
    return "; ".join(map(str, value)) if isinstance(value, list) else as_text(str(value))


def _words(option: str) -> str:
    return option.replace("_", " ")
