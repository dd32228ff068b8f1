"""The three theorems of docs/proofs.md: which models each covers, and the formula of the third.

All are about one hidden layer of m ~ d^E neurons, whose labels carry Gaussian noise of a fixed positive variance. A
model without noise is covered too: the theorems then speak of the same model with any such noise.
"""

import math
from fractions import Fraction

import sympy

from lowdeg.algebra._overlaps import D
from lowdeg.models._adapter import Adapted
from lowdeg.models._coverage import (
    GAUSSIAN_FIRST_LAYER,
    INDEPENDENT_NEURONS,
    ON_SPHERE,
    ONE_HIDDEN_LAYER,
    READOUT_OF_ONES,
    Condition,
    Coverage,
    Scaling,
)
from lowdeg.models.activations._activation import Activation
from lowdeg.models.activations._powers import power_of
from lowdeg.models.networks._hidden_layer import HiddenLayer
from lowdeg.models.networks._widths import leading_term
from lowdeg.predictions.bounds._assumptions import outgrows_exponentials
from lowdeg.predictions.bounds._patterns import patterns

# An activation that is no polynomial is taken to have the next mode, which keeps the bound valid.
_LAST_MODE_TESTED = 8


def width_exponent(scaling: Scaling) -> Fraction | None:
    """The E in m ~ d^E, or None if the width is infinite."""
    (width,) = scaling.values()
    return None if width.has(sympy.oo) else Fraction(str(leading_term(width)[1]))


def _layer(model: Adapted) -> HiddenLayer:
    """The hidden layer of a model that has met INDEPENDENT_NEURONS."""
    assert model.hidden_layer is not None
    return model.hidden_layer


FIXED_NOISE = Condition(
    "a noise that does not change with d",
    "Give a number as the noise",
    lambda model, scaling: not _layer(model).noise.has(D, *map(sympy.Symbol, scaling)),
)
_FINITE_WIDTH = Condition(
    "a finite width",
    "Give a finite gamma",
    lambda _, scaling: width_exponent(scaling) is not None,
)
_GROWING_WIDTH = Condition(
    "a width that grows with d",
    "Give a positive width exponent",
    lambda _, scaling: width_exponent(scaling) != 0,
)
_ALL_MOMENTS = Condition(
    "an activation that grows at most exponentially",
    "Give one that grows more slowly",
    lambda model, _: not outgrows_exponentials(_layer(model).activation),
)

_SETTING = {
    INDEPENDENT_NEURONS: "its proof takes each label to be a sum over neurons of one law",
    GAUSSIAN_FIRST_LAYER: "its proof averages over rotations",
    ON_SPHERE: "its proof sets every q_ii to 1",
    FIXED_NOISE: "the constants of its proof depend on the noise",
    _FINITE_WIDTH: "its proof is about the neurons' weights",
}
_MOMENTS = {_ALL_MOMENTS: "its proof uses all Gaussian moments"}

THEOREM_2 = Coverage("The proof that a finite space is optimal", _SETTING | _MOMENTS)
THEOREM_3 = Coverage(
    "The bound for every degree",
    {
        **_SETTING,
        ONE_HIDDEN_LAYER: "a neuron's mean and covariance, on which its proof rests, would depend on its bias",
        READOUT_OF_ONES: "a neuron's mean and covariance, on which its proof rests, would depend on its readout",
        _GROWING_WIDTH: "its proof averages over many neurons",
        **_MOMENTS,
    },
)


def has_enough_neurons(scaling: Scaling, label_degree: int) -> bool:
    """Whether m >= D - 1 for large d, which Theorems 1 and 2 ask besides. A symbol for a fixed width may be less."""
    (width,) = scaling.values()
    if width_exponent(scaling) != 0:
        return True
    return label_degree <= 2 or bool(width.is_number and width >= label_degree - 1)


def closed_bound(model: Adapted, scaling: Scaling, mode: int, label_degree: int | None) -> Fraction | None:
    """Theorem 3: the exponent below which no estimator of this degree in the labels learns any of a mode.

    With None for the degree it holds at every degree. It is None for a model that is not covered.

    >>> from lowdeg.models._adapter import adapt
    >>> model = adapt("H1 + H6")
    >>> closed_bound(model, model.scaling, 6, 3), closed_bound(model, model.scaling, 6, None)
    (Fraction(14, 3), Fraction(4, 1))
    """
    if not THEOREM_3.covers(model, scaling):
        return None
    growth = width_exponent(scaling)
    assert growth is not None
    return closed_exponent(_layer(model).activation, mode, label_degree, growth)


def closed_exponent(phi: Activation, mode: int, label_degree: int | None, growth: Fraction) -> Fraction:
    """The formula of `closed_bound`, for E = `growth`. At a finite degree, E may be a symbol of `phases`."""
    if mode < 2:
        return Fraction(mode)
    # Part (a), with the neuron's mean alone summed. It is the threshold of H2.
    from_mean = min(Fraction(2), 1 + growth + ((1 - growth) / label_degree if label_degree else 0))
    if mode == 2:
        return from_mean
    if label_degree is not None:
        return max(from_mean, _least_skeleton_onset(phi, mode, label_degree, growth))
    if growth < 1:
        return max(from_mean, growth * least_exponent_per_sample(phi))
    return least_exponent_per_sample(phi, growth) + min(Fraction(mode, 2) - growth, Fraction(0))


def least_exponent_per_sample(phi: Activation, growth: Fraction = Fraction(1)) -> Fraction:
    """Theorem 3's b: the least r E + k/2 of a skeleton's sample with r labels and k ends, for E = `growth` >= 1."""
    return min(labels * growth + Fraction(ends, 2) for labels, ends in _fewest_ends(phi).items())


def _fewest_ends(phi: Activation) -> dict[int, int]:
    """The fewest ends of edges that a skeleton has at a sample with one, two or three labels. More labels cost more."""
    last = phi.degree or _LAST_MODE_TESTED
    modes = [k for k in range(3, last + 1) if power_of(phi, 1).exact(k) != 0]
    has_parity = len({k % 2 for k in modes}) <= 1 if phi.is_polynomial else phi.parity is not None
    return {1: min(modes, default=max(last + 1, 3)), 2: 4 if has_parity else 3, 3: 3}


def _least_skeleton_onset(phi: Activation, mode: int, label_degree: int, growth: Fraction) -> Fraction:
    """Part (b): the least ((L - 1 + h) E + e) / p, over p samples with L labels, e overlaps and h neurons."""
    fewest_ends = _fewest_ends(phi)
    # A neuron's mean and covariance answer to a single label only through the modes 1 and 2.
    labels_per_neuron = 2 if all(power_of(phi, 1).exact(k) == 0 for k in (1, 2)) else 1
    onsets = []
    for pattern in patterns(label_degree):
        if max(pattern) > 3:
            continue
        factors = math.ceil((mode + sum(fewest_ends[labels] for labels in pattern)) / 2)
        # A neuron in the place of an overlap costs E instead of 1.
        neurons = min(factors, (label_degree - sum(pattern)) // labels_per_neuron) if growth < 1 else 0
        onsets.append(((sum(pattern) - 1 + neurons) * growth + factors - neurons) / len(pattern))
    return min(onsets)
