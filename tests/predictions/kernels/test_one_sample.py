import math

import mpmath
import numpy as np
import pytest
import sympy as sp
from references import reference
from scipy import integrate, special, stats

import lowdeg as ld
from lowdeg.bases._orthogonal import harmonic_dimension
from lowdeg.models.activations._activation import Activation
from lowdeg.predictions.kernels._kernel import float_spectrum
from lowdeg.predictions.kernels._one_sample import kernel_spectrum, network_kernel, one_sample


def sign_weight(degree, d):
    """N_l E[sign(t) P_l(t)]^2, with the integral in closed form by Rodrigues' formula."""
    if degree % 2 == 0:
        return 0.0
    half = mpmath.mpf(d) / 2
    mean = mpmath.gamma(half) * mpmath.gamma(degree / 2) / mpmath.pi / mpmath.gamma(half + mpmath.mpf(degree) / 2)
    return float(harmonic_dimension(degree, d) * mean**2)


def test_a_polynomials_spectrum_rebuilds_its_kernel_for_symbolic_d():
    a, d, t = sp.symbols("a d t")
    spectrum = kernel_spectrum("a H2 + H3 + 2 H6", d, 6)
    kernel = sum(mu * ld.gegenbauer(degree, d, t) for degree, mu in enumerate(spectrum))
    assert sp.cancel(kernel - (a**2 * t**2 + t**3 + 4 * t**6)) == 0


@pytest.mark.parametrize("row", reference("bases")["exp_kernel_eigenvalues"]["rows"], ids=str)
def test_small_eigenvalues_keep_their_digits(row):
    # The activation exp(z - 1/2) has the kernel exp(t) - 1.
    mu = kernel_spectrum("exp(z - 1/2)", row["d"], row["degree"])[-1]
    eigenvalue = float(mu / harmonic_dimension(row["degree"], row["d"]))
    assert eigenvalue == pytest.approx(float(row["eigenvalue"]), rel=1e-12, abs=0)


@pytest.mark.parametrize("d", [2, 3, 5, 30, 10**6])
def test_the_slowly_decaying_spectrum_of_sign(d):
    with mpmath.workdps(30):
        expected = [sign_weight(degree, d) for degree in range(301)]
    assert np.array(kernel_spectrum("sign", d, 300), dtype=float) == pytest.approx(expected, abs=1e-13)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("spec", "shape", "tolerance"),
    [
        ("relu(z - 1)", lambda u: u, 1e-12),
        (lambda x: x > 1, np.ones_like, 1e-12),
        ("sqrt(relu(z - 1))", np.sqrt, 1e-7),
    ],
)
def test_the_spectrum_agrees_with_an_integral_over_the_neurons_length(spec, shape, tolerance):
    """In d = 3 the overlap with a neuron is uniform, and mu_l = N_l E_r[(E_t phi(r t) P_l(t))^2]."""
    nodes, weights = np.polynomial.legendre.leggauss(40)
    share = (nodes + 1) / 2

    def integrand(r, degree):
        t = 1 / r + (1 - 1 / r) * share**2
        mean = (1 - 1 / r) * np.sum(weights * share * shape(r * t - 1) * special.eval_legendre(degree, t)) / 2
        return (2 * degree + 1) * mean**2 * stats.chi.pdf(r, 3)

    found = float_spectrum(Activation(spec), 3, 12)
    for degree in (1, 2, 7, 12):
        expected = integrate.quad(integrand, 1, 12, args=(degree,), epsabs=1e-14, epsrel=1e-13)[0]
        assert abs(found.weights[degree] - expected) <= found.errors[degree] + 1e-13
        assert found.errors[degree] < tolerance


@pytest.mark.parametrize(
    ("name", "kernel"),
    [
        ("sign", lambda t: 2 / math.pi * np.arcsin(t)),
        ("relu", lambda t: (np.sqrt(1 - t * t) + t * (math.pi - np.arccos(t)) - 1) / (2 * math.pi)),
        ("erf", lambda t: 2 / math.pi * np.arcsin(2 * t / 3)),
        ("z^3 + 5", lambda t: 9 * t + 6 * t**3),
    ],
)
def test_the_kernel_matches_its_closed_form_up_to_the_diagonal(name, kernel):
    t = np.cos(np.linspace(0, math.pi, 999)).reshape(27, 37)
    assert network_kernel(name)(t) == pytest.approx(kernel(t), abs=1e-12)
    assert network_kernel(name)(1 + 1e-15) == pytest.approx(kernel(1.0), abs=1e-12)


@pytest.mark.parametrize("case", [case for case in reference("mmse") if case.get("order") == 1], ids=str)
def test_order_one_matches_the_reference_as_a_formula_and_as_a_function(case):
    phi = Activation(case["activation"])
    gains = one_sample(phi, 0, case["d"], case["n"]).gains
    assert float(phi.variance - sum(gains.values())) == pytest.approx(case["mmse"], abs=1e-15)
    opaque = one_sample(Activation(lambda x: phi(x)), 0, case["d"], case["n"])
    assert {k: float(gain) for k, gain in opaque.gains.items()} == pytest.approx(
        {k: float(gain) for k, gain in gains.items()}, abs=1e-13
    )
    assert float(opaque.floor) == pytest.approx(float(one_sample(phi, 0, case["d"], 1).floor), abs=1e-13)


def test_order_one_agrees_with_the_exact_engine_with_noise_and_degree_zero():
    noise, phi = sp.Rational(1, 3), Activation("He1 + He2 + He4")
    found = one_sample(phi, noise, 5, 40, [0, 1, 4])
    engine = ld.mmse(ld.TwoLayer(phi, noise=noise), order=1, degrees=[0, 1, 4], d=5, n=40)
    assert phi.variance + noise - sum(found.gains.values()) == sp.Rational(engine.rows[0].exact)


@pytest.mark.parametrize(("n", "limit"), [(1, 1e-9), (100, 1e-7), (10**6, 1e-3)])
def test_the_uncertainty_covers_the_degrees_left_out(n, limit):
    mu = 8 / (math.pi * np.arange(1.0, 2e6, 2)) ** 2
    found = one_sample(Activation("sign"), 0, 2, n)
    assert abs(float(sum(found.gains.values())) - np.sum(n * mu**2 / (2 + (n - 1) * mu))) <= found.uncertainty < limit


def test_relu_at_a_million_dimensions_is_on_its_limiting_step():
    phi, d = Activation("relu"), 10**6
    found = one_sample(phi, 0, d, d**2)
    square = 1 / (4 * math.pi)
    assert float(found.gains[2]) == pytest.approx(2 * square**2 / (float(phi.variance) + 2 * square), rel=1e-5)
    assert found.uncertainty < 1e-12
