"""One draw of a network, and the weights for drawing it by importance sampling."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np
import sympy
from numpy.typing import ArrayLike, NDArray

from lowdeg._arrays import Floats, from_user
from lowdeg._errors import LowdegError

Map: TypeAlias = Callable[[Floats], Floats]

DRAWS: dict[str, Callable[[np.random.Generator, int | tuple[int, int]], Floats]] = {
    "ones": lambda _, shape: np.ones(shape),
    "gaussian": lambda rng, shape: rng.standard_normal(shape),
    "rademacher": lambda rng, shape: rng.choice([-1.0, 1.0], shape),
    "uniform": lambda rng, shape: rng.uniform(-math.sqrt(3), math.sqrt(3), shape),
}
_ENTRIES_AT_ONCE = 2**16


@dataclass(frozen=True, eq=False)
class NetworkTeacher:
    """Calling it on (n, d) inputs gives their noisy labels. `neurons` is a dense first layer's (m, d) weights."""

    d: int
    neurons: Floats | None
    _signal: Map
    _estimand: Map | None
    _noise: float
    _rng: np.random.Generator
    _widest: int

    def __call__(self, inputs: ArrayLike) -> Floats:
        values = self._in_chunks(self._signal, inputs)
        return values + math.sqrt(self._noise) * self._rng.standard_normal(len(values)) if self._noise else values

    def target(self, inputs: ArrayLike) -> Floats:
        """What is to be estimated at test points: the estimand, or else noisy labels."""
        return self(inputs) if self._estimand is None else self._in_chunks(self._estimand, inputs)

    def _in_chunks(self, function: Map, inputs: ArrayLike) -> Floats:
        points, rows = np.asarray(from_user(inputs)), max(1, _ENTRIES_AT_ONCE // self._widest)
        if points.ndim != 2 or points.shape[1] != self.d:
            raise LowdegError(f"The inputs have shape {points.shape}, but d={self.d}. Give an (n, {self.d}) array.")
        values = np.empty(len(points))
        with np.errstate(over="ignore", invalid="ignore"):
            for start in range(0, len(points), rows):
                values[start : start + rows] = function(points[start : start + rows])
        if not np.isfinite(values).all() and np.isfinite(points).all():
            raise LowdegError(
                "The network's values outgrow a float. Scale its activations down, use fewer layers, or use bounded "
                "ones such as tanh."
            )
        return values


def noise_level(noise: sympy.Expr) -> float:
    if not noise.is_number:
        raise LowdegError(f"noise={noise} is a symbol, so it cannot be simulated. Give a number.")
    return float(noise)


class Tilt(NamedTuple):
    """Importance sampling for one layer, in whose weights w the labels have this `degree`, k.

    A product of r labels makes the error grow as |w|^(2kr). So rare long neurons carry much of its mean, and a plain
    sample without them is confidently wrong. Half the draws therefore get one neuron whose law is tilted by such a
    power, for an r up to `labels`. In a `chained` layer the tilt falls, half the time, on that neuron's one weight from
    the tilted neuron before it.
    """

    degree: int
    labels: int
    chained: bool = False

    def draw(self, rng: np.random.Generator, fan_in: int, width: int) -> tuple[Floats, Floats]:
        """The (fan_in, width) weights, and their density over the true one had each pair of neurons been tilted."""
        powers = self.degree * np.array([*[0] * self.labels, *range(1, self.labels + 1)])
        weights = rng.standard_normal((fan_in, width))
        part = weights[: 1 if self.chained and rng.random() < 0.5 else fan_in, 0]
        part *= math.sqrt(rng.chisquare(len(part) + 2 * rng.choice(powers))) / np.linalg.norm(part)
        ratios = _density_ratio(np.sum(weights**2, axis=0, keepdims=True), fan_in, powers)
        return weights, (ratios + _density_ratio(weights**2, 1, powers)) / 2 if self.chained else ratios


def importance(ratios: Iterable[Floats]) -> float:
    """The weight, of mean 1, that undoes the tilts of successive layers. Any path of neurons could have had them."""
    paths = np.ones(1)
    for layer in ratios:
        paths = np.mean((paths if len(paths) == len(layer) else paths.mean(keepdims=True))[:, None] * layer, axis=0)
    return float(1 / paths.mean())


def _density_ratio(squares: Floats, dimension: int, powers: NDArray[np.int64]) -> Floats:
    """The mean, over the powers t, of |w|^(2t) over its expectation."""
    logarithms, half = np.log(squares / 2), dimension / 2
    terms = (np.exp(t * logarithms + math.lgamma(half) - math.lgamma(half + t)) if t else 1.0 for t in powers.tolist())
    return np.asarray(sum(terms, np.zeros_like(squares)) / len(powers))
