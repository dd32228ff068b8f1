"""What `phases` returns, and how it is shown."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Literal, TypeAlias

import sympy

from lowdeg.bases._diagram import Diagram
from lowdeg.display._blocks import Answer, Block, Equals, Plot, Sources, Table, Text
from lowdeg.display._panel import GREY, Panel
from lowdeg.display._plots import tint
from lowdeg.display._values import public_fields
from lowdeg.studies._model_result import ModelResult
from lowdeg.studies._outline import BETA_LABEL

VARIABLES = {"width-exponent": sympy.Symbol("E"), "epsilon": sympy.Symbol("epsilon"), "k": sympy.Symbol("k")}
DRAWN_MODES = 12
_PARITIES: dict[int | None, str] = {0: " for even k", 1: " for odd k"}
PieceMethod: TypeAlias = Literal["exact", "numerical", "truncated", "counting"]


@dataclass(frozen=True)
class Piece:
    """One step, as a formula `beta` that holds strictly between `start` and `end`.

    Over k it holds from `start` to `end`, or without end, for each k that is `residue` modulo `modulus`. The mode is
    then k itself, `diagram` is the first of its family, and `confirmed` lists the k at which the exact engine agreed.
    """

    mode: int | sympy.Symbol
    start: sympy.Rational
    end: sympy.Rational | None
    beta: sympy.Expr
    height: sympy.Expr
    diagram: Diagram
    method: PieceMethod
    residue: int | None = None
    modulus: int | None = None
    confirmed: tuple[int, ...] | None = None


@dataclass(frozen=True)
class Phases(ModelResult):
    """The steps as piecewise formulas.

    Attributes:
        over: the variable: `width-exponent` (E), `epsilon` or `k`.
        pieces: by mode, and then by their start.
        breakpoints: the values inside the range at which a piece starts or ends.
        confirmed: over k, the k at which the exact engine agreed.
        label_degree: the highest degree in the labels, for which the figure's bound holds.
        optimal: None for the pieces of one space. Otherwise they are the best found at `label_degree`, and this says
            whether they are proved to be those of the best estimator.
    """

    model: str
    over: str
    method: PieceMethod
    order: int
    scaling: dict[str, sympy.Expr]
    pieces: tuple[Piece, ...]
    breakpoints: tuple[sympy.Rational, ...]
    confirmed: tuple[int, ...]
    # The proved lower bound at some values of the variable, by the name of its curve.
    _lower: dict[str, tuple[tuple[float, float], ...]]
    _notes: tuple[str, ...]
    label_degree: int | None = None
    optimal: bool | None = None

    def _title(self) -> str:
        extent = f"order {self.order}" if self.optimal is None else f"label degree {self.label_degree}"
        return f"Phases of {self._name} at {extent}"

    def _records(self) -> list[Mapping[str, object]]:
        return [public_fields(piece) for piece in self.pieces]

    def _blocks(self) -> Iterator[Block]:
        yield self._answer()
        if self.pieces:
            yield self._table()
            shaded = " Shaded: proved impossible at this degree in the labels, for any positive noise." * bool(
                self._lower
            )
            yield Plot("phases", self._draw_modes if self.over == "k" else self._draw, "The thresholds." + shaded)
        yield self._unsaid(self.scaling)
        yield from self._claim_blocks("These formulas are", self.scaling)
        if self._notes:
            yield Text("{}", " ".join(self._notes))
        yield Sources("semerjian2025", *("schramm2022", "sohn2025") * bool(self._lower))

    def _table(self) -> Table:
        if self.over == "k":
            rows = [[_modes(piece), piece.beta, piece.diagram, piece.confirmed] for piece in self.pieces]
            caption = "Each diagram is its family's first. The exact engine gave the same step at each k confirmed."
            return Table(["k", "beta", "diagram", "confirmed"], rows, caption)
        columns = ["mode", "start", "end", "beta", "height", "diagram"]
        caption = f"Each beta holds for start < {VARIABLES[self.over]} < end. At a breakpoint, run thresholds."
        return Table(columns, [[getattr(piece, name) for name in columns] for piece in self.pieces], caption)

    def _answer(self) -> Answer:
        if not self.pieces:
            return Answer("As d grows, this space learns nothing of {} in this range.", self._qualified(self._name))
        variable = VARIABLES[self.over]
        if self.over == "k":
            parts = [piece for piece in self.pieces if piece.end is None]
            names = [_PARITIES[piece.residue] if piece.modulus == 2 else "" for piece in parts]
            words = ", and ".join(f"at {{}}{name} from {piece.start}" for name, piece in zip(names, parts, strict=True))
            return Answer(f"By power counting, H_k is learnt {words}.", *(Equals("beta", p.beta) for p in parts))
        top = [piece for piece in self.pieces if piece.mode == self.pieces[-1].mode]
        name = self._qualified(self._name)
        if len(top) > 3:
            return Answer("Mode {} of {} has {} pieces in {}.", top[0].mode, name, len(top), variable)
        words = ", and ".join(["at {} for {} from {} to {}"] * len(top))
        values = (value for p in top for value in (Equals("beta", p.beta), variable, p.start, p.end))
        step = "step"
        if self.optimal is not None:
            best = "optimal step" if self.optimal else "best step found"
            step = f"{best} of degree {self.label_degree} in the labels"
        return Answer(f"Mode {{}} of {{}} has its {step} {words}{self._caveat}.", top[0].mode, name, *values)

    def _draw(self, panel: Panel) -> None:
        variable = VARIABLES[self.over]
        for index, mode in enumerate(dict.fromkeys(piece.mode for piece in self.pieces)):
            colour, label = panel.colour(index), f"mode {mode}"
            for number, piece in enumerate(piece for piece in self.pieces if piece.mode == mode):
                ends: list[sympy.Rational] = [piece.start, piece.end]
                betas = [float(piece.beta.subs(variable, end)) for end in ends]
                name = None if number else label
                panel.points(index, [*map(float, ends)], betas, label=name, linestyle="-", marker="o")
            if label in self._lower:
                values, bounds = zip(*self._lower[label], strict=True)
                # A lower mode's shade lies in front, and none shows through, so each looks as in the legend.
                name = f"{label} impossible" if panel.guides else None
                depth = 1 / (3 + index)
                panel.ax.fill_between(values, bounds, color=tint(colour), zorder=depth, linewidth=0, label=name)
        panel.ax.set(xlabel=f"width exponent ${sympy.latex(variable)}$", ylabel=BETA_LABEL, ylim=(0, None))
        panel.ax.legend()

    def _draw_modes(self, panel: Panel) -> None:
        for index, piece in enumerate(piece for piece in self.pieces if piece.end is None):
            modes = range(int(piece.start), DRAWN_MODES + 1, piece.modulus or 1)
            betas = [float(piece.beta.subs(VARIABLES["k"], k)) for k in modes]
            panel.points(index, modes, betas, label=f"${sympy.latex(piece.beta, fold_short_frac=True)}$")
        if panel.guides:
            panel.ax.plot([1, DRAWN_MODES], [1, DRAWN_MODES], color=GREY, linestyle=":", label="kernel")
        if "k" in self._lower and panel.guides:
            panel.ax.bar(*zip(*self._lower["k"], strict=True), color=GREY, alpha=0.2, label="proved impossible")
        panel.ax.set(xlabel="degree $k$", ylabel=BETA_LABEL, ylim=(0, None))
        panel.ax.legend()


def _modes(piece: Piece) -> str:
    """The k for which a piece holds, as in "2, 4, 6, ..."."""
    start, step = int(piece.start), piece.modulus or 1
    if piece.end is None:
        return f"{start}, {start + step}, {start + 2 * step}, ..."
    return ", ".join(map(str, range(start, int(piece.end) + 1, step)))
