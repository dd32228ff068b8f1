"""The PyTorch path, on its CPU device or on the one that LOWDEG_TEST_DEVICE names."""

import os
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from lowdeg import Compositional, HierarchicalSpectralRegressor, LowdegError
from lowdeg._arrays import to_device, to_host
from lowdeg.bases._features import quadratic_form
from lowdeg.estimators import _stream
from lowdeg.estimators.hierarchical import _eigen
from lowdeg.estimators.hierarchical._moment_matrix import moment_matrix
from lowdeg.estimators.hierarchical._moments import moment_product

torch = pytest.importorskip("torch")
DEVICE = os.environ.get("LOWDEG_TEST_DEVICE", "cpu")
METHODS = ["paper", "spectral", pytest.param("refined", marks=pytest.mark.slow)]


def regressor(*arguments, **options):
    return HierarchicalSpectralRegressor(*arguments, **{"random_state": 0, "device": DEVICE} | options)


def teacher(d=6, **options):
    return Compositional(**{"link": "tanh", "spectrum": "flat"} | options).teacher(d, device=DEVICE)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("dense", [False, True])
def test_a_device_agrees_with_numpy_on_the_same_data(monkeypatch, no_silent_copies, method, dense):
    monkeypatch.setattr(_eigen, "dense_is_cheaper", lambda *_: dense)
    drawn = teacher()
    samples, points = drawn.samples(9000), drawn.samples(1000, seed=1).arrays()[0]
    there = regressor(drawn.k, 2, method=method).fit(samples).predict(points)
    here = regressor(drawn.k, 2, method=method, device=None).fit(*samples.arrays()).predict(points)
    assert here.var() > 0.01
    assert np.mean((here - there) ** 2) < (1e-5 if method == "refined" else 1e-8)


@pytest.mark.slow
@pytest.mark.parametrize("method", METHODS)
def test_samples_stay_on_the_device(monkeypatch, no_silent_copies, method):
    monkeypatch.setattr(_eigen, "dense_is_cheaper", lambda *_: False)
    # Refinement fetches a sample of 100,000 training rows at most. Both sizes leave more than that.
    totals, sizes = [], (150_000, 300_000)
    for n in sizes:
        no_silent_copies.clear()
        assert regressor(1, 2, method=method).fit(teacher(4, k=1, link="identity").samples(n)).rank_ == 2
        totals.append(sum(no_silent_copies))
    # One hash for each row is fetched, and a held-out tenth of the rows at most. One pass would fetch 5 a row.
    assert totals[1] - totals[0] < 2 * (sizes[1] - sizes[0])


@pytest.mark.parametrize("degree", [1, 2, 3, 4])
def test_both_routes_to_the_moments_agree_with_numpy_at_any_degree(no_silent_copies, degree):
    X, y = teacher().samples(500).arrays()
    expected = moment_matrix(X.astype(float), y, degree)
    product = moment_product([(X, y)], to_device(np.eye(len(expected))[:3], DEVICE), 6, degree, DEVICE)
    np.testing.assert_allclose(moment_matrix(X, y, degree, device=DEVICE), expected, atol=1e-3)
    np.testing.assert_allclose(to_host(product), expected[:3], atol=1e-3)


@pytest.mark.parametrize("d", [1, 70, 130])
def test_products_of_degree_two_keep_single_precision(no_silent_copies, d):
    rng = np.random.default_rng(0)
    X, y, vectors = rng.normal(size=(5003, d)), rng.normal(size=5003), rng.normal(size=(3, d * (d + 1) // 2))
    forms = [quadratic_form(vector, d) for vector in vectors]
    hidden = np.array([(((X @ form) * X).sum(1) - np.trace(form)) / 2**0.5 for form in forms])
    expected = (hidden * y) @ hidden.T / len(y) - y.mean() * vectors @ vectors.T
    found = to_host(moment_product([(X, y)], to_device(vectors, DEVICE), d, 2, DEVICE)) @ vectors.T
    assert np.linalg.norm(found - expected) < 1e-5 * np.linalg.norm(expected)


def test_a_source_is_read_once_if_the_device_has_room(monkeypatch):
    class Counted(list):
        passes = 0

        def __iter__(self):
            self.passes += 1
            return super().__iter__()

    found = []
    for room in (10**6, 10**4):
        monkeypatch.setattr(_stream, "spare_bytes", lambda _, room=room: room)
        source = Counted(teacher().samples(3000))
        found.append((regressor(2, 2, method="spectral").fit(source).components_, source.passes))
    np.testing.assert_allclose(found[0][0], found[1][0], atol=1e-6)
    assert found[0][1] == 1 < found[1][1]


@pytest.mark.parametrize("options", [{}, {"link": "z + z^2/4", "noise": "1/4"}, {"link": "relu", "inputs": "sphere"}])
def test_draws_on_a_device_repeat_nest_and_have_the_teachers_labels(no_silent_copies, options):
    drawn = teacher(**options)
    X, y = drawn.samples(9000).arrays()
    np.testing.assert_array_equal(drawn.samples(100).arrays()[0], X[:100])
    assert len(np.unique(X, axis=0)) == len(X)
    assert np.abs(X.T @ X / len(X) - np.eye(6)).max() < 4 * (2 / len(X)) ** 0.5
    noise = 0.25 * ("noise" in options)
    residuals = y - Compositional(**{"link": "tanh", "spectrum": "flat"} | options).teacher(6)(X)
    assert abs(np.mean(residuals**2) - noise) < 4 * noise * (2 / len(y)) ** 0.5 + 1e-8


def test_whitening_repeats_and_reversed_views_work_on_a_device(no_silent_copies):
    X, y = teacher().samples(800).arrays()
    inputs, labels = np.tile(2 * X + 1, (2, 1))[::-1, ::-1], np.tile(y, 2)[::-1]
    assert regressor(2, 2).fit(inputs, labels).score(inputs, labels) > 0.999
    np.testing.assert_allclose(
        moment_matrix(inputs, labels, device=DEVICE), moment_matrix(inputs, labels), rtol=1e-3, atol=1e-3
    )


def test_tensors_are_taken_as_they_are(no_silent_copies):
    X, y = teacher().samples(800).arrays()
    inputs, labels = (torch.tensor(part, device=DEVICE, requires_grad=True) for part in (X, y))
    for device in (DEVICE, None):
        assert np.mean((regressor(2, 2, device=device).fit(inputs, labels).predict(inputs) - y) ** 2) < 0.01 * y.var()


def test_a_fitted_model_needs_no_device(monkeypatch):
    X, y = teacher().samples(800).arrays()
    stored = pickle.dumps(regressor(2, 2).fit(X, y))
    assert b"torch" not in stored
    monkeypatch.setitem(sys.modules, "torch", None)
    assert pickle.loads(stored).score(X, y) > 0.99


def test_lower_precision_does_not_reach_the_moments():
    X, y = teacher(30).samples(2000).arrays()
    expected = moment_matrix(X.astype(float), y)
    torch.set_float32_matmul_precision("medium")
    try:
        assert np.abs(moment_matrix(X, y, device=DEVICE) - expected).max() < 1e-5
    finally:
        torch.set_float32_matmul_precision("highest")


def test_a_fit_that_runs_out_of_memory_says_what_to_do(monkeypatch):
    def full(*_, **__):
        raise torch.cuda.OutOfMemoryError

    monkeypatch.setattr(_eigen, "dense_moments", full)
    with pytest.raises(LowdegError, match="out of memory"):
        regressor(2, 2).fit(teacher().samples(800))


@pytest.mark.slow
def test_the_benchmark_of_a_device_runs():
    command = [sys.executable, "-m", "benchmarks.gpu", DEVICE, "--small"]
    printed = subprocess.run(command, cwd=Path(__file__).parents[3], capture_output=True, text=True, check=True).stdout
    assert printed.count("target") == 3
