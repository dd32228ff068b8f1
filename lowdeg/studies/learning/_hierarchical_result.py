"""The result of `hierarchical`: its rows, its table and its figures."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np

from lowdeg._budget import Cost, check
from lowdeg._errors import LowdegError, choice
from lowdeg._numbers import Number, integer, rational
from lowdeg.bases._features import feature_count
from lowdeg.display._blocks import Block, Details, Facts, Plot, Sources, Text
from lowdeg.display._panel import GREY, SCRIPT_FONT, Panel
from lowdeg.display._values import UNSTORED
from lowdeg.models._offer import CUSTOM
from lowdeg.models.compositional._target import Compositional
from lowdeg.predictions.kernels._compositional import SampleExponents, link_correlation
from lowdeg.predictions.spectra._curve import limit_error
from lowdeg.predictions.spectra._spectrum import WeightLaw
from lowdeg.studies._claim import Claim
from lowdeg.studies.learning._figure import MEDIANS, by_method, draw, headline, plot_caption, table
from lowdeg.studies.learning._moment_spectrum import CAPTION, MomentSpectrum, moment_spectrum, spectrum_cost
from lowdeg.studies.learning._rows import Point, Row, medians
from lowdeg.studies.learning.methods._hierarchy import PREDICTED_METHODS, PREDICTION

TARGET_OPTIONS = ("k", "epsilon", "link", "spectrum", "inputs", "first_layer", "noise", "power", "scale", "features")
# A report draws the spectrum at the largest n that is quick, or else at the smallest if that is bearable.
_QUICK_SECONDS, _BEARABLE_SECONDS = 10, 200


def broken_assumptions(target: Compositional) -> dict[str, str]:
    """An entry for a result's `assumptions` for each one that the thresholds need and the target breaks."""
    broken = {}
    if abs(link_correlation(target)) < 1e-3:
        broken["link"] = "a link with E[z g(z)] = 0, for which the thresholds do not apply"
    if target._may_fade:
        broken["scale"] = "an index that shrinks as d grows, for which the thresholds may fail with this link and noise"
    return broken


@dataclass(frozen=True)
class HierarchicalResult(Claim):
    """Simulated `rows`, and the predicted `thresholds` in beta, unless `assumptions` has a `link` or a `scale`."""

    model: str
    d: int
    thresholds: SampleExponents
    rows: tuple[Row, ...]
    _source: Compositional | None = field(default=None, metadata=UNSTORED)

    def __getstate__(self) -> dict[str, object]:
        return super().__getstate__() | {"_source": None}

    @property
    def _has_link(self) -> bool:
        """A link that was a Python function is in no file or pickle."""
        return self._source is not None or self.parameters["link"] != CUSTOM

    @cached_property
    def _model(self) -> Compositional:
        """Without its link, the target still gives the sizes."""
        options = {name: self.parameters[name] for name in TARGET_OPTIONS if name in self.parameters}
        if not self._has_link:
            del options["link"]
        return self._source or Compositional(**options)

    @property
    def _force(self) -> bool:
        return bool(self.parameters["force"])

    @cached_property
    def _spectra(self) -> dict[tuple[int, bool], MomentSpectrum]:
        return {}

    def spectrum(self, *, n: Number | None = None, bounded: bool = True) -> MomentSpectrum:
        """Compute the first seed's moment spectrum beside its prediction, by default at the largest n.

        `bounded` passes the labels through tanh, as `spectral` does and as the prediction needs. NumPy
        draws the samples, whatever device the study used.
        """
        self._require_target()
        n = max(row.n for row in self.rows) if n is None else integer(n, "n", minimum=2)
        check(self._cost(n), f"The full spectrum of {self._count} features at n={n}", "Lower n or d", force=self._force)
        if (n, bounded) not in self._spectra:
            teacher = self._model.teacher(self.d, seed=self.rows[0].seed, force=self._force)
            asked = self.parameters | {"n": [n], "beta": None, "bounded": bounded}
            found = moment_spectrum(teacher, n, bounded=bounded)
            self._spectra[n, bounded] = replace(found, command=self.command, parameters=asked)
        return self._spectra[n, bounded]

    def step(self, ratio: Number, *, method: str = "paper") -> float:
        """The error of `paper` or `spectral` at n = ratio D d1, in the limit of many hidden features.

        It is for this target's link, noise and eigenvalues of A2. With `flat` at the unit scale it is the same for
        every d, k and epsilon: the shape of the step at beta = k + epsilon.
        """
        self._require_target()
        if (samples := rational(ratio, "ratio", minimum=0)) == 0:
            return 1.0
        teacher = self._model._typical_teacher(self._model._width(self.d))
        return limit_error(teacher, choice(method, "method", PREDICTED_METHODS), float(samples))

    def _require_target(self) -> None:
        if not self.parameters or not self._has_link:
            raise LowdegError("This needs the result's target, which its file could not hold. Run hierarchical again.")

    @property
    def _count(self) -> int:
        return feature_count(self.d, self._model.k)

    def _cost(self, n: int) -> Cost:
        return spectrum_cost(n, self._model._input_size(self.d), self._model._input_degree)

    def _title(self) -> str:
        return f"Learning the compositional target in d = {self.d}"

    def _blocks(self) -> Iterator[Block]:
        points = self._points()
        yield headline("the compositional target", self.d, points)
        yield Sources("tabanelli2026")
        caption = plot_caption(len({row.seed for row in self.rows}))
        caption += " Those are for Gaussian features, which real ones approach only as d grows."
        caption += " D_2k counts the features of degree 2k."
        has_overlaps = any(row.feature_overlap is not None for row in self.rows)
        yield Plot("learning-curves", self._draw_curves, caption, panels=2 if has_overlaps else 1)
        yield table([_in_brief(point) for point in points], MEDIANS)
        yield self._theory()
        yield from self._claim_blocks("These errors are")
        yield Details("the target, and the table in full", self._settings(), table(points, MEDIANS))
        if any(row.solver == "nystroem" for row in self.rows):
            yield Text("Rows solved by nystroem are approximate: the exact kernel would do at least as well.")
        if not self._has_link:
            return
        if "link" in broken_assumptions(self._model):
            yield Text(
                "This link has E[z g(z)] = 0, which breaks Assumption 3.2 of the paper: as d grows no correlation "
                "reaches the first layer, and the thresholds above do not apply.",
                tone="warning",
            )
        if self._model._is_steep:
            yield Text(
                "With so steep a spectrum, the first layer's beta holds only for the error of paper at the true rank. "
                "The strongest directions show sooner, and the weakest later.",
                tone="warning",
            )
        sizes = sorted({row.n for row in self.rows})
        if self._cost(sizes[0]).seconds <= _BEARABLE_SECONDS or self._force:
            n = max([n for n in sizes if self._cost(n).seconds <= _QUICK_SECONDS or self._force], default=sizes[0])
            yield Plot("spectrum", partial(self._draw_spectra, n), CAPTION, panels=2)
        else:
            yield Text(f"The spectrum of {self._count} features is too costly to draw. --force draws it.")

    def _theory(self) -> Text:
        beta, target = self.thresholds, self._model
        told = "choose the degree and the rank" if self.parameters["auto"] else "are given the degree and the rank"
        return Text(
            f"With k = {target.k} and epsilon = {target.epsilon}, the first layer needs beta = {beta.first_layer} "
            f"({beta.finite_size:.2f} at this d), the second {beta.second_layer}, and kernels at least {beta.kernel} "
            f"({beta.kernel_finite_size:.2f} at this d). The hierarchical methods {told}."
        )

    def _settings(self) -> Facts:
        width = self._model._width(self.d)
        return Facts(
            {
                "target": self.model,
                "parameters": f"D d1 = {self._count} x {width} = {self._count * width}",
                "first seed": self.rows[0].seed,
                "data drawn by": self.rows[0].card or self.rows[0].device_kind,
            }
        )

    def _points(self) -> list[Point]:
        points = medians(self.rows, auto=bool(self.parameters["auto"]))
        return [
            replace(point, prediction=PREDICTION)
            if point.method in PREDICTED_METHODS and point.predicted is not None
            else point
            for point in points
        ]

    def _draw_curves(self, errors: Panel, overlaps: Panel | None = None) -> None:
        beta = self.thresholds
        weights = math.log(self._count * self._model._width(self.d), self.d)
        first_layer = {r"$D d_1$": weights, r"$d^{k + \epsilon}$": float(beta.first_layer)}
        kernel = {r"$D_{2k}$": beta.kernel_finite_size, "$d^{2k}$": float(beta.kernel)}
        draw(errors, points=self._points())
        self._finish(errors, first_layer | kernel)
        if overlaps is not None:
            self._draw_overlaps(overlaps)
            self._finish(overlaps, first_layer)

    def _draw_overlaps(self, panel: Panel) -> None:
        for index, (method, own) in enumerate(by_method(self._points()).items()):
            if found := {point.n: point.overlap for point in own if point.overlap is not None}:
                panel.points(index, list(found), list(found.values()), label=method, linestyle=":")
        if self._has_link and panel.guides:
            counts = np.geomspace(min(row.n for row in self.rows), max(row.n for row in self.rows), 40)
            law = WeightLaw.of(self._model.teacher(self.d, seed=self.rows[0].seed, force=self._force), bounded=True)
            predicted = [law.overlap(n / self._count) for n in counts]
            panel.ax.plot(counts, predicted, "--", color=GREY, label="spectral, predicted")
        panel.ax.set(xscale="log", xlabel="samples $n$", ylabel="overlap", ylim=(-0.03, 1.03))

    def _finish(self, panel: Panel, exponents: dict[str, float]) -> None:
        """Mark the n = d^beta of each named exponent."""
        ax = panel.ax
        if panel.guides:
            for label, beta in exponents.items():
                n = float(self.d) ** beta
                ax.axvline(n, color=GREY, linestyle="--", linewidth=0.9)
                ax.text(n, 1.01, label, transform=ax.get_xaxis_transform(), size=SCRIPT_FONT, color=GREY, rotation=30)
        ax.legend()

    def _draw_spectra(self, n: int, *panels: Panel) -> None:
        for panel, bounded in zip(panels, (False, True), strict=True):
            self.spectrum(n=n, bounded=bounded)._draw(panel)


def _in_brief(point: Point) -> Point:
    """A line of the main table. The sentence below it says what the methods are given."""
    outcome = point.outcome and point.outcome.replace(", degree and rank given", "")
    return replace(point, feature_overlap=None, outcome=outcome)
