"""The scripts that check the paper's claims, run at small sizes."""

import ast
from importlib import import_module as script
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import lowdeg as ld
from lowdeg.bases._features import hermite_features

NUMERICS = Path(__file__).parents[2] / "numerics"


@pytest.mark.parametrize("path", sorted(NUMERICS.rglob("*.py")), ids=lambda path: path.stem)
def test_a_script_uses_public_names_only(path):
    nodes = list(ast.walk(ast.parse(path.read_text())))
    modules = [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    modules += [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    assert [name for name in modules if name.startswith("lowdeg.")] == []
    assert [node.attr for node in nodes if isinstance(node, ast.Attribute) and node.attr.startswith("_")] == []


def test_the_predicted_spectrum_holds_for_gaussian_features_and_not_for_hermite_ones():
    ratios = script("spectrum").measure(16, 6)
    for name in ("gaussian_spikes", "gaussian_overlap"):
        assert abs(ratios[name].mean() - 1) < 4 * ratios[name].sem() < 0.06
    assert ratios.hermite_bulk.mean() - 4 * ratios.hermite_bulk.sem() > 1.3


def test_generic_features_become_gaussian_and_those_of_rank_one_do_not():
    one_feature, rng = script("gaussian_equivalence").one_feature, np.random.default_rng(0)
    small, large = (one_feature(d, 2, rng, draws=40_000) for d in (6, 48))
    assert large["generic"] < small["generic"] / 2
    assert small["generic"] < small["bound"]
    assert large["generic"] < large["bound"] < 0.3 < large["rank_one"]


@pytest.mark.parametrize(("d", "count"), [(16, 2), (64, 2), (64, 8)])
def test_the_joint_distance_is_of_order_r_over_root_d(d, count):
    """For k = 2 the bound's square tends to r (r + 3) / d, from |sym(A B)|^2 = 1 / 2d and |A A|^2 = 2 / d."""
    joint_constant, rng = script("gaussian_equivalence").joint_constant, np.random.default_rng(0)
    squares = pd.Series([joint_constant(d, 2, count, rng) ** 2 for _ in range(5)])
    assert abs(squares.mean() - (count + 3) / count) < 4 * squares.sem() + 1 / d


@pytest.mark.parametrize(("k", "s"), [(2, 1), (2, 2), (3, 1), (3, 2), (4, 3)])
def test_contraction_norms_have_their_exact_means(k, s):
    checks = script("gaussian_equivalence")
    norms = checks.contraction_norms(6, k, s, np.random.default_rng(0), draws=500)
    assert ((norms.mean() - checks.expected_norms(6, k, s)).abs() < 4 * norms.sem()).all()


@pytest.mark.parametrize("centred", [True, False])
def test_the_closed_form_of_the_hermite_part_matches_simulation(centred):
    eigenvalues, u = np.array([0.8, -0.36, 0.48]), np.random.default_rng(0).standard_normal((400_000, 3))
    index = (u * u - centred) @ eigenvalues / np.sqrt(2)
    terms = (np.sin(index) + np.cos(index))[:, None] * (u * u - 1) / np.sqrt(2)
    gaps = terms.mean(axis=0) - script("composition").hermite_part(eigenvalues, centred)
    assert np.all(np.abs(gaps) < 4 * terms.std(axis=0) / np.sqrt(len(u)))


def test_the_composition_lemma_needs_the_operator_norm_and_a_centred_form():
    small, large = (script("composition").measure(d) for d in (10**3, 10**5))
    for name in ("operator_alternating", "operator_definite"):
        assert large[name] / small[name] == pytest.approx(0.1, rel=0.1)
    assert min(large["frobenius_definite"], large["operator_uncentred"]) > 0.3


def test_the_bias_falls_faster_than_the_theorems_allow():
    bias = script("rates").bias
    small, large = (np.median([bias(d, seed) for seed in range(3)]) for d in (16, 64))
    assert large < small / 2  # d1 / sqrt(d) is 1 at both sizes.


def test_the_sampling_errors_fall_as_the_root_of_n():
    sampling = script("rates").sampling
    few, many = (np.log(pd.DataFrame(sampling(9, units, seed) for seed in range(12))) for units in (100, 900))
    # A rate that did not depend on n would leave a gap of log 3.
    allowed = 4 * np.hypot(few.sem(), many.sem())
    assert ((few.mean() - many.mean()).abs() < allowed).all()
    assert (allowed < np.log(3)).all()


def test_the_population_eigenvectors_become_generic_and_tend_to_the_first_layer():
    small, large = (script("eigenvectors").measure(d, np.inf, 0) for d in (16, 36))
    assert small["overlap"] < large["overlap"] < 1
    assert 2 < large["contraction"] < small["contraction"]


@pytest.mark.parametrize("k", [2, 3])
def test_the_length_of_the_features_depends_on_that_of_the_input(k):
    X = np.random.default_rng(0).standard_normal((20, 5))
    assert script("false_spikes").squared_lengths(X, k) == pytest.approx(np.sum(hermite_features(X, k) ** 2, axis=1))


def test_single_samples_make_the_leading_eigenvalue_at_degree_three():
    teacher = ld.Compositional(k=3, spectrum="flat").teacher(12)
    n = 4 * teacher.A1.size
    leading = np.abs(np.linalg.eigvalsh(ld.moment_matrix(*teacher.samples(n).arrays(), degree=3))).max()
    largest = script("false_spikes").sizes(teacher, n)[0] / n
    assert 10 * np.sqrt(2 / len(teacher.A1)) < largest
    assert leading == pytest.approx(largest, rel=0.2)  # The other samples move it a little.


def test_the_only_peak_is_the_polynomial_readout_blowing_up_at_small_d():
    small, large = (script("peak").measure(d, 8, units=(1 / 2, 1)) for d in (12, 25))
    assert small.polynomial.max() > 10
    assert max(small.line.max(), large.max().max()) < 1.1


def test_the_gradients_are_those_of_the_loss_and_start_at_the_moment_matrix():
    checks, rng = script("gradient_descent"), np.random.default_rng(0)
    X, y, first, second = rng.standard_normal((50, 3)), rng.standard_normal(50), rng.standard_normal((2, 6)), np.eye(2)
    features, moves = hermite_features(X, 2), (rng.standard_normal((2, 6)), np.array([[1, 2], [2, -3]]))

    def loss(step):
        return np.mean(checks.residuals(first + step * moves[0], second + step * moves[1], features, y)[1] ** 2) / 2

    slope = sum(np.sum(a * b) for a, b in zip(checks.gradients(first, second, features, y), moves, strict=True))
    assert slope == pytest.approx((loss(1e-6) - loss(-1e-6)) / 2e-6)
    second_moment = ld.moment_matrix(features @ first.T, y, degree=1) / np.sqrt(2)
    assert checks.gradients(first, 0 * second, features, y)[1] == pytest.approx(-second_moment, abs=1e-4)


def test_early_descent_is_power_iteration_only_for_a_traceless_second_layer():
    table = script("gradient_descent").measure(16, (30, 80))
    assert table.gap["traceless", 80] < 0.01 < 0.5 < table.gap["definite", 30]
    assert table.in_leading_space["traceless", 80] > 0.8


def test_the_third_moments_give_the_same_product_as_the_features():
    rng = np.random.default_rng(0)
    X, y, rows = rng.standard_normal((2500, 5)), rng.standard_normal(2500), rng.standard_normal((3, 35))
    expected = rows @ ld.moment_matrix(X, y - y.mean(), degree=3)
    assert script("fresh_samples").times_moment_matrix(rows, X, y) == pytest.approx(expected, abs=1e-4)


@pytest.mark.slow
def test_a_relu_hides_the_negative_spikes_behind_the_positive_bulk():
    runs = pd.DataFrame(script("one_sided").measure(24, "relu", seed) for seed in range(20))
    assert (runs["bulk to"] > -runs["lowest spike"]).all()
    assert runs["overlap, a < 0"].max() < 0.05
    gain = runs["overlap by sign"] - runs["overlap"]
    assert gain.mean() > 4 * gain.sem()
