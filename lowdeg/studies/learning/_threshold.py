"""The exponent of one family of learning curves, beside the theory's. `learn` and `measure_threshold` both give it."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

import numpy as np

from lowdeg.studies.learning._crossings import (
    MeasuredCurve,
    MeasuredValue,
    collapse,
    mean_crossings,
    median_point,
    slope,
)

Interval = tuple[float, float] | None
Fit = tuple[int, int, float, float]
"""d, the teacher's seed, log n and the error."""


@dataclass(frozen=True)
class SizedCurves:
    """The curves of one method on one model.

    Attributes:
        label: what tells it from the other families.
        curves, predicted: the measured curve at each d, and the predicted one where the table has it.
        settings: every known option at each d.
        teachers: each teacher's own curve, where `learn` followed them to a level.
    """

    label: dict[str, Any]
    curves: list[MeasuredCurve]
    predicted: list[MeasuredCurve]
    settings: dict[int, dict[str, Any]]
    teachers: list[MeasuredCurve] = field(default_factory=list)


@dataclass(frozen=True)
class Expectation:
    """The predicted log n of the crossing at each d, and the exponent as d grows.

    `source` names the theory, or says why `log_n` is empty.
    """

    log_n: dict[int, float]
    limit: Fraction | None
    source: str


@dataclass(frozen=True)
class Crossing:
    """At one d: log_d of the n at which the error crosses the level, its standard error, and the prediction."""

    d: int
    beta: float
    stderr: float | None
    predicted: float | None


@dataclass(frozen=True)
class Threshold:
    """The exponent of one family of curves, by crossings (`beta`) and by `collapse`, each with a 95% interval.

    `predicted` is the same slope of the theory's crossings at these sizes, and `limit` is its value as d grows.
    `agrees` says whether `beta` is within its sampling error of `predicted`. `inseparable` lists the candidate
    exponents that these sizes cannot tell apart, and is empty when they can. `stderr` is that of `beta`.
    """

    label: dict[str, Any]
    beta: float | None
    interval: Interval
    collapse: float | None
    collapse_interval: Interval
    predicted: float | None
    limit: Fraction | None
    agrees: bool | None
    inseparable: tuple[Fraction, ...]
    crossings: tuple[Crossing, ...]
    verdict: str
    _family: SizedCurves
    stderr: float | None = None


@dataclass(frozen=True, kw_only=True)
class Exponent(Threshold):
    """The threshold of one `method`. `kernel` is the exponent of the best linear rule as d grows, where it is known."""

    method: str
    kernel: Fraction | None


def teachers_family(label: dict[str, Any], fits: Iterable[Fit]) -> SizedCurves:
    """The family of these fits, in which each teacher may have been run at its own n."""
    errors: dict[int, dict[int, dict[float, float]]] = {}
    for d, seed, log_n, error in sorted(fits):
        errors.setdefault(d, {}).setdefault(seed, {})[log_n] = error
    curves, teachers = [], []
    for d, by_seed in errors.items():
        for own in by_seed.values():
            teachers.append(MeasuredCurve(d, *np.array([(log_n, own[log_n], 0, math.inf) for log_n in own]).T))
        # Only the slow teachers reach the largest n, so a median there would be too high.
        shared = sorted(set.intersection(*map(set, by_seed.values())))
        points = [(log_n, *median_point(np.array([own[log_n] for own in by_seed.values()]))) for log_n in shared]
        if points:
            curves.append(MeasuredCurve(d, *np.array(points).T))
    return SizedCurves(label, curves, [], {}, teachers)


def threshold(
    family: SizedCurves,
    level: float,
    theory: Callable[[list[int]], Expectation],
    candidates: list[Fraction] | None = None,
) -> Threshold:
    """Measure the exponent at a level. `theory` predicts the crossings at the sizes where the curves have one."""
    points, short = _crossings(family, level)
    missed = "; ".join(
        f"at d = {d} it runs from {curve.error[0]:.3g} to {curve.error[-1]:.3g}"
        + f" by n = {math.exp(curve.log_n[-1]):,.0f}" * bool(family.teachers)
        for d, curve in short.items()
    )
    sizes = list(points)
    expected = theory(sizes) if sizes else Expectation({}, None, "")
    crossings = tuple(_crossing(d, point, expected) for d, point in points.items())
    if len(points) < 2:
        verdict = (
            f"An exponent needs the error to cross {level:g} at two or more values of d, and it does at {len(points)}"
            + (f": {missed}. Widen the range of n, or choose another level." if missed else ". Add more sizes.")
        )
        return Threshold(family.label, None, None, None, None, None, None, None, (), crossings, verdict, family)
    # Where the theory predicts how the crossings bend, and the teachers give their errors, a bend is no sign of noise.
    explained = bool(family.teachers and expected.log_n) and not math.isnan(points[sizes[0]].stderr)
    measured = slope(sizes, list(points.values()), widen=not explained)
    curves = [curve for curve in family.curves if curve.d in points]
    collapsed = collapse(curves) if len(curves) == len(points) else None
    predicted = (
        slope(sizes, [MeasuredValue(expected.log_n[d], 0, math.inf) for d in sizes]).value if expected.log_n else None
    )
    interval = measured.interval()
    agrees = None if interval is None or predicted is None else interval[0] <= predicted <= interval[1]
    # A bad fit widens the interval, and must not turn a disagreement into an agreement by doing so.
    simulated = bool(family.teachers) or any(curve.stderr.any() for curve in family.curves)
    own = slope(sizes, list(points.values()), widen=False).interval() if simulated else None
    if own is not None and predicted is not None:
        agrees = own[0] <= predicted <= own[1]
    inseparable, separation = _separation(interval, predicted, expected.limit, candidates)
    sentences = [_comparison(predicted, agrees, expected), separation]
    if own is not None and own != interval:
        bend = "The crossings follow no single power of d, which widens the interval"
        sentences.insert(1, f"{bend}: by their own errors it is {span(own)}.")
    if not agrees or expected.limit is None:
        sentences.append("The exponent as d grows may differ from the slope over these sizes.")
    if missed:
        sentences.append(f"Left out: {missed}.")
    return Threshold(
        label=family.label,
        beta=measured.value,
        interval=interval,
        collapse=collapsed.value if collapsed else None,
        collapse_interval=collapsed.interval() if collapsed else None,
        predicted=predicted,
        limit=expected.limit,
        agrees=agrees,
        inseparable=inseparable,
        crossings=crossings,
        verdict=" ".join(sentences),
        _family=family,
        stderr=None if interval is None else measured.stderr,
    )


def _crossings(family: SizedCurves, level: float) -> tuple[dict[int, MeasuredValue], dict[int, MeasuredCurve]]:
    """The crossing at each d that has one, and for each other d a curve that does not bracket the level."""
    found: dict[int, list[MeasuredValue]] = {}
    short = {}
    for curve in family.teachers or family.curves:
        if (point := curve.crossing(level)) is None:
            short[curve.d] = curve
        else:
            found.setdefault(curve.d, []).append(point)
    if not family.teachers:
        return {d: point for d, (point,) in found.items()}, short
    # Without its slowest teacher, a size would look easier than it is.
    return mean_crossings({d: own for d, own in found.items() if d not in short}), short


def _crossing(d: int, point: MeasuredValue, expected: Expectation) -> Crossing:
    stderr = None if math.isnan(point.stderr) else point.stderr / math.log(d)
    predicted = expected.log_n[d] / math.log(d) if expected.log_n else None
    return Crossing(d, point.value / math.log(d), stderr, predicted)


def _comparison(predicted: float | None, agrees: bool | None, expected: Expectation) -> str:
    if predicted is None:
        return expected.source
    finding = {True: "agrees with", False: "disagrees with", None: "stands beside"}[agrees]
    return f"The measured exponent {finding} the {predicted:.2f} predicted for these sizes by {expected.source}."


def _separation(
    interval: Interval, predicted: float | None, limit: Fraction | None, candidates: list[Fraction] | None
) -> tuple[tuple[Fraction, ...], str]:
    """The candidates that fit the interval, stretched by the predicted shift from these sizes to the limit."""
    if interval is None:
        return tuple(candidates or ()), (
            "Two sizes with one run each give no interval, and cannot separate any two exponents. Add seeds or sizes."
        )
    shift = 0.0 if predicted is None or limit is None else float(limit) - predicted
    low, high = interval[0] + min(shift, 0) - 1e-9, interval[1] + max(shift, 0) + 1e-9
    none = "No multiple of 1/2" if candidates is None else "None of the given exponents"
    if candidates is None:
        halves = range(max(math.ceil(2 * low), 0), min(math.floor(2 * high), 100) + 1)
        candidates = [Fraction(half, 2) for half in halves] + ([] if limit is None else [limit])
    fitting = sorted({each for each in candidates if low <= each <= high})
    allowance = f", with the shift of {shift:+.2f} predicted from here to the limit" if abs(shift) >= 0.005 else ""
    reach = f"the data allow {low:.2f} to {high:.2f}{allowance}"
    if len(fitting) > 1:
        remedy = "Add larger sizes" if abs(shift) > interval[1] - interval[0] else "Add seeds, or sizes further apart"
        return tuple(fitting), f"These sizes cannot separate {fitting[0]} from {fitting[-1]}: {reach}. {remedy}."
    if fitting:
        return (), f"These sizes single out {fitting[0]}: {reach}."
    return (), f"{none} fits: {reach}."


def span(interval: Interval) -> str | None:
    return None if interval is None else f"{interval[0]:.2f} to {interval[1]:.2f}"
