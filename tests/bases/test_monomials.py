import itertools
import math

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from lowdeg.bases._moment_sums import moments, staircase
from lowdeg.bases._monomials import Tables, count, monomials


@pytest.mark.parametrize(("d", "degree"), [*itertools.product([1, 2, 5], range(8)), (150, 2), (40, 3), (24, 4), (9, 7)])
def test_moments_are_the_weighted_sums_of_the_monomials(d, degree):
    points, weights = np.random.default_rng(1).normal(size=(d, 70)), np.random.default_rng(2).normal(size=70)
    (found,) = moments([(points[:, :9], weights[:9]), (points[:, 9:], weights[9:])], [degree])
    np.testing.assert_allclose(found, points[Tables(d).variables(degree)].prod(axis=1) @ weights, atol=1e-9)
    assert d < 9 or len(staircase(d, degree)) > 1


def test_moments_have_the_same_bits_on_one_thread_and_on_two():
    tiles = [(tile[1:], tile[0]) for tile in np.random.default_rng(0).standard_normal((9, 13, 300), dtype=np.float32)]
    found = []
    for threads in (1, 2):
        with threadpool_limits(threads):
            found.append(np.concatenate(moments(tiles, [4, 2, 0])))
    np.testing.assert_array_equal(*found)


@pytest.mark.parametrize("degree", range(6))
def test_monomials_factor_a_power_of_the_inner_product(degree):
    X = np.random.default_rng(0).normal(size=(5, 3))
    values = monomials(X.T, degree)
    np.testing.assert_allclose(values.T * Tables(3).multinomials(degree) @ values, (X @ X.T) ** degree, atol=1e-9)


@pytest.mark.parametrize("degrees", [(1, 1), (0, 2), (3, 2), (1, 3, 2), (2, 2, 2)])
def test_product_tables_multiply_monomials(degrees):
    point = np.array([[2.0], [3.0], [5.0]])
    parts = [slice(count(3, degree) // 3, count(3, degree)) for degree in degrees]
    factors = np.ix_(*(monomials(point, degree)[part, 0] for degree, part in zip(degrees, parts, strict=True)))
    assert (monomials(point, sum(degrees))[Tables(3).products(degrees, parts), 0] == math.prod(factors)).all()
