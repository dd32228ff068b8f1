"""The result of `simulate`: its rows, its table and its figure."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Literal, TypeAlias

from lowdeg.display._blocks import Answer, Block, Equals, Plot, Sources, Text
from lowdeg.studies._model_result import ModelResult
from lowdeg.studies.learning._figure import draw, symmetry_warning, table
from lowdeg.studies.learning._rows import Point

PredictionKind: TypeAlias = Literal["exact", "truncated", "expanded", "asymptotic", "simulated"]
FEW_TRIALS = 30


@dataclass(frozen=True)
class SimulationRow:
    """The two `Point`s of one n, as the JSON holds them. Errors are means over teachers, in the labels' units.

    `z` is the distance from `predicted`, in standard errors. Both are None for a network with no exact theory.
    The kernel's error is None where n is above `kernel_limit`.
    """

    n: int
    mse: float
    stderr: float
    predicted: float | None
    z: float | None
    kernel_mse: float | None
    kernel_stderr: float | None


@dataclass(frozen=True)
class Simulation(ModelResult):
    """Simulated `rows`. `method` says how their predictions were reached.

    `exact` holds at these sizes. With `truncated`, the modes above the space's degree have the variance `left_out`.
    `expanded` comes from a series in the inverse widths.
    `asymptotic` is the prediction for Gaussian weights, where the simulation drew others. With `simulated` there is
    no prediction, and pilot teachers fitted the estimator.
    """

    model: str
    method: PredictionKind
    sizes: dict[str, int]
    trials: int
    seed: int
    left_out: float | None
    rows: tuple[SimulationRow, ...]
    _order: int
    _truncation: int | None
    _consistent: bool
    _variance: float | None = None
    _uncertainty: float | None = None

    @property
    def _unit(self) -> float:
        """What its plots divide errors by."""
        return self._variance or 1.0

    def _title(self) -> str:
        return f"Simulation of {self._name} at order {self._order}"

    def _blocks(self) -> Iterator[Block]:
        last = max(self.rows, key=lambda row: row.n)
        found = Equals("n", last.n), self._order, self._name, last.mse, last.stderr
        opening = "At {}, the estimator of order {} for {} has a simulated error of {} (standard error {})"
        if last.predicted is None:
            yield Answer(opening + ", out of a variance of about {}.", *found, self._variance)
        else:
            yield Answer(opening + ", and its {} prediction is {}.", *found, self.method, last.predicted)
        yield self._unsaid({**self.sizes, "teachers": self.trials, "seed": self.seed})
        own, kernel = self._points(), self._kernel_points()
        caption = "Mean errors in the labels' units. Standard errors are across teachers."
        if last.predicted is not None:
            caption += " z = (mse - predicted) / stderr."
        if kernel:
            caption += " The kernel is ridge regression with the labels' covariance, on the same data."
        yield table(own + kernel, caption)
        if 0 < len(kernel) < len(own):
            yield Text("Raise --kernel-limit for the kernel's missing rows.")
        yield from self._claim_blocks("These errors are")
        yield from self._warnings()
        figure = partial(draw, points=own + kernel, unit=self._unit)
        yield Plot("simulation", figure, "Simulated errors over the variance, with bars of one standard error.")
        yield Sources("semerjian2025")

    def _points(self) -> list[Point]:
        name = f"order-{self._order}"
        source = {"asymptotic": "for Gaussian weights", "simulated": None}.get(self.method, self.method)
        return [
            Point(name, row.n, mse=row.mse, stderr=row.stderr, predicted=row.predicted, z=row.z, prediction=source)
            for row in self.rows
        ]

    def _kernel_points(self) -> list[Point]:
        fitted = [row for row in self.rows if row.kernel_mse is not None]
        return [Point("kernel", row.n, mse=row.kernel_mse, stderr=row.kernel_stderr) for row in fitted]

    def _warnings(self, opening: str = "The") -> Iterator[Text]:
        if self.left_out is not None:
            # A file without an uncertainty is from a cut that took the higher modes for noise.
            reach = self.left_out if self._uncertainty is None else self._uncertainty
            yield Text(
                f"The simulation uses the true activation. {opening} estimator stops at degree {self._truncation}, and "
                f"its prediction is truncated, to within about {reach:.1g}."
            )
        if self.method == "expanded":
            yield Text(
                "The prediction comes from an expansion about the Gaussian limit, and holds to within about "
                f"{self._uncertainty:.1g}."
            )
        if self.method == "asymptotic":
            yield Text(
                f"The first layer is {self.parameters['first_layer']}, but the prediction is for Gaussian weights. "
                "It is expected to be exact only as d grows, so at this d a large z is no error.",
                tone="warning",
            )
        if self.method == "simulated":
            yield Text(
                "No theory covers this model and space at these sizes. Separate pilot teachers gave the estimator's "
                "coefficients, so each error is an upper bound on the least one of its space."
            )
        yield from symmetry_warning(self.assumptions)
        if not self._consistent:
            yield Text(
                "The variance of the sampled labels is far from the one that the model's cumulants give. "
                "Check that its sampler and its cumulants describe the same model.",
                tone="warning",
            )
        if self.method == "exact" and any(row.z is not None and row.z < -4 for row in self.rows):
            yield Text(
                "An error lies over 4 standard errors below its prediction. Rare teachers can carry much of the mean, "
                "above all in a deep and narrow network, and a sample without them is too low and too sure. "
                "Raise --trials or the widths.",
                tone="warning",
            )
        if self.trials < FEW_TRIALS:
            yield Text(f"With {self.trials} teachers the standard errors are themselves rough, and z may be large.")
