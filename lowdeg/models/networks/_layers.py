"""The layers of a `Network`. Each is a row of neurons that are independent and alike, given the layer's input."""

import math
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

import numpy as np
import sympy

from lowdeg._arrays import Floats, to_host
from lowdeg._errors import LowdegError
from lowdeg._numbers import Number, integer, rational
from lowdeg.algebra._overlaps import D
from lowdeg.bases._features import feature_count, project
from lowdeg.models._cumulants import exact_expression
from lowdeg.models._gaussian import hermite_product
from lowdeg.models.activations._activation import Activation, ActivationLike
from lowdeg.models.networks._laws import Algebra, counted
from lowdeg.models.networks._neurons import (
    ChaosNeuron,
    DenseNeuron,
    Neuron,
    Site,
    StatedNeuron,
    SumNeuron,
)
from lowdeg.models.networks._teacher import DRAWS, Map, Tilt
from lowdeg.models.networks._widths import Width, read_width, width_text

_UNTILTED = np.ones((1, 1))
_MAX_CHAOS = 100


@runtime_checkable
class Layer(Protocol):
    """A random map from `fan_in` numbers to `width` numbers, whose neurons are independent and alike given the input.

    Their law must depend on the inputs h only through q_i_j = h(x_i) . h(x_j) / fan_in. Then `moment` fixes the
    layer's map on the law of that Gram matrix, and `Network` does the rest. This layer multiplies two linear maps:

    >>> from lowdeg import Network, moment_from_cumulants
    >>> class Gate:
    ...     width = "d"
    ...
    ...     def moment(self, points, fan_in):
    ...         def kernel(block):
    ...             return sympy.Symbol("q_{}_{}".format(*block)) if len(block) == 2 else 0
    ...
    ...         return moment_from_cumulants(points, kernel) ** 2
    ...
    ...     def sampler(self, rng, fan_in, width):
    ...         left, right = rng.standard_normal((2, fan_in, width))
    ...         return lambda h: (h @ left) * (h @ right) / fan_in
    >>> Network([Gate()]).cumulant((0, 1))
    q_0_1**2
    """

    @property
    def width(self) -> Width:
        """The number of neurons: a whole number, or a formula in d and gamma."""

    def moment(self, points: tuple[int, ...], fan_in: sympy.Expr) -> sympy.Expr:
        """The mean of the product of one neuron's outputs at `points`, as a polynomial in the q_i_j with i <= j."""

    def sampler(self, rng: np.random.Generator, fan_in: int, width: int) -> Map:
        """Draw the weights from `rng`, and return the function from (n, fan_in) inputs to (n, width) outputs."""


@dataclass(frozen=True)
class Drawn:
    """One draw of a layer, and the `ratios` of its tilt. A dense one shows its weights and pre-activations too."""

    apply: Map
    ratios: Floats
    neurons: Floats | None = None
    linear: Map | None = None


class _BuiltIn:
    _has_default_width = False

    def _set_width(self, width: Width | None) -> None:
        object.__setattr__(self, "width", D if width is None else read_width(width))
        object.__setattr__(self, "_has_default_width", width is None)

    def moment(self, points: tuple[int, ...], fan_in: sympy.Expr = D) -> sympy.Expr:
        """The mean of the product of one neuron's outputs at `points`."""
        algebra, (counts, names) = Algebra(), counted(points)
        moments = self._neuron().moments(Site(algebra, exact_expression(fan_in, "fan_in"), unit=False))
        return algebra.expression(moments(counts), names)

    def _neuron(self) -> Neuron:
        raise NotImplementedError

    def _at_one_point(self, rng: np.random.Generator, squares: Floats, fan_in: int, width: int) -> Floats:
        raise NotImplementedError


@dataclass(frozen=True, init=False, repr=False)
class Dense(_BuiltIn):
    """The layer h -> phi(W h / sqrt(fan_in) + b), with standard Gaussian W, and phi as written, constant included.

    Args:
        activation: a formula such as `"H2"` or `"relu"`, a SymPy expression in z, `{k: phi_k}`, or a function.
        width: a whole number, or a formula such as `"2d"`, `"d^(1/2)"` or `"gamma d"`. By default it is d, or in
            a last layer the length of a listed readout.
        bias: the variance of the Gaussian bias b of each neuron.

    >>> Dense("z^2", width="d^(1/2)").moment((0, 1))
    q_0_0*q_1_1 + 2*q_0_1**2
    """

    activation: Activation
    width: sympy.Expr
    bias: sympy.Rational

    def __init__(self, activation: ActivationLike, *, width: Width | None = None, bias: Number = 0):
        phi = activation if isinstance(activation, Activation) else Activation(activation)
        object.__setattr__(self, "activation", phi)
        self._set_width(width)
        object.__setattr__(self, "bias", sympy.Rational(rational(bias, "bias", minimum=0)))

    def __repr__(self) -> str:
        bias = f", bias={str(self.bias)!r}" if self.bias else ""
        return f"Dense({str(self.activation)!r}, width={width_text(self.width)!r}{bias})"

    def sampler(self, rng: np.random.Generator, fan_in: int, width: int) -> Map:
        """Draw the weights, and return the function from (n, fan_in) inputs to (n, width) outputs."""
        return self._draw(rng, fan_in, width, None).apply

    def _draw(
        self, rng: np.random.Generator, fan_in: int, width: int, tilt: Tilt | None, law: str = "gaussian"
    ) -> Drawn:
        self.activation._require_numbers("be simulated")
        weights, ratios = tilt.draw(rng, fan_in, width) if tilt else (DRAWS[law](rng, (fan_in, width)), _UNTILTED)
        scaled = weights / math.sqrt(fan_in)
        biases = math.sqrt(self.bias) * rng.standard_normal(width) if self.bias else None

        def linear(inputs: Floats) -> Floats:
            return inputs @ scaled if biases is None else inputs @ scaled + biases

        return Drawn(lambda inputs: self.activation(linear(inputs)), ratios, weights.T, linear)

    def _neuron(self) -> Neuron:
        return DenseNeuron(self.activation, self.bias)

    def _at_one_point(self, rng: np.random.Generator, squares: Floats, fan_in: int, width: int) -> Floats:
        return self.activation(_stratified(rng, squares + float(self.bias), width))


@dataclass(frozen=True, init=False, repr=False)
class Chaos(_BuiltIn):
    """The layer h -> A F(h), where F lists the D Hermite features of degree k and A has entries N(0, 1/D).

    It is the first layer of the compositional target (Tabanelli et al., 2026). Its outputs are Gaussian processes.

    Args:
        k: the degree of the features.
        width: a whole number, or a formula in d.

    >>> Chaos(2, width="d^(1/2)").moment((0, 1)).factor()
    (d*q_0_1**2 - q_0_0 - q_1_1 + 1)/(d + 1)
    """

    k: int
    width: sympy.Expr

    def __init__(self, k: Number, *, width: Width | None = None):
        object.__setattr__(self, "k", integer(k, "k", minimum=1))
        self._set_width(width)
        if self.k > _MAX_CHAOS:
            raise LowdegError(f"k={k} is above {_MAX_CHAOS}. The layer has about d^k weights a neuron: lower k.")

    def __repr__(self) -> str:
        return f"Chaos({self.k}, width={width_text(self.width)!r})"

    def sampler(self, rng: np.random.Generator, fan_in: int, width: int) -> Map:
        """Draw the weights, and return the function from (n, fan_in) inputs to (n, width) outputs."""
        count = feature_count(fan_in, self.k)
        weights = rng.standard_normal((width, count)) / math.sqrt(count)
        return lambda inputs: inputs @ weights.T if self.k == 1 else project(inputs, weights, self.k)

    def _neuron(self) -> Neuron:
        return ChaosNeuron(self.k)

    def _at_one_point(self, rng: np.random.Generator, squares: Floats, fan_in: int, width: int) -> Floats:
        variances = hermite_product(self.k, fan_in, squares, squares) / feature_count(fan_in, self.k)
        return _stratified(rng, np.maximum(variances, 0), width)


@dataclass(frozen=True, init=False, repr=False)
class Residual(_BuiltIn):
    """The layer h -> S h / sqrt(fan_in) + layer(h), which adds a skip connection with standard Gaussian weights S.

    The skip is a random projection, so it joins any two widths. The identity in its place would single out the axes,
    and the labels' law would no longer follow from the overlaps.

    Args:
        layer: any layer, whose width this one takes.

    >>> Residual(Dense("z^2")).moment((0, 1))
    q_0_0*q_1_1 + 2*q_0_1**2 + q_0_1
    """

    layer: Layer
    width: sympy.Expr

    def __init__(self, layer: Layer | str):
        object.__setattr__(self, "layer", read_layer(layer))
        object.__setattr__(self, "width", read_width(self.layer.width))

    def __repr__(self) -> str:
        return f"Residual({layer_name(self.layer)})"

    def sampler(self, rng: np.random.Generator, fan_in: int, width: int) -> Map:
        """Draw the weights, and return the function from (n, fan_in) inputs to (n, width) outputs."""
        return self._draw(rng, fan_in, width, None).apply

    def _draw(self, rng: np.random.Generator, fan_in: int, width: int, tilt: Tilt | None) -> Drawn:
        inner = draw_layer(self.layer, rng, fan_in, width, tilt)
        skip = rng.standard_normal((fan_in, width)) / math.sqrt(fan_in)
        return Drawn(lambda inputs: inputs @ skip + inner.apply(inputs), inner.ratios, inner.neurons)

    def _neuron(self) -> Neuron:
        return SumNeuron(ChaosNeuron(1), neuron_of(self.layer))

    def _at_one_point(self, rng: np.random.Generator, squares: Floats, fan_in: int, width: int) -> Floats:
        return _stratified(rng, squares, width) + at_one_point(self.layer, rng, squares, fan_in, width)


def read_layer(layer: object) -> Layer:
    """A layer as it is, or the `Dense` layer of a formula. One with no `moment` can still be simulated."""
    if isinstance(layer, str):
        return Dense(layer)
    if isinstance(layer, type):
        raise LowdegError(f"{layer.__name__} is a class. Give an instance of it, as in {layer.__name__}(...).")
    if not hasattr(layer, "width") or not (hasattr(layer, "moment") or hasattr(layer, "sampler")):
        raise LowdegError(
            f"{layer!r:.60} is not a layer. Give Dense, Chaos or Residual, or an object with width, "
            "moment(points, fan_in) and sampler(rng, fan_in, width)."
        )
    return layer  # type: ignore[return-value]


def with_default_width(layer: Layer, width: int) -> Layer:
    """The layer with this width, unless it was given one."""
    if type(layer) is Residual:
        return Residual(with_default_width(layer.layer, width))
    if type(layer) is Dense and layer._has_default_width:
        return Dense(layer.activation, width=width, bias=layer.bias)
    return Chaos(layer.k, width=width) if type(layer) is Chaos and layer._has_default_width else layer


def layer_name(layer: Layer) -> str:
    plain = type(layer).__repr__ in (object.__repr__, Dense.__repr__, Chaos.__repr__, Residual.__repr__)
    if plain and type(layer) not in (Dense, Chaos, Residual):
        return f"{type(layer).__name__}(width={width_text(read_width(layer.width))!r})"
    return repr(layer)


def layer_in_brief(layer: Layer) -> str:
    """For a title: no width, and a dense layer by its activation alone."""
    if type(layer) is Dense:
        return f"{layer.activation} with bias {layer.bias}" if layer.bias else str(layer.activation)
    if type(layer) is Chaos:
        return f"chaos({layer.k})"
    if type(layer) is Residual:
        return f"residual({layer_in_brief(layer.layer)})"
    return type(layer).__name__


def neuron_of(layer: Layer) -> Neuron:
    """A subclass that states its own moments must not get its parent's."""
    if isinstance(layer, _BuiltIn) and type(layer).moment is _BuiltIn.moment:
        return layer._neuron()
    return StatedNeuron(type(layer).__name__, getattr(layer, "moment", None))


def is_built_in(layer: Layer) -> bool:
    """Whether no part of a layer is a user's class."""
    return is_built_in(layer.layer) if type(layer) is Residual else type(layer) in (Dense, Chaos)


def draw_layer(
    layer: Layer, rng: np.random.Generator, fan_in: int, width: int, tilt: Tilt | None = None, law: str = "gaussian"
) -> Drawn:
    """Draw a layer. Dense weights follow `law`, or else the `tilt`. Other layers have their outputs checked."""
    if type(layer) is Dense:
        return layer._draw(rng, fan_in, width, tilt, law)
    if type(layer) is Residual:
        return layer._draw(rng, fan_in, width, tilt)
    name = type(layer).__name__
    if not callable(getattr(layer, "sampler", None)):
        raise LowdegError(f"{name} has no sampler. To simulate it, add sampler(rng, fan_in, width).")
    apply = layer.sampler(rng, fan_in, width)

    def checked(inputs: Floats) -> Floats:
        outputs = to_host(apply(inputs))
        if outputs.shape != (len(inputs), width):
            raise LowdegError(
                f"{name} turned inputs of shape {inputs.shape} into outputs of shape {outputs.shape}. "
                f"Return one row of {width} numbers for each input."
            )
        return outputs

    return Drawn(checked, _UNTILTED)


def weights_of(layer: Layer, fan_in: int, width: int) -> int:
    """How many weights a layer has. A user's counts as dense."""
    if isinstance(layer, Residual):
        return fan_in * width + weights_of(layer.layer, fan_in, width)
    return width * (feature_count(fan_in, layer.k) if isinstance(layer, Chaos) else fan_in)


def at_one_point(layer: Layer, rng: np.random.Generator, squares: Floats, fan_in: int, width: int) -> Floats:
    """For each q_ii in a column, the outputs of a fresh draw of the layer. A built-in layer needs no weights for it."""
    if type(layer) in (Dense, Chaos, Residual) and isinstance(layer, _BuiltIn):
        return layer._at_one_point(rng, squares, fan_in, width)
    rows = np.sqrt(squares) * np.ones(fan_in)
    return np.vstack([draw_layer(layer, rng, fan_in, width).apply(row[None]) for row in rows])


def _stratified(rng: np.random.Generator, variances: Floats, width: int) -> Floats:
    """Rows of centred Gaussians, which between them hold one draw from each of as many equally likely intervals."""
    from scipy import special  # Slow to load, and no exact result needs it.

    count = len(variances) * width
    levels = (rng.permutation(count) + rng.uniform(1e-9, 1 - 1e-9, count)) / count
    return np.asarray(np.sqrt(variances) * special.ndtri(levels).reshape(-1, width))
