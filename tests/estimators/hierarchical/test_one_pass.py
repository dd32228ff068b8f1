import numpy as np
import pytest

import lowdeg as ld
from lowdeg.estimators.hierarchical._curve import algorithm_one_curve


@pytest.mark.parametrize(("k", "d"), [(1, 25), (2, 8)])
def test_one_pass_gives_the_fits_of_the_regressor(k, d):
    teacher = ld.Compositional(k, spectrum="flat", link="5 + 3*tanh(z)").teacher(d)
    rank, counts, points = len(teacher.A2), [3000, 9000], teacher.samples(500, seed=1).arrays()[0]
    for n, fitted in zip(counts, algorithm_one_curve(teacher.samples(9000), counts, k, rank, 2.0), strict=True):
        regressor = ld.HierarchicalSpectralRegressor(k, rank, method="paper", whiten=False, random_state=0)
        expected = regressor.fit(teacher.samples(n)).predict(points)
        # Only the centring of the labels differs, by a share of log(n) / n of their variance.
        assert np.mean((fitted.predict(points) - expected) ** 2) < 0.01 * expected.var()
        assert (fitted.status, regressor.status_) == ("hierarchy", "hierarchy")


@pytest.mark.parametrize(("k", "d"), [(1, 25), (2, 8)])
def test_one_pass_on_a_device_gives_the_fits_of_numpy(device, k, d):
    teacher = ld.Compositional(k, spectrum="flat").teacher(d)
    job = teacher.samples(9000), [3000, 9000], k, len(teacher.A2), 1.0
    points = teacher.samples(500, seed=1).arrays()[0]
    for there, here in zip(algorithm_one_curve(*job, device), algorithm_one_curve(*job), strict=True):
        assert here.status == "hierarchy"
        np.testing.assert_allclose(there.predict(points), here.predict(points), atol=1e-3)


def test_one_pass_finds_nothing_in_noise():
    rng = np.random.default_rng(0)
    X, y = rng.standard_normal((600, 40), np.float32), 7 + rng.standard_normal(600)
    (fitted,) = algorithm_one_curve([(X, y)], [600], 1, 3, 1.0)
    assert fitted.status == "nothing"
    assert fitted.predict(X[:5]) == pytest.approx(y.mean())
