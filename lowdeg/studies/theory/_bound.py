"""The study behind `lowdeg bound`: what no estimator of a given degree in the labels can do."""

import math
from fractions import Fraction

import sympy

from lowdeg._budget import Cost
from lowdeg._numbers import Number, Numbers, integer, rational
from lowdeg.algebra._overlaps import D
from lowdeg.models._adapter import Adapted, ModelLike, adapt
from lowdeg.models._coverage import Scaling
from lowdeg.models._sizes import GAMMA, Sizes, sample_sizes
from lowdeg.predictions.bounds._assumptions import checked_assumptions
from lowdeg.predictions.bounds._exponent import exponents_of
from lowdeg.predictions.bounds._gain import GainBound, Gains
from lowdeg.predictions.bounds._patterns import Onset
from lowdeg.predictions.exact._staircase import Staircase
from lowdeg.studies._claim import ANY_NOISE, assumptions_of, growth_assumptions, typeset
from lowdeg.studies._plan import Plan, study
from lowdeg.studies.theory._bound_result import Bound, BoundRow, ModeBound, theorem
from lowdeg.studies.theory._scaling import read_scaling, resolved_exponent

# Far above the errors of a quadrature's coefficients.
_MARGIN = sympy.Rational(1, 10**9)


REVISION = 3
"""Earlier ones lack the bound for every degree, so their `sharper` can be lower."""


@study
def bound(
    model: ModelLike,
    *,
    label_degree: Number = 2,
    width_exponent: Number | None = None,
    d: Number | None = None,
    m: Number | None = None,
    gamma: Number | None = None,
    sizes: Sizes | None = None,
    n: Numbers | None = None,
    beta: Numbers | None = None,
    alpha: Number = 1,
    force: bool = False,
) -> Plan[Bound]:
    """Prove that no polynomial of a given degree in the labels, with any dependence on the inputs, learns too soon.

    The labels must carry Gaussian noise. Without any, the exponent is that of any fixed positive noise. The bound is
    Theorem 2.2 of Schramm and Wein (2022). `sharper` is the best of two bounds by the method of Sohn and Wein (2025).

    Args:
        model: a model, or an activation for the two-layer network.
        label_degree: the estimators' degree in the labels. Kernel ridge regression has degree 1.
        width_exponent: the exponent E in m = gamma d^E, by default the model's own. With 0 the width is fixed.
        d, m, gamma, sizes, n, beta, alpha: sizes at which to bound the gain and the error, as in `mmse`.
        force: lift the limits on the size of the work.

    Returns:
        The exponent `beta` below which the gain vanishes, the `pattern` of labels that sets it, the `sharper`
        exponent, each mode's own in `modes`, and a `statement` to quote. With sizes, `rows` bounds the gain at each n.

    >>> bound("H4", label_degree=3).beta
    10/3
    >>> import lowdeg as ld
    >>> bound(ld.TwoLayer("He2", noise=10), d=6, m=4, n=20).rows[0].exact
    113/144
    """
    adapted, degree = adapt(model), integer(label_degree, "label_degree", minimum=1)
    finite = any(value is not None for value in (d, m, sizes, n, beta)) or rational(alpha, "alpha") != 1
    scaling = read_scaling(adapted, None if finite else gamma, width_exponent)
    adapted.check_limit(scaling)
    exponents = exponents_of(adapted, degree)
    given = _sizes(adapted, scaling, d, m, gamma, sizes) if finite else None
    counts = sample_sizes(given["d"], n, beta, alpha) if given else []
    gains = Gains(adapted, degree, given) if given else None

    def exponent(onset: Onset | None, mode: int | None) -> tuple[sympy.Expr, tuple[int, ...], sympy.Expr]:
        """The beta, the pattern and the sharper beta of one mode, or with None of all."""
        if onset is None:
            return sympy.oo, (), sympy.oo
        return sympy.Rational(onset.beta), onset.pattern, sympy.Rational(exponents.sharpest(mode, scaling))

    def run() -> Bound:
        if not finite and adapted.hidden_layer is None:
            Staircase(adapted, scaling).variance()  # Refuses a variance that has no limit.
        first, pattern, sharper = exponent(exponents.overall(scaling), None)
        modes = tuple(ModeBound(k, *exponent(exponents.of_mode(k, scaling), k)) for k in exponents.listed_modes())
        at_sizes = gains.bound() if gains else None
        assumptions = assumptions_of(adapted) | growth_assumptions(scaling) | checked_assumptions(adapted, degree)
        if not adapted.noise:
            assumptions["noise"] = ANY_NOISE
        name = adapted.offer.short_name or adapted.name
        return Bound(
            model=adapted.name,
            method="proved",
            label_degree=degree,
            scaling=scaling,
            noise=adapted.noise or None,
            beta=first,
            pattern=pattern,
            sharper=sharper,
            modes=modes,
            statement=theorem(name, typeset(assumptions, scaling), degree, sharper, modes).text,
            sizes=given,
            variance=float(at_sizes.variance) if at_sizes else None,
            rows=tuple(_row(at_sizes, count, adapted) for count in counts) if at_sizes else (),
            standing="proved",
            assumptions=assumptions,
            _notes=exponents.caveats(),
        )

    def estimate() -> Cost:
        return Cost.total(part.cost() for part in (exponents.signals, gains) if part)

    what = f"The bound at label degree {degree}"
    remedy = "Lower --label-degree, leave out the sizes" if finite else "Lower --label-degree"
    if not adapted.offer.endless and (own := adapted.cumulants().remedy):
        remedy += f". {own}"
    return Plan(what, remedy, estimate, run, model=adapted, resolved=resolved_exponent(adapted, width_exponent))


def _sizes(
    model: Adapted,
    scaling: Scaling,
    d: Number | None,
    m: Number | None,
    gamma: Number | None,
    sizes: Sizes | None,
) -> dict[str, int]:
    """Sizes that are not given follow the scaling."""
    found = model.sizes(d, m, gamma, sizes)
    if scaling == model.scaling_at(None) or m is not None or sizes is not None:
        return found
    at = {D: found["d"], GAMMA: sympy.Rational(1 if gamma is None else rational(gamma, "gamma"))}
    rounded = {name: max(1, int(sympy.floor(size.subs(at) + sympy.S.Half))) for name, size in scaling.items()}
    return model.sizes(d, None, None, rounded)


def _row(bounds: GainBound, n: int, model: Adapted) -> BoundRow:
    """The bounds at one n. The error is never below the noise of what is estimated."""
    gain = bounds.at(n)
    most = gain if bounds.exact else gain * (1 + _MARGIN)
    floor = sympy.S.Zero if model.offer.estimand else bounds.noise
    rounded_up = _rounded(most, upwards=True)
    error = _rounded(max(bounds.variance - most, floor), upwards=False)
    return BoundRow(
        n=n,
        gain=rounded_up if math.isfinite(rounded_up) else None,
        exact=gain if bounds.exact and gain.is_Rational else None,
        mmse=max(error, float(floor)),
    )


def _rounded(value: sympy.Expr, *, upwards: bool) -> float:
    """The nearest float on one side, so that rounding never strengthens a bound."""
    precise = value if value.is_Rational else sympy.Rational(value.evalf(40))
    nearest = float(precise)
    if not math.isfinite(nearest):
        return nearest
    excess = Fraction(nearest) - Fraction(precise.p, precise.q)
    if upwards:
        return math.nextafter(nearest, math.inf) if excess < 0 else nearest
    return math.nextafter(nearest, -math.inf) if excess > 0 else nearest
