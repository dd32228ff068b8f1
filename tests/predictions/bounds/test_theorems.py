import math
from fractions import Fraction
from itertools import combinations, product

import pytest
import sympy
from sympy.polys.ring_series import rs_series_inversion, rs_trunc

import lowdeg as ld
from lowdeg.models._adapter import adapt
from lowdeg.predictions.bounds._theorems import THEOREM_2, THEOREM_3, closed_bound, has_enough_neurons


def theorem_3(model, mode, label_degree, exponent="1"):
    model = adapt(model)
    return closed_bound(model, model.scaling_at(sympy.Rational(exponent)), mode, label_degree)


@pytest.mark.parametrize(
    ("activation", "mode", "label_degree", "exponent", "beta"),
    [
        ("H1 + H6", 6, 3, "1", "14/3"),
        ("H2 + H4", 4, 3, "1/3", "8/3"),
        ("H3", 3, 4, "1", "8/3"),
        ("H4", 4, 2, "3/2", "15/4"),
        ("H1 + H2", 2, 3, "1/2", "5/3"),
        ("relu", 6, 4, "1", "7/2"),
        ("relu", 4, None, "1", "3"),
        ("tanh", 3, None, "1", "5/2"),
        ("H5", 5, None, "1", "7/2"),
        ("H8", 8, None, "1", "4"),
        ("H7 + H8", 8, None, "1", "7/2"),
        ("H4", 4, None, "3", "4"),
    ],
)
def test_the_values_of_theorem_3(activation, mode, label_degree, exponent, beta):
    assert theorem_3(activation, mode, label_degree, exponent) == Fraction(beta)


@pytest.mark.parametrize("exponent", ["1/4", "2/3", "1", "3/2", "4"])
@pytest.mark.parametrize(("activation", "mode"), [("H1 + H2", 2), ("H3", 3), ("H2 + H5", 5), ("H7 + H8", 8)])
def test_the_bound_at_each_degree_falls_and_stays_above_that_for_all(activation, mode, exponent):
    found = [theorem_3(activation, mode, degree, exponent) for degree in (1, 2, 3, 5, 8, 12, None)]
    assert found == sorted(found, reverse=True)


def test_bound_and_thresholds_use_it():
    assert [(row.beta, row.sharper) for row in ld.bound("H1 + H6", label_degree=3).modes][1] == (3, Fraction(14, 3))
    assert ld.bound("H2 + H4", label_degree=12).modes[1].sharper == Fraction(37, 12)
    (step,) = ld.thresholds("H1 + H6", diagrams="0-1:3 0-2:3 1-3:3 2-3:3").steps
    assert (step.lower, step.tight) == (Fraction(14, 3), True)


@pytest.mark.parametrize(
    ("model", "exponent", "covered"),
    [
        ("H4", "1", [True, True]),
        ("relu", "1/2", [True, True]),
        ("H4", "0", [True, False]),
        (ld.TwoLayer("H4", estimand="H3"), "1", [True, True]),
        (ld.TwoLayer("H4", second_layer="gaussian"), "1", [True, False]),
        (ld.Network([ld.Dense("relu", bias=1)]), "1", [True, False]),
        (ld.TwoLayer("H4", second_layer="j^(-1/5)"), "1", [False] * 2),
        (ld.TwoLayer("H4", inputs="gaussian"), "1", [False] * 2),
        (ld.TwoLayer("H4", first_layer="rademacher"), "1", [False] * 2),
        (ld.TwoLayer("H4", noise=1 / sympy.Symbol("d")), "1", [False] * 2),
        ("exp(z^2/10)", "1", [False] * 2),
        ("a exp(z^2/10)", "1", [False] * 2),
        ("a relu + b H3", "1", [True, True]),
        (ld.Network(["H2", "He2"]), "1", [False] * 2),
    ],
    ids=str,
)
def test_which_models_each_theorem_covers(model, exponent, covered):
    model = adapt(model)
    scaling = model.scaling_at(sympy.Rational(exponent))
    assert [theorem.covers(model, scaling) for theorem in (THEOREM_2, THEOREM_3)] == covered


def test_a_fixed_width_needs_one_neuron_less_than_the_degree():
    widths = [sympy.Integer(2), sympy.Integer(3), sympy.Symbol("gamma"), sympy.Symbol("d") ** sympy.Rational(1, 9)]
    assert [has_enough_neurons({"m": width}, 4) for width in widths] == [False, True, False, True]


def skeletons(labels, most, cut):
    """The multigraphs on the root 0 and so many labels, in which at least `cut` edges leave every set of labels."""
    pairs = list(combinations(range(labels + 1), 2))
    sets = [set(each) for size in range(labels) for each in combinations(range(1, labels + 1), size + 1)]
    for counts in product(range(most + 1), repeat=len(pairs)):
        graph = dict(zip(pairs, counts, strict=True))
        degrees = [sum(count for pair, count in graph.items() if v in pair) for v in range(labels + 1)]
        leaving = (sum(count for (i, j), count in graph.items() if (i in each) != (j in each)) for each in sets)
        if max(degrees) <= most and all(edges >= cut for edges in leaving):
            yield degrees, counts


@pytest.mark.parametrize(("mode", "cut"), [(2, 2), (4, 2), (3, 3), (4, 3)])
def test_the_skeletons_sum_to_the_tilted_mean(mode, cut):
    """For one weight w and three labels. The tilted means come from Gaussian moments, with no graph."""
    ring, tilt, *symbols = sympy.ring("tilt c1:5", sympy.QQ)
    derivatives = dict(enumerate(symbols, 1))  # E phi^(k)
    in_w, w = sympy.ring("w", ring)
    hermite = [in_w.one, w]
    for k in range(1, 4):
        hermite.append(w * hermite[k] - k * hermite[k - 1])
    phi = sum(hermite[k] * (value / math.factorial(k)) for k, value in derivatives.items())

    def weighted(f):
        terms = ((n, k, value) for n in range(4) for (k,), value in (f * phi**n).items() if k % 2 == 0)
        return sum(value * tilt**n * math.prod(range(1, k, 2)) / math.factorial(n) for n, k, value in terms)

    def tilted(f):
        return rs_trunc(weighted(f) * rs_series_inversion(weighted(in_w.one), tilt, 4), tilt, 4)

    mean = tilted(w)
    excess = rs_trunc(tilted(hermite[2]) - mean**2, tilt, 4) if cut == 3 else ring.zero

    def vertex(weights, degree):
        """The sum over its legs and loops."""
        return sum(
            weights.get(degree + legs + 2 * loops, 0)
            * math.prod([mean] * legs + [excess / 2] * loops, start=ring.one)
            / (math.factorial(legs) * math.factorial(loops))
            for legs, loops in product(range(5), range(3))
            if legs + 2 * loops <= 4 - degree
        )

    total = ring.zero
    for labels in range(4):
        for (root, *others), counts in skeletons(labels, 4, cut):
            term = tilt**labels / math.prod(map(math.factorial, [labels, *counts]))
            vertices = [vertex({mode: math.factorial(mode)}, root), *(vertex(derivatives, k) for k in others)]
            for factor in vertices + [1 + excess] * sum(counts):
                term = rs_trunc(term * factor, tilt, 4)
            total += term
    assert total == tilted(hermite[mode]) != 0
