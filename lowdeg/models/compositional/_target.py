"""The compositional target of Tabanelli et al.: a link on a quadratic form of a few polynomial features."""

import math
from collections.abc import Callable, Mapping
from fractions import Fraction
from functools import partial
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import sympy

from lowdeg._arrays import Floats, check_device
from lowdeg._budget import arithmetic, check, steps
from lowdeg._errors import LowdegError, choice
from lowdeg._numbers import Number, integer, rational, rounded_power
from lowdeg.bases._features import feature_count
from lowdeg.models.compositional._teacher import LINKS, Teacher

if TYPE_CHECKING:
    from lowdeg.models.compositional._cumulants import CompositionalCumulants

LinkLike: TypeAlias = str | Callable[[Floats], Floats]

_MAX_DEGREE = 100

EXACT_VARIANT: dict[str, Any] = {
    "link": "identity",
    "spectrum": "goe",
    "inputs": "sphere",
    "first_layer": "iid",
    "scale": "unit",
    "features": "hermite",
}


class Compositional:
    """y = link((h' A2 h - tr A2) / sqrt 2) + noise, with h = A1 f and f the D Hermite features of degree k of x.

    Args:
        k: the degree of the first layer, so that D = C(d + k - 1, k).
        epsilon: there are d1 = round(d^epsilon) hidden features.
        link: `identity`, `tanh`, `relu` (less its Gaussian mean), a formula in z, or a function of an array.
        spectrum: the law of A2, scaled to |A2|_F = 1. `goe`; `flat`, with eigenvalues of one size and alternating
            signs; or `power`, with eigenvalues i^-power and alternating signs.
        inputs: `gaussian`, or `sphere` for the sphere of radius sqrt(d).
        first_layer: `orthonormal` rows, or `iid` entries N(0, 1/D).
        noise: the variance of the Gaussian noise on the labels.
        power: the exponent of the `power` spectrum.
        scale: `unit`, or `authors` for |A2|_F^2 = 2 / d1 as in the code of Tabanelli et al., so that the link sees a
            small index.
        features: `hermite`, or `gaussian` for the Gaussian-equivalent model, in which f is itself the input. An input
            then has D coordinates, with the law `inputs`, and the teacher is one of degree 1 in dimension D.

    The exact engine takes the variant with the identity link, `goe`, `sphere` and `iid`. There A2 is not rescaled:
    |A2|_F^2 = 1 holds on average.

    >>> teacher = Compositional(k=2, epsilon="1/2", link="tanh").teacher(16, seed=0)
    >>> X, y = teacher.samples(100).arrays()
    >>> teacher.A1.shape, X.shape
    ((4, 136), (100, 16))
    """

    def __init__(
        self,
        k: Number = 2,
        epsilon: Number = "1/2",
        *,
        link: LinkLike = "identity",
        spectrum: str = "goe",
        inputs: str = "gaussian",
        first_layer: str = "orthonormal",
        noise: Number = 0,
        power: Number = "2/5",
        scale: str = "unit",
        features: str = "hermite",
    ) -> None:
        self.k = integer(k, "k", minimum=1)
        if self.k > _MAX_DEGREE:
            raise LowdegError(f"k={k} is above {_MAX_DEGREE}. The first layer has about d^k weights: lower k.")
        self.epsilon = sympy.Rational(rational(epsilon, "epsilon", minimum=0))
        if self.epsilon > self.k:
            raise LowdegError(
                f"epsilon={epsilon} asks for more hidden features than the d^{self.k} of degree k={self.k}. "
                "Lower epsilon, or raise k."
            )
        self.link, self._link = _read_link(link)
        self._link_is_python = callable(link) and getattr(self._link, "formula", 0) is None
        self.spectrum = choice(spectrum, "spectrum", ("goe", "flat", "power"))
        self.inputs = choice(inputs, "inputs", ("gaussian", "sphere"))
        self.first_layer = choice(first_layer, "first_layer", ("orthonormal", "iid"))
        self.noise = sympy.Rational(rational(noise, "noise", minimum=0))
        self.power = sympy.Rational(rational(power, "power", minimum=0))
        self.scale = choice(scale, "scale", ("unit", "authors"))
        self.features = choice(features, "features", ("hermite", "gaussian"))

    def __repr__(self) -> str:
        names = ["epsilon", "link", "spectrum", "inputs", "first_layer"]
        if self.noise != 0:
            names.append("noise")
        if self.spectrum == "power":
            names.append("power")
        if self.scale != "unit":
            names.append("scale")
        if self.features != "hermite":
            names.append("features")
        return f"Compositional(k={self.k}, " + ", ".join(f"{name}={str(getattr(self, name))!r}" for name in names) + ")"

    @property
    def degrees(self) -> tuple[int, ...]:
        """The vertex degrees of the default space of diagrams: 2k, 2k - 2, ..., 2."""
        return tuple(range(2 * self._input_degree, 0, -2))

    @property
    def scaling(self) -> Mapping[str, sympy.Expr]:
        """How the number of hidden features grows with d."""
        return {"d1": sympy.Symbol("d") ** self.epsilon}

    def cumulant(self, points: tuple[int, ...]) -> sympy.Expr:
        """The joint cumulant of the labels at `points` given the inputs, for the exact variant."""
        return self._cumulants().expression(points)

    def teacher(self, d: Number, *, seed: int = 0, device: str | None = None, force: bool = False) -> Teacher:
        """Draw A1 and A2 in dimension d. With a PyTorch `device`, its samples are drawn and labelled there."""
        d, seed = integer(d, "d", minimum=2), integer(seed, "seed", minimum=0)
        check_device(device)
        rng = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(0,)))
        return self._draw(rng, d, self._width(d), seed, device, force)

    def sampler(self, rng: np.random.Generator, *, d: int, d1: int) -> Callable[[Floats], Floats]:
        """Draw one teacher, and return the function from (n, d) inputs to their noisy labels."""
        if self._input_degree != self.k:
            raise LowdegError(
                "With features='gaussian' an input has D coordinates, and this needs inputs with d of them. Choose a "
                "hierarchical method, a baseline or an estimator of your own, or give features='hermite'."
            )
        teacher = self._draw(rng, integer(d, "d", minimum=2), integer(d1, "d1", minimum=1), 0, None, False)
        return partial(teacher._noisy, rng=rng)

    @property
    def _input_degree(self) -> int:
        """The degree of the features in the inputs that a learner sees."""
        return 1 if self.features == "gaussian" else self.k

    def _input_size(self, d: int) -> int:
        """The number of coordinates of an input."""
        return feature_count(d, self.k) if self.features == "gaussian" else d

    @property
    def _is_steep(self) -> bool:
        """Whether a vanishing share of the hidden features holds most of the variance."""
        return self.spectrum == "power" and 2 * self.power >= 1

    @property
    def _may_fade(self) -> bool:
        """Whether noise, or a link that is flat at 0, may hide the index, which the authors' scale shrinks with d."""
        return self.scale == "authors" and self.epsilon > 0 and (self.noise > 0 or self.link not in LINKS)

    def _width(self, d: int) -> int:
        return rounded_power(Fraction(1), d, rational(self.epsilon, "epsilon"))

    def _inexact_options(self) -> list[str]:
        return [name for name, value in EXACT_VARIANT.items() if getattr(self, name) != value]

    def _obstacle(self) -> str | None:
        if not (wrong := self._inexact_options()):
            return None
        given = ", ".join(f"{name}={getattr(self, name)!r}" for name in wrong)
        needed = ", ".join(f"{name}={EXACT_VARIANT[name]!r}" for name in wrong)
        return (
            f"The compositional target with {given} has no exact cumulants. Give {needed}, "
            "or simulate this one with `hierarchical`."
        )

    def _cumulants(self) -> "CompositionalCumulants":
        if obstacle := self._obstacle():
            raise LowdegError(obstacle)
        from lowdeg.models.compositional._cumulants import CompositionalCumulants

        return CompositionalCumulants(self.k, self.noise)

    def _draw(self, rng: np.random.Generator, d: int, d1: int, seed: int, device: str | None, force: bool) -> Teacher:
        count = feature_count(d, self.k)
        if d1 > count and self.first_layer == "orthonormal":
            raise LowdegError(
                f"d1={d1} orthonormal rows do not fit in the {count} features of degree {self.k} in d={d}. "
                "Lower epsilon, or raise k."
            )
        # Labelling holds the features of a few samples, and tables of their indices.
        cost = (arithmetic(4 * count * d1**2) + steps(count // 3)).holding(count * (5 * d1 + 40) + 3 * d1**2)
        check(cost, f"A teacher with k={self.k} in d={d}", "Lower d, k or epsilon", force=force)
        first = rng.standard_normal((count, d1))
        first = np.linalg.qr(first)[0] if self.first_layer == "orthonormal" else first / math.sqrt(count)
        second, sphere = self._second_layer(rng, d1), self.inputs == "sphere"
        size, degree = self._input_size(d), self._input_degree
        return Teacher(size, degree, first.T.copy(), second, self._link, float(self.noise), sphere, seed, device)

    def _typical_teacher(self, d1: int) -> Teacher:
        """A teacher on the hidden features alone. Each eigenvalue of its A2 is the mean of those of its rank."""
        rng = np.random.default_rng(0)
        layers = [self._second_layer(rng, d1) for _ in range(1 + 2000 // d1 if self.spectrum == "goe" else 1)]
        eigenvalues = np.linalg.eigvalsh(layers).mean(axis=0)
        eigenvalues *= np.linalg.norm(layers) / math.sqrt(len(layers)) / np.linalg.norm(eigenvalues)
        return Teacher(d1, 1, np.eye(d1), np.diag(eigenvalues), self._link, float(self.noise), False, 0, None)

    def _second_layer(self, rng: np.random.Generator, d1: int) -> Floats:
        matrix: Floats
        if self.spectrum == "goe":
            square = rng.standard_normal((d1, d1))
            matrix = (square + square.T) / math.sqrt(2 * d1 * (d1 + 1))
        else:
            # The law of A1 is invariant under rotations, so a diagonal A2 loses nothing.
            decay = float(self.power) if self.spectrum == "power" else 0.0
            matrix = np.diag((-1.0) ** np.arange(d1) * np.arange(1.0, d1 + 1) ** -decay)
        norm = math.sqrt(2 / d1) if self.scale == "authors" else 1
        return matrix / (np.linalg.norm(matrix) / norm) if self._inexact_options() else matrix


def _read_link(link: LinkLike) -> tuple[str, Callable[[Floats], Floats]]:
    if isinstance(link, str) and (name := link.strip().lower()) in LINKS:
        return name, LINKS[name]
    from lowdeg.models.activations._activation import Activation

    activation = Activation(link)
    if activation.symbols:
        names = ", ".join(sorted(map(str, activation.symbols)))
        raise LowdegError(f"link={link!r} has symbolic coefficients ({names}). Labels need numbers: give their values.")
    if activation.expr == sympy.Symbol("z"):
        return "identity", LINKS["identity"]
    return str(activation), activation
