import math
from fractions import Fraction

import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st
from sympy.utilities.iterables import multiset_partitions

from lowdeg import LowdegError, TooLargeError, cumulant_from_moments, moment_from_cumulants, wick

x, y, z = VARIABLES = sympy.symbols("x y z")
lists = st.lists(st.sampled_from(VARIABLES), min_size=1, max_size=4)
laws = st.lists(st.tuples(*[st.integers(-3, 3)] * 3), min_size=2, max_size=4)


def mean(expr, atoms):
    """The expectation under the uniform law on a few points."""
    return sum(expr.xreplace(dict(zip(VARIABLES, atom, strict=True))) for atom in atoms) / sympy.Integer(len(atoms))


def moments(atoms):
    return lambda block: mean(sympy.Mul(*block), atoms)


def cumulant_by_partitions(block, atoms):
    return sum(
        (-1) ** (len(parts) - 1)
        * math.factorial(len(parts) - 1)
        * math.prod(moments(atoms)([block[place] for place in part]) for part in parts)
        for parts in multiset_partitions(len(block))
    )


@given(lists, laws)
def test_cumulants_match_the_sum_over_partitions(block, atoms):
    assert cumulant_from_moments(block, moments(atoms)) == cumulant_by_partitions(block, atoms)


@given(lists, laws, st.sampled_from(VARIABLES))
def test_wick_is_centred_and_its_product_with_a_variable_is_the_cumulant(block, atoms, other):
    polynomial = wick(block, moment=moments(atoms))
    assert mean(polynomial, atoms) == 0
    assert mean(other * polynomial, atoms) == cumulant_by_partitions([other, *block], atoms)


@given(lists, laws)
def test_moments_and_cumulants_give_the_same_polynomial(block, atoms):
    assert wick(block, lambda part: cumulant_by_partitions(part, atoms)) == wick(block, moment=moments(atoms))


@given(lists)
def test_symbolic_conversions_undo_each_other(block):
    ordered = sorted(block, key=str)
    assert moment_from_cumulants(block, cumulant_from_moments) == sympy.Function("mu")(*ordered)
    assert cumulant_from_moments(block, moment_from_cumulants) == sympy.Function("kappa")(*ordered)


@pytest.mark.parametrize("degree", [0, 1, 5, 30])
def test_wick_powers_of_a_gaussian_are_hermite_polynomials(degree):
    assert wick([z] * degree, lambda block: int(len(block) == 2)) == sympy.hermite_prob(degree, z).expand()


def test_exact_numbers_stay_exact():
    assert wick([x], lambda block: Fraction(1, 3)) == x - sympy.Rational(1, 3)


def test_names_are_symbols_and_never_code():
    assert wick(["1/0"], lambda block: 0) == sympy.Symbol("1/0")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: wick([x], len, moment=len), "only one"),
        (lambda: wick("xy"), "not a list"),
        (lambda: wick(x), "not a list"),
        (lambda: wick([x], {(x,): 1}), "not a function"),
        (lambda: wick([x], lambda block: "x + 1"), "neither a number"),
        (lambda: wick([None]), "neither a number"),
    ],
)
def test_bad_input_is_explained(call, message):
    with pytest.raises(LowdegError, match=message):
        call()


def test_a_list_too_long_is_refused():
    with pytest.raises(TooLargeError, match="force"):
        wick(sympy.symbols("v:30"))
