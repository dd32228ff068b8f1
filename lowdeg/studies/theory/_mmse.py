"""The study behind `lowdeg mmse`: the low-degree error at finite size."""

from collections.abc import Mapping
from functools import partial

import sympy

from lowdeg._errors import LowdegError
from lowdeg._numbers import Number, Numbers, rational
from lowdeg.display._progress import track
from lowdeg.models._adapter import ModelLike
from lowdeg.models._sizes import Sizes, sample_sizes
from lowdeg.predictions.exact._curve import Curve
from lowdeg.predictions.exact._jobs import read_place, running_at
from lowdeg.predictions.exact._least_samples import least_samples
from lowdeg.predictions.exact._problem import Diagrams, Problem, pose
from lowdeg.studies._claim import Standing, assumptions_of
from lowdeg.studies._plan import Plan, study
from lowdeg.studies._revision import truncation_revision
from lowdeg.studies.theory._mmse_result import Mmse, MmseMethod, MmseRow

_MOST_TERMS_SHOWN = 400
_METHODS: dict[Standing, MmseMethod] = {
    "exact": "exact",
    "numerical": "exact",
    "truncated": "truncated",
    "expanded": "expanded",
    "approximate": "asymptotic",
}
REVISION = truncation_revision


@study
def mmse(
    model: ModelLike,
    *,
    order: Number = 2,
    degrees: Numbers | None = None,
    label_powers: Numbers = (1,),
    diagrams: Diagrams | None = None,
    d: Number | None = None,
    m: Number | None = None,
    gamma: Number | None = None,
    sizes: Sizes | None = None,
    n: Numbers | None = None,
    beta: Numbers | None = None,
    alpha: Number = 1,
    target: Number | None = None,
    workers: Number | None = None,
    scheduler: object = None,
    force: bool = False,
) -> Plan[Mmse]:
    """The least mean squared error over a space of polynomials: variance - R' M^-1 R, exact at any size.

    Args:
        model: a model, or an activation for the two-layer network.
        order, degrees, label_powers, diagrams: the space, as in `diagrams`.
        d, m, gamma: the dimension, and the width or m = gamma d (gamma is 1). Without d the result is a formula.
        sizes: any of the model's sizes by name, as in m1=8,m2=3. In Python, a dict too.
        n, beta, alpha: the numbers of samples, listed or as alpha d^beta. Without them it is a formula in n.
        target: in place of n, find the least n whose error is at most this.
        workers: the most local processes for a long derivation. By default, as many as the cores and the memory allow.
        scheduler: the address of a Dask scheduler, in place of `workers`. In Python, a cluster or a client too.
        force: lift the limits on the size of the work.

    Returns:
        One of its `rows` for each n, with the error and each degree's gain, or else the formula `expr`. `R`, `M` and
        the estimator's `coefficients` come on demand. The method is that of Semerjian (Cargese 2025).

    >>> mmse("He2", order=1, d=6, m=4, n=25).rows[0].exact
    163/144
    """
    problem, place = pose(model, order, degrees, label_powers, diagrams), read_place(workers, scheduler)
    known = problem.model.known_sizes(d, m, gamma, sizes)
    if obstacle := problem.obstacle_at(known):
        raise LowdegError(obstacle)
    counts, goal = _counts(known, n, beta, alpha, target)

    def run() -> Mmse:
        # A formula in n needs a space that ends.
        has_n = bool(counts) or goal is not None
        every_degree = degrees is None and diagrams is None and (has_n or problem.is_whole_at(known))
        with running_at(place):
            curve = problem.curve(known, every_degree=every_degree, force=force)
        if goal is not None and not curve.is_numeric:
            raise LowdegError("target needs a number for every size and coefficient. Give d, and no symbols.")
        samples = counts if goal is None else [least_samples(curve.error, curve.floor, goal)]
        standing = _standing(problem, curve)
        rows = tuple(_row(problem, curve, count, standing) for count in track(samples, "Solving"))
        return Mmse(
            model=problem.model.name,
            method=_METHODS[standing],
            standing=standing,
            assumptions=assumptions_of(problem.model),
            sizes=known,
            variance=problem.shown(curve.variance),
            left_out=None if curve.cut is None else problem.model.left_out(curve.cut),
            target=goal,
            rows=rows,
            diagrams=tuple(curve.diagrams),
            _truncation=curve.cut,
            _numeric=curve.is_numeric,
            _short=not rows and curve.formula_length() < _MOST_TERMS_SHOWN,
            _posed=problem,
            _derived=curve,
        )

    estimate = partial(problem.cost, known)
    return Plan("Deriving R and M", problem.remedy, estimate, run, model=problem.model, resolved=problem.resolved)


def _standing(problem: Problem, curve: Curve) -> Standing:
    if problem.model.offer.other_weights:
        return "approximate"
    if problem.model.offer.theory.expansion:
        return "expanded"
    if curve.cut is not None:
        return "truncated"
    return "exact" if problem.truncation is None else "numerical"


def _counts(
    sizes: Mapping[str, int | sympy.Expr], n: Numbers | None, beta: Numbers | None, alpha: Number, target: Number | None
) -> tuple[list[int], sympy.Rational | None]:
    """The numbers of samples that were given, and the error to reach if they are to be found."""
    if n is None and beta is None and rational(alpha, "alpha") == 1:
        return [], None if target is None else sympy.Rational(rational(target, "target", minimum=0))
    if target is not None:
        raise LowdegError(f"target={target} asks for the number of samples, but that is given too. Give one of them.")
    return sample_sizes(sizes.get("d"), n, beta, alpha), None


def _row(problem: Problem, curve: Curve, n: int, standing: Standing) -> MmseRow:
    error, gains = curve.evaluate(n)
    error = problem.shown(error)
    return MmseRow(
        n=n,
        mmse=float(error.evalf(30, maxn=10**4)) if error.is_number else None,
        exact=error if error.is_Rational and standing == "exact" else None,
        gains={degree: problem.shown(gain) for degree, gain in gains.items()},
        expr=error,
        uncertainty=None if standing == "approximate" else curve.uncertainty(n),
    )
