"""Where learning curves cross a level, and how fast that point moves with d. All logarithms are natural."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import interpolate, optimize, stats

from lowdeg._arrays import Floats

CONFIDENCE = 0.95
_LADDER = np.linspace(0.15, 0.85, 15)
_MEDIAN_INEFFICIENCY = math.sqrt(math.pi / 2)


@dataclass(frozen=True)
class MeasuredValue:
    """A value and its standard error, which has `freedom` degrees of freedom. NaN stands for an unknown error."""

    value: float
    stderr: float
    freedom: float

    def interval(self) -> tuple[float, float] | None:
        if math.isnan(self.stderr):
            return None
        reach = float(stats.t.ppf((1 + CONFIDENCE) / 2, self.freedom)) * self.stderr
        return self.value - reach, self.value + reach


@dataclass(frozen=True)
class MeasuredCurve:
    """The error at one d against log n, in rising order, with the standard error of each point and its freedom."""

    d: int
    log_n: Floats
    error: Floats
    stderr: Floats
    freedom: Floats

    def falling(self) -> Floats:
        """The nearest curve that never rises, so that noise cannot make it cross a level twice."""
        return np.asarray(optimize.isotonic_regression(self.error, increasing=False).x)

    def crossing(self, level: float) -> MeasuredValue | None:
        """The log n at which the error falls to `level`, or None if the points do not bracket it."""
        error = self.falling()
        if not error[0] > level >= error[-1]:
            return None
        after = int(np.argmax(error <= level))
        pair = [after - 1, after]
        (left, right), (high, low) = self.log_n[pair], error[pair]
        smooth = interpolate.PchipInterpolator(self.log_n, error)
        value = right if low == level else optimize.brentq(lambda x: smooth(x) - level, left, right)
        share = (high - level) / (high - low)
        # Neighbouring points often share their teachers, so their errors are added as if they moved together.
        sampling = float(self.stderr[pair] @ [1 - share, share]) * (right - left) / (high - low)
        coarseness = abs(value - left - share * (right - left))
        if high - low > level:
            # The curve jumps between two points, and the crossing could be anywhere between them.
            coarseness = max(coarseness, (right - left) / math.sqrt(12))
        stderr = math.hypot(sampling, coarseness)
        return MeasuredValue(
            float(value), stderr, _freedom([sampling, coarseness], [self.freedom[pair].min(), math.inf])
        )


def median_point(errors: Floats) -> tuple[float, float, float]:
    """The median of repeats at one d and n, its standard error, and the degrees of freedom of that.

    Single fits have outliers, which a mean would follow.
    """
    count = len(errors)
    if count == 1:
        return errors[0], math.nan, math.inf
    # The median of two is their mean.
    stderr = errors.std(ddof=1) / math.sqrt(count) * (_MEDIAN_INEFFICIENCY if count > 2 else 1)
    return float(np.median(errors)), stderr, count - 1


def mean_crossings(crossings: Mapping[int, Sequence[MeasuredValue]]) -> dict[int, MeasuredValue]:
    """At each d, the mean of the teachers' own crossings.

    Two or three teachers say little about their scatter, so it is pooled over all d. That errs on the safe side where
    the small sizes have the most teachers, since the scatter does not grow with d.
    """
    values = {d: np.array([each.value for each in own]) for d, own in crossings.items()}
    freedom = sum(len(own) - 1 for own in values.values())
    squares = sum(float(np.sum((own - own.mean()) ** 2)) for own in values.values())
    variance = squares / freedom if freedom else math.nan
    means = {}
    for d, own in crossings.items():
        sampling = math.sqrt(variance / len(own))
        # Teachers are interpolated between the same n, so that error does not average out.
        coarseness = float(np.mean([each.stderr for each in own]))
        # `slope` adds up the degrees of freedom of the sizes, so each takes only its share.
        share = _freedom([sampling, coarseness], [max(freedom, 1) / len(crossings), math.inf])
        means[d] = MeasuredValue(float(values[d].mean()), math.hypot(sampling, coarseness), share)
    return means


def slope(sizes: Sequence[int], crossings: Sequence[MeasuredValue], *, widen: bool = True) -> MeasuredValue:
    """The least-squares exponent in n = c d^beta.

    Its error comes from those of the crossings. Where these are unknown, or too small to explain the scatter about
    the line, as when the points bend, it comes from that scatter, unless `widen` is off.
    """
    centred = np.log(np.array(sizes, dtype=float))
    centred -= centred.mean()
    weights = centred / (centred @ centred)
    values, errors = np.array([(each.value, each.stderr) for each in crossings]).T
    beta = float(weights @ values)
    parts = weights * errors
    estimate = MeasuredValue(beta, float(np.linalg.norm(parts)), _freedom(parts, [each.freedom for each in crossings]))
    if widen and (spare := len(sizes) - 2):
        variance = float(np.sum((values - values.mean() - beta * centred) ** 2)) / spare
        explained = stats.f.ppf(CONFIDENCE, spare, min(estimate.freedom, 1e9)) * np.mean(errors**2)
        if not variance <= explained:
            scatter = math.sqrt(variance * (weights @ weights))
            return MeasuredValue(beta, float(np.fmax(scatter, estimate.stderr)), spare)
    return estimate


def collapse(curves: Sequence[MeasuredCurve]) -> MeasuredValue | None:
    """The exponent that best lays the curves on one another against log(n / d^beta).

    The distance between curves is measured along that axis, at a ladder of levels in the range that all of them
    cover. The least-squares solution is then the slope of the crossings averaged over the ladder.
    """
    top, bottom = min(curve.falling()[0] for curve in curves), max(curve.falling()[-1] for curve in curves)
    places = []
    for curve in curves:
        rungs = [curve.crossing(level) for level in bottom + _LADDER * (top - bottom)]
        found = np.array([(rung.value, rung.stderr, rung.freedom) for rung in rungs if rung is not None])
        if len(found) < len(rungs):
            return None
        places.append(MeasuredValue(found[:, 0].mean(), found[:, 1].mean(), found[:, 2].min()))
    return slope([curve.d for curve in curves], places)


def _freedom(errors: Sequence[float] | Floats, freedoms: Sequence[float]) -> float:
    """The degrees of freedom of a sum of independent errors, after Welch and Satterthwaite."""
    variances = np.square(errors)
    spread = float(np.sum(variances**2 / np.array(freedoms)))
    return float(variances.sum() ** 2 / spread) if spread > 0 else math.inf
