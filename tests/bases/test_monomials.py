import math

import numpy as np
import pytest

from lowdeg.bases._monomials import Tables, count, monomials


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
