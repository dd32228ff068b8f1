import numpy as np
import pytest

from lowdeg import LowdegError
from lowdeg.estimators.baselines import _kernels as kernels
from lowdeg.estimators.baselines._kernel_ridge import SolverLimits, kernel_ridge
from lowdeg.estimators.baselines._methods import BASELINES, fit_baseline

D = 6


def data(n, seed=0, noise=0.3):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n, D))
    return X, 5 + X[:, 0] * X[:, 1] + np.tanh(X[:, 2]) + noise * rng.standard_normal(n)


def bordered(X, y, kernel, ridge, points, intercept=True):
    """The optimality conditions as one linear system."""
    n = len(y)
    system = np.block([[kernel.gram(X, X) + ridge * np.eye(n), np.ones((n, 1))], [np.ones((1, n)), np.zeros((1, 1))]])
    size = n + intercept
    solution = np.linalg.solve(system[:size, :size], np.append(y, 0)[:size])
    return kernel.gram(points, X) @ solution[:n] + intercept * solution[-1]


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize(
    ("kernel", "limits", "solver", "tolerance"),
    [
        (kernels.rbf(1), SolverLimits(), "exact", 1e-9),
        (kernels.relu_network(tangent=True), SolverLimits(cholesky=10), "iterative", 1e-2),
        (kernels.polynomial(2, D), SolverLimits(), "exact", 1e-7),
        (kernels.linear(D), SolverLimits(), "exact", 1e-9),
        (kernels.rbf(1), SolverLimits(cholesky=10, iterative=10, centres=1100), "nystroem", 1e-6),
    ],
)
def test_every_solver_meets_the_optimality_conditions(kernel, limits, solver, tolerance, intercept):
    (X, y), (points, _) = data(1100), data(50, 1)
    fit = kernel_ridge(X, y, kernel, ridge=0.7, intercept=intercept, limits=limits)
    assert fit.solver == solver
    assert np.abs(fit.predict(points) - bordered(X, y, kernel, 0.7, points, intercept)).max() < tolerance


def test_the_tuning_criterion_is_the_leave_one_out_error():
    (X, y), kernel = data(40), kernels.rbf(1)
    fit = kernel_ridge(X, y, kernel)

    def left_out(ridge):
        guesses = [bordered(np.delete(X, i, 0), np.delete(y, i), kernel, ridge, X[[i]])[0] for i in range(40)]
        return np.mean((guesses - y) ** 2)

    assert fit.validation_error == pytest.approx(left_out(fit.ridge), rel=1e-7)
    assert fit.validation_error < min(left_out(fit.ridge * 5), left_out(fit.ridge / 5))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("limits", "solver", "rows"),
    [
        (SolverLimits(eigen=10), "iterative", 1200),
        (SolverLimits(eigen=10, iterative=600, centres=100), "nystroem", 600),
    ],
)
def test_the_solvers_for_large_n_are_no_weaker_than_the_exact_one_on_the_rows_they_hold(limits, solver, rows):
    (points, labels), kernel, losses = data(2000, 99), kernels.relu_network(tangent=False), []
    for seed in range(4):
        X, y = data(1200, seed)
        large, exact = kernel_ridge(X, y, kernel, limits=limits), kernel_ridge(X[:rows], y[:rows], kernel)
        assert large.solver == solver
        losses.append([np.mean((fit.predict(points) - labels) ** 2) for fit in (large, exact)])
    assert np.divide(*np.mean(losses, axis=0)) < 1.02


def test_a_zero_ridge_interpolates_through_a_singular_gram_matrix():
    (X, _), (points, _) = data(100), data(10, 1)
    fit = kernel_ridge(X, X[:, 0] * X[:, 1], kernels.dot_product(np.square), ridge=0, intercept=False)
    assert fit.predict(points) == pytest.approx(points[:, 0] * points[:, 1], abs=1e-5)


def test_labels_in_a_column_do_not_broadcast():
    X = np.array([[0.0], [1.0], [2.0]])
    assert kernel_ridge(X, X, kernels.linear(1)).predict(X) == pytest.approx([0, 1, 2], abs=1e-6)


@pytest.mark.parametrize("limits", [SolverLimits(), SolverLimits(eigen=10)])
def test_constant_labels_are_predicted(limits):
    X, _ = data(50)
    assert kernel_ridge(X, np.full(50, 3.0), kernels.rbf(1), limits=limits).predict(X) == pytest.approx(3)


def test_rbf_survives_a_large_offset():
    assert kernels.rbf(0.5).gram(np.array([[1.7e9]]), np.array([[1.7e9 + 1]]))[0, 0] == pytest.approx(np.exp(-1))


def test_relu_kernels_are_the_means_over_random_neurons():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((4, 50))
    u = np.hstack([X / np.sqrt(50), np.full((4, 1), np.sqrt(0.5))])
    fields = rng.standard_normal((100_000, 51)) @ u.T
    outputs, slopes = np.maximum(fields, 0), fields > 0
    nngp = 2 * outputs[:, :, None] * outputs[:, None]
    for tangent, terms in [(False, nngp), (True, nngp + 2 * (slopes[:, :, None] & slopes[:, None]) * (u @ u.T))]:
        gap = kernels.relu_network(tangent=tangent).gram(X, X) - terms.mean(axis=0)
        assert np.all(np.abs(gap) < 4 * terms.std(axis=0) / np.sqrt(len(terms)))
    gap = kernels.random_features(100_000, 50, rng).gram(X, X) - kernels.relu_network(tangent=False).gram(X, X)
    assert np.all(np.abs(gap) < 4 * nngp.std(axis=0) / np.sqrt(len(nngp)))


@pytest.mark.parametrize("name", [*BASELINES[:-1], pytest.param(BASELINES[-1], marks=pytest.mark.slow)])
def test_every_baseline_learns_a_smooth_target(name):
    (X, y), (points, labels) = data(600, noise=0), data(1000, 1, noise=0)
    assert np.mean((fit_baseline(name, X, y).predict(points) - labels) ** 2) < 0.05 * labels.var()


def test_mismatched_labels_are_refused():
    with pytest.raises(LowdegError, match="3 rows and y has 2"):
        kernel_ridge(np.ones((3, 1)), np.ones(2), kernels.linear(1))
