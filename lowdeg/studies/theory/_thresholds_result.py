"""What `thresholds` returns, and how it is shown."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, TypeAlias

import sympy

from lowdeg.algebra._overlaps import D
from lowdeg.display._blocks import Answer, Block, Details, Equals, Facts, Sources, Statement, Table, Text
from lowdeg.display._values import as_text, public_fields
from lowdeg.predictions.counting._limit import RingFamily
from lowdeg.predictions.exact._staircase import ALPHA, Step
from lowdeg.studies._claim import ANY_NOISE, Standing, in_words
from lowdeg.studies._model_result import ModelResult
from lowdeg.studies._outline import Outline
from lowdeg.studies.theory._label_degree import LabelDegree
from lowdeg.studies.theory._shapes import Shapes
from lowdeg.studies.theory._thresholds_plot import StaircaseFigure

_MOST_IN_ANSWER = 4
_LONGEST_NAME = 70
_LONGEST_HEIGHT = 24
# The characters that a line leaves for the height, the shape and the diagram.
_ROOM = 68
_SAMPLES = ALPHA * D ** sympy.Symbol("beta")
_READING = "At {} the error falls by each height, starting from the variance {}."

SHAPE_NOTE = "Each shape is that of the diagrams that were run. Others may rise at a smaller alpha."

ThresholdsMethod: TypeAlias = Literal["exact", "numerical", "truncated", "expanded", "counting", "asymptotic"]
STANDING_OF: dict[ThresholdsMethod, Standing] = {
    "exact": "exact",
    "numerical": "numerical",
    "truncated": "truncated",
    "expanded": "expanded",
    "counting": "counted",
    "asymptotic": "approximate",
}


@dataclass(frozen=True)
class Thresholds(ModelResult):
    """The steps by beta and then by mode.

    Attributes:
        left_out: the variance of the modes above the last degree listed.
        unexamined: the first mode whose steps were not sought, if there is one.
        label_degree: the space's highest degree in the labels, for which each step's `lower` and `tight` hold.
        optimal: None for the steps of one space. Otherwise they are the best found at `label_degree`, and this says
            whether every exponent and height is proved to be that of the best estimator.
        families: for the label degree `inf`, the diagrams whose steps approach the limits. `order` is then None.
    """

    model: str
    method: ThresholdsMethod
    order: int | None
    scaling: dict[str, sympy.Expr]
    variance: sympy.Expr
    left_out: sympy.Expr | None
    steps: tuple[Step, ...]
    unexamined: int | None
    notes: tuple[str, ...]
    _truncation: int | None
    # The square of the activation's coefficient for each mode, where the model has one activation.
    _weights: dict[int, sympy.Expr]
    _noise: sympy.Expr
    label_degree: LabelDegree | None = None
    optimal: bool | None = None
    families: tuple[RingFamily, ...] = ()

    @cached_property
    def statement(self) -> str | None:
        """The steps, their standing and assumptions, and their bounds, to quote. None for a file that lacks those."""
        if self.standing is None:
            return None
        return " ".join(block.text for block in (self._falls(self._name), *self._standing(), *self._bounds()))

    def _json(self) -> Mapping[str, object]:
        return self._findings() | {"statement": self.statement}

    def _title(self) -> str:
        return f"Thresholds of {self._name} at {self._extent}"

    @property
    def _extent(self) -> str:
        return f"order {self.order}" if self.optimal is None else f"label degree {self.label_degree}"

    def _records(self) -> list[Mapping[str, object]]:
        return [public_fields(step) | {"label_degree": self.label_degree} for step in self.steps]

    def _blocks(self) -> Iterator[Block]:
        yield self._answer()
        if self.steps:
            yield Statement(_READING, Equals("n", _SAMPLES), self.variance)
            yield self._table()
        yield self._unsaid(self.scaling)
        yield from self._standing()
        yield from self._bounds(brief=True)
        if self.method == "truncated" and self.left_out is not None:
            yield Text(
                f"The activation and its powers are truncated. Its modes above {self._truncation}, of variance "
                f"{as_text(self.left_out.evalf(), 4)}, are left out. List them in --modes to take them in.",
                tone="warning",
            )
        if notes := list(self._notes()):
            yield Text("{}", " ".join(notes))
        if self._shapes:
            yield Details("R and M" if self._shows_shapes else "the shapes of the steps, R and M", *self._details())
        if self.steps:
            yield from self._figure.plots()
        yield Sources("semerjian2025", "jones2021", *(("schramm2022", "sohn2025") if self._lower else ()))

    @property
    def _figure(self) -> StaircaseFigure:
        return StaircaseFigure(
            self.steps, self.variance, self._noise, self._weights, self.unexamined, self.label_degree
        )

    @property
    def _outline(self) -> Outline:
        """What a sweep keeps of it, for its comparison."""
        return self._figure.outline(self.standing or STANDING_OF[self.method], list(self.assumptions.values()))

    @property
    def _lower(self) -> dict[int, sympy.Rational]:
        """The bound on each mode's first step."""
        first = {step.mode: step for step in reversed(self.steps)}
        return {mode: step.lower for mode, step in sorted(first.items()) if step.lower is not None}

    def _answer(self) -> Answer:
        name = self._name if len(self._name) <= _LONGEST_NAME else "this model"
        falls = self._falls(self._qualified(name), most=_MOST_IN_ANSWER)
        return Answer("{}" * len(falls.parts), *falls.parts)

    def _falls(self, name: str, most: int | None = None) -> Text:
        """The sentence that lists the steps, or the few that say most: a step at its mode's degree is no news."""
        opening = f"With {self._estimators()}, the error of {{}}"
        if not self.steps:
            return Text(f"{opening} shows no step in the modes examined{self._caveat}.", name)
        news = sorted(self.steps, key=lambda step: step.beta == step.mode)[:most]
        listed = [step for step in self.steps if step in news]
        places = [f"{{}} (mode {step.mode})" for step in listed]
        rest = ", among other steps" if len(listed) < len(self.steps) else ""
        counts = (D**step.beta for step in listed)
        when = "at an order of n that tends to" if self.families else "once n is of order"
        if self.label_degree == "inf" and any(step.lower != step.beta for step in self.steps):
            when += " at most"
        return Text(f"{opening} falls {when} {in_words(places)}{rest}{self._caveat}.", name, *counts)

    def _estimators(self) -> str:
        if self.optimal is None:
            return "terms of one sample" if self.order == 1 else f"terms of up to {self.order} samples"
        if self.label_degree == "inf":
            return "estimators of ever higher degree in the labels"
        best = f"the best estimator of degree {self.label_degree} in the labels"
        return best if self.optimal else f"{best} that was found"

    def _standing(self) -> Iterator[Statement]:
        staircase = "the optimal staircase" if self.optimal else "the staircase"
        return self._claim_blocks(f"As d grows, {staircase} of {self._name} at {self._extent} is", self.scaling)

    def _bounds(self, *, brief: bool = False) -> Iterator[Statement]:
        """What `lower` and `tight` prove. `brief` leaves the exponents to the table, if every step meets its bound."""
        bounds = {mode: beta for mode, beta in self._lower.items() if beta > 0}
        if not bounds:
            return
        brief = brief and all(step.beta == self._lower.get(step.mode) for step in self.steps)
        noise = "" if "Gaussian" in self.assumptions.get("noise", "") else f", given {ANY_NOISE},"
        if self.label_degree == "inf":
            degree, verdict = "any fixed degree", ""
        else:
            degree = f"degree at most {self.label_degree}" if self.label_degree else "this degree"
            verdict = f"{self._tightness(brief=brief)} A higher label degree may do better."
        claim = f"no estimator of {degree} in the labels learns"
        if brief:
            yield Statement(f"It is proved{noise} that {claim} any part of these modes at a smaller beta.{verdict}")
            return
        lower = ", nor of ".join(f"mode {mode} for {{}}" for mode in bounds)
        yield Statement(
            f"It is proved{noise} that with {{}} {claim} any of {lower}.{verdict}",
            Equals("n", _SAMPLES),
            *(Equals("beta", beta, "<") for beta in bounds.values()),
        )

    def _tightness(self, *, brief: bool) -> str:
        if self.optimal:
            return " Nor does any learn more than this staircase at a later beta."
        first = [f"mode {step.mode}" for step in self.steps if step.tight and step.beta == self._lower[step.mode]]
        if not first:
            return " No step is shown to be tight."
        return "" if brief else f" So at this label degree the exponent is tight for {in_words(first)}."

    def _notes(self) -> Iterator[str]:
        yield from (note for note in self.notes if note != SHAPE_NOTE)
        if any(step.method == "counting" and step.beta == step.lower for step in self.steps):
            yield "Only an exact step is called tight."
        if any(step.height is None for step in self.steps):
            yield "A mode with two steps is learnt in part at the first. Counting cannot give the heights."

    @cached_property
    def _shapes(self) -> Shapes | None:
        if not self.steps or any(step.shape is None for step in self.steps):
            return None
        # The search over all estimators adds noise of variance 1 to labels that have none.
        added = 1 if self.optimal is not None and self._noise == 0 else 0
        return Shapes(self.steps, self.variance, self._weights, added)

    @property
    def _shows_shapes(self) -> bool:
        """Whether the shapes are short enough for the main table."""
        if self._shapes is None:
            return False
        rows = self._table_of(["height", "shape", "diagram"]).rows
        return sum(max(len(as_text(cell, 4)) for cell in column) for column in zip(*rows, strict=True)) <= _ROOM

    def _table(self) -> Table:
        names = ["mode", "beta"]
        if self.label_degree == "inf":
            names.append("method")
        if self._lower:
            names += ["lower", "tight"]
        names.append("height")
        if self._shows_shapes:
            names.append("shape")
        return self._table_of([*names, "diagram"], rounded=not self._shows_shapes)

    def _table_of(self, names: list[str], *, rounded: bool = False) -> Table:
        """With `rounded`, a long height is given as a decimal number."""
        columns = {name: [getattr(step, name) for step in self.steps] for name in names}
        if rounded:
            columns["height"] = [_for_the_eye(height) for height in columns["height"]]
        if self._shapes is None or "shape" not in names:
            return Table(names, list(zip(*columns.values(), strict=True)))
        columns["shape"] = self._shapes.formulas
        caption = ["The shape is the gain at each alpha.", self._shapes.legend, SHAPE_NOTE * (SHAPE_NOTE in self.notes)]
        rows = list(zip(*columns.values(), strict=True))
        return Table(names, rows, " ".join(filter(None, caption)), where=self._shapes.where)

    def _details(self) -> Iterator[Block]:
        if not self._shows_shapes:
            yield self._table_of(["mode", "beta", "height", "shape"])
        yield Text("Behind each step, for its diagram alone, with the leading term in d at each power of n:")
        for step in self.steps:
            name = f"mode {step.mode} at {step.beta}"
            yield Facts({f"R, {name}": step.R, f"M, {name}": step.M})
        if any(step.R is None or step.M is None for step in self.steps):
            yield Text("A dash marks a term that the series did not reach. The steps do not need it.")


def _for_the_eye(height: sympy.Expr | None) -> sympy.Expr | None:
    is_long = height is not None and height.is_number and len(as_text(height, 4)) > _LONGEST_HEIGHT
    return sympy.N(height) if is_long else height
