from fractions import Fraction

import pytest
import sympy
from sympy import Rational, sqrt

from lowdeg import LowdegError
from lowdeg.algebra._field import Field
from lowdeg.algebra._limits import Asymptotics
from lowdeg.algebra._projection import System

d, n, a = sympy.symbols("d n a")


@pytest.mark.parametrize(
    "expression",
    [
        1 / (1 + sqrt(2) + sqrt(15)),
        (a + sqrt(6)) / (d - sqrt(3)),
        1 / sqrt(d) + d ** Rational(1, 3),
        sqrt(2 / sympy.pi),
    ],
)
def test_an_expression_survives_the_round_trip(expression):
    field = Field([expression])
    back = field.expression(field.element(expression))
    assert abs((back - expression).subs({d: 7, a: 3}).evalf(50)) < 1e-45


def test_zero_is_recognised_among_square_roots():
    first, second = 1 / (sqrt(3) - sqrt(2)), sqrt(3) + sqrt(2)
    field = Field([first, second])
    assert not field.element(first) - field.element(second)


def system(matrix, vector):
    field = Field([d, n, *matrix, *vector])
    rows = [[field.element(sympy.expand(entry)).top for entry in row] for row in matrix.tolist()]
    return System(field, rows, [field.element(sympy.expand(entry)).top for entry in vector], field.one.top)


def test_a_singular_system_is_solved_on_its_range():
    vectors, target = sympy.Matrix([[1, 2, 0, 1], [0, 0, 0, sqrt(2)], [1, 2, 0, 0]]), sympy.Matrix([1, 3, 2])
    solved = system(vectors.T * vectors, vectors.T * target)
    projection, kept = solved.solve()
    expected = (target.T * vectors * vectors.pinv() * target)[0]
    assert kept == [0, 3]
    assert sympy.simplify(solved.field.expression(projection.gain) - expected) == 0


def test_a_limit_survives_deep_cancellation():
    """Two vectors agree to nine powers of d. Only their difference sees the target, and it does so from n = d^(7/3)."""
    vectors = sympy.Matrix([[d**9 * n**3, d**9 * n**3], [0, n**3], [0, d**7]])
    solved = system(vectors.T * vectors, vectors.T * sympy.Matrix([0, 1, 0]))
    (jump,) = Asymptotics(solved, d, n, solved.field.one).jumps()
    assert jump.beta == Fraction(7, 3)
    assert solved.field.expression(jump.shape) == sympy.factor(n**6 / (n**6 + 1))


def test_a_matrix_that_is_no_covariance_is_refused():
    solved = system(sympy.Matrix([[1, d], [d, 1]]), sympy.Matrix([0, 1]))
    with pytest.raises(LowdegError, match="not positive semidefinite"):
        Asymptotics(solved, d, n, solved.field.one).gain(Fraction(1))
