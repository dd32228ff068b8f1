"""How many samples the compositional target takes: its thresholds, and the learning curve of a kernel on it."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from scipy import linalg

from lowdeg._arrays import Floats
from lowdeg._numbers import rational
from lowdeg.bases._features import feature_count, quadratic_form
from lowdeg.bases._orthogonal import gegenbauer, harmonic_dimension
from lowdeg.models.compositional._target import Compositional
from lowdeg.models.compositional._teacher import Teacher
from lowdeg.predictions.kernels._kernel_curve import KernelCurve

_RADII, _ANGLES, _TOP_DEGREE = 12, 40, 6


@dataclass(frozen=True)
class SampleExponents:
    """Values of beta in n = d^beta, by counting parameters (Tabanelli et al., section 2 and Appendix B).

    `first_layer` is k + epsilon, `second_layer` is 2 epsilon, and `finite_size` is log_d(D) + epsilon. A kernel needs
    at least `kernel` = 2k, which at this d is `kernel_finite_size`, the log_d of the number of features of degree 2k.
    """

    first_layer: Fraction
    second_layer: Fraction
    finite_size: float
    kernel: Fraction
    kernel_finite_size: float


def sample_exponents(model: Compositional, d: int) -> SampleExponents:
    """The thresholds of one model at one d.

    >>> round(sample_exponents(Compositional(k=3, epsilon="1/2"), 70).finite_size, 3)
    3.088
    """
    k, epsilon = model.k, rational(model.epsilon, "epsilon")
    first, kernel = math.log(feature_count(d, k), d), math.log(kernel_features(model, d), d)
    return SampleExponents(k + epsilon, 2 * epsilon, first + float(epsilon), Fraction(2 * k), kernel)


def kernel_features(model: Compositional, d: int) -> int:
    """The number of features of degree 2k. Gaussian features obey no identities, so each product of two counts."""
    return feature_count(model._input_size(d), 2 * model._input_degree)


def link_correlation(model: Compositional) -> float:
    """The correlation of link(z) with a standard normal z, to about 1e-3. Assumption 3.2 needs it to be non-zero."""
    covariance, variance = _link_moments(model)
    return float(covariance / np.sqrt(variance))


def noise_floor(model: Compositional) -> float:
    """The noise's share of the labels' variance, once the index is a standard normal. No error falls below it."""
    noise = float(model.noise)
    return noise / (noise + _link_moments(model)[1]) if noise else 0.0


def _link_moments(model: Compositional) -> tuple[float, float]:
    """The covariance of link(z) with a standard normal z, and its variance."""
    z = np.linspace(-8, 8, 16_000)
    weights, values = np.exp(-z * z / 2) / np.exp(-z * z / 2).sum(), model._link(z)
    return float(weights @ (values * z)), float(weights @ (values - weights @ values) ** 2)


def has_kernel_curve(model: Compositional) -> bool:
    """Whether `kernel_curve` knows this model's harmonic parts."""
    in_d_dimensions = model._input_degree == model.k
    return in_d_dimensions and model.k <= 2 and model.link == "identity" and model.inputs == "gaussian"


def kernel_curve(teacher: Teacher, gram: Callable[[Floats, Floats], Floats]) -> KernelCurve:
    """The curve of a rotation-invariant kernel with an intercept, on Gaussian inputs, in units of the labels' variance.

    Each eigenfunction is a function of the radius times a spherical harmonic, so each degree is one small eigenproblem
    on the nodes of a quadrature in the radius. The teacher has the identity link, and k is 1 or 2.
    """
    d = teacher.d
    (radii, radial), (cosines, angular) = _radial_rule(d), _angular_rule(d)
    plane = np.zeros((_ANGLES, d))
    plane[:, 0], plane[:, 1] = cosines, np.sqrt(1 - cosines**2)
    axis = np.outer(radii, np.eye(1, d))
    values = gram(axis, np.kron(radii[:, None], plane)).reshape(_RADII, _RADII, _ANGLES)
    profiles, roots = harmonic_profiles(teacher, radii), np.sqrt(radial)
    profiles[0] = profiles[0] - radial @ profiles[0][:, 0]
    weights: list[float] = []
    dimensions: list[float] = []
    powers: list[float] = []
    for degree in range(_TOP_DEGREE + 1):
        operator = roots[:, None] * (values @ (angular * gegenbauer(degree, d, cosines))) * roots
        if degree == 0:  # The intercept takes the constant function out of the kernel's hands.
            constant, centring = roots @ operator @ roots, np.eye(_RADII) - np.outer(roots, roots)
            operator = centring @ operator @ centring
        eigenvalues, vectors = np.linalg.eigh(operator)
        count = float(harmonic_dimension(degree, d))
        weights.extend(count * np.maximum(eigenvalues, 0))
        dimensions.extend([count] * _RADII)
        parts = profiles.get(degree, np.zeros((_RADII, 1)))
        powers.extend(np.sum(((vectors.T * roots) @ parts) ** 2, axis=1))
    # The higher degrees are too many to learn, and act as more ridge.
    rest = max(radial @ np.diag(gram(axis, axis)) - constant - sum(weights), 0.0)
    variance = sum(powers) + teacher._noise
    shares = np.append(powers, 0) / variance
    return KernelCurve([*weights, rest], [*dimensions, 1e100], shares, teacher._noise / variance)


def harmonic_profiles(teacher: Teacher, radii: Floats) -> dict[int, Floats]:
    """For each degree, the target's coordinates on orthonormal harmonics of the sphere, one row for each radius."""
    d, squares = teacher.d, radii[:, None] ** 2
    eigenvalues, rotation = np.linalg.eigh(teacher.A2 / math.sqrt(2))
    rows = rotation.T @ teacher.A1
    if teacher.k == 1:
        form = (rows.T * eigenvalues) @ rows
        traceless = form - np.trace(form) / d * np.eye(d)
        second = squares * np.linalg.norm(traceless) * math.sqrt(2 / (d * (d + 2)))
        return {0: squares * np.trace(form) / d - eigenvalues.sum(), 2: second}
    # h_i = x' B_i x + t_i (|x|^2 - d), with B_i traceless.
    matrices = np.array([quadratic_form(row, d) for row in rows]) / math.sqrt(2)
    traces = np.trace(matrices, axis1=1, axis2=2) / d
    matrices = matrices - traces[:, None, None] * np.eye(d)
    # The quartic sum_i e_i (x' B_i x)^2 is a harmonic, plus |x|^2 x' M x, plus c |x|^4: match Laplacians.
    square = np.tensordot(eigenvalues, matrices @ matrices, 1)
    middle = 4 * (square - np.trace(square) / d * np.eye(d)) / (d + 4)
    radial = 2 * np.trace(square) / (d * (d + 2))
    # The three are orthogonal in the Fischer norm, which is 4! times that of the symmetric tensor.
    fischer = 0.0
    for eigenvalue, matrix in zip(eigenvalues, matrices, strict=True):
        products = matrix @ matrices
        traced = 8 * np.trace(products, axis1=1, axis2=2) ** 2 + 16 * np.einsum("jab,jba->j", products, products)
        fischer += eigenvalue * (eigenvalues @ traced)
    harmonic = max(fischer - 4 * (d + 4) * np.sum(middle**2) - 8 * d * (d + 2) * radial**2, 0.0)
    cross = 2 * np.tensordot(eigenvalues * traces, matrices, 1)
    return {
        0: radial * squares**2 + (eigenvalues @ traces**2) * (squares - d) ** 2 - eigenvalues.sum(),
        2: squares * (squares * middle.ravel() + (squares - d) * cross.ravel()) * math.sqrt(2 / (d * (d + 2))),
        4: squares**2 * math.sqrt(harmonic / (d * (d + 2) * (d + 4) * (d + 6))),
    }


def _radial_rule(d: int) -> tuple[Floats, Floats]:
    """Gauss's rule for |x|, from the recurrence of the Laguerre polynomials: SciPy's own overflows at large d."""
    j = np.arange(_RADII)
    nodes, vectors = linalg.eigh_tridiagonal(2 * j + d / 2, np.sqrt(j[1:] * (j[1:] + d / 2 - 1)))
    return np.sqrt(2 * nodes), vectors[0] ** 2


def _angular_rule(d: int) -> tuple[Floats, Floats]:
    """Gauss's rule for the cosine between two random directions."""
    j = np.arange(2, _ANGLES)
    squares = np.append(1 / d, j * (j + d - 3) / ((2 * j + d - 2) * (2 * j + d - 4)))
    nodes, vectors = linalg.eigh_tridiagonal(np.zeros(_ANGLES), np.sqrt(squares))
    return nodes, vectors[0] ** 2
