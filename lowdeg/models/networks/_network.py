"""A random network described by its layers."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import sympy

from lowdeg._arrays import Floats
from lowdeg._budget import duration, refusal
from lowdeg._errors import LowdegError, TooLargeError
from lowdeg._numbers import Number, rational
from lowdeg.algebra._overlaps import plain
from lowdeg.models._cumulants import Cumulants, exact_expression
from lowdeg.models._inputs import InputsLike, RadialLaw, read_inputs
from lowdeg.models._sizes import named_sizes, widths
from lowdeg.models.activations._activation import Activation, ActivationLike
from lowdeg.models.activations._biased import MAX_BIAS
from lowdeg.models.networks._centring import readout_mean
from lowdeg.models.networks._hidden_layer import DEFAULT_TRUNCATION, HiddenLayer
from lowdeg.models.networks._labels import IDENTITY, MAX_DEGREE, Design
from lowdeg.models.networks._laws import counted
from lowdeg.models.networks._layers import (
    Dense,
    Drawn,
    Layer,
    draw_layer,
    layer_name,
    neuron_of,
    read_layer,
    weights_of,
    with_default_width,
)
from lowdeg.models.networks._network_cumulants import NetworkCumulants
from lowdeg.models.networks._neurons import DenseNeuron
from lowdeg.models.networks._offset import ANY_VARIANCE, has_offset
from lowdeg.models.networks._readout import FixedReadout, Readout, ReadoutLike, is_random, read_readout
from lowdeg.models.networks._teacher import DRAWS, Map, NetworkTeacher, Tilt, importance, noise_level
from lowdeg.models.networks._widths import read_width
from lowdeg.models.networks.expansion._expansion import COVERED, Expansion

_MAX_TILT = 8


@dataclass(frozen=True, init=False, repr=False)
class Network:
    """`y = g(s - E[s | x]) + sqrt(noise) z`, where `s = sum_i a_i h_i / sqrt(width)` reads out the last layer.

    Its widths are the sizes m1, m2, .... With polynomial activations and link, its cumulants are exact at every width.
    Otherwise they are expanded about the Gaussian limit. Semerjian (Cargese 2025) closes by asking for these cumulants.

    Args:
        layers: the hidden layers, from the input on: `Dense`, `Chaos`, `Residual`, or any `Layer`.
        readout: the a_i: `ones`, `gaussian` or `rademacher`, or else a list or a formula in the neuron's index, such
            as `"j^(-1/5)"`. Those are scaled to a mean square of 1, and a list sets a last width that is not given.
        link: the function g: `identity`, or any activation, such as `sign` for classification.
        noise: the variance of the label noise: a number, or a symbol.
        inputs: `sphere` for the sphere of radius sqrt(d), `gaussian`, or a `RadialLaw` or its moments.
        estimand: in place of a label, estimate `s - E[s | x]` with this activation in the last layer, a `Dense` one.

    >>> deep = Network([Dense("H2", width="d"), Dense("He2", width="d")])
    >>> deep.cumulant((0, 0))
    2 + 14*m2/m1 + 28/m1
    """

    layers: tuple[Layer, ...]
    readout: Readout
    link: Activation
    noise: sympy.Expr
    inputs: str | RadialLaw
    estimand: Activation | None

    def __init__(
        self,
        layers: Iterable[Layer | str],
        *,
        readout: ReadoutLike = "ones",
        link: ActivationLike = "identity",
        noise: Number | sympy.Expr = 0,
        inputs: InputsLike = "sphere",
        estimand: "ActivationLike | None" = None,
    ):
        listed = layers if isinstance(layers, Iterable) and not isinstance(layers, str) else [layers]
        identity = isinstance(link, str) and link.strip().lower() == "identity"
        read, readout = list(map(read_layer, listed)), read_readout(readout)
        if read and isinstance(readout, FixedReadout) and readout.length:
            read[-1] = with_default_width(read[-1], readout.length)
        object.__setattr__(self, "layers", tuple(read))
        object.__setattr__(self, "readout", readout)
        object.__setattr__(self, "link", IDENTITY if identity else Activation(link))
        object.__setattr__(self, "noise", _read_noise(noise))
        object.__setattr__(self, "inputs", read_inputs(inputs))
        object.__setattr__(self, "estimand", None if estimand is None else Activation(estimand))
        if not self._widths:
            raise LowdegError("The network has no layer. List at least one, as in Network([Dense('H2', width='d')]).")
        if self._widths[-1].is_number:
            self._check_readout(self.scaling)
        if self.estimand and type(self.layers[-1]) is not Dense:
            raise LowdegError(
                f"estimand={self.estimand} replaces the last layer's activation, but {layer_name(self.layers[-1])} "
                "has none. End the network with a Dense layer, or leave the estimand out."
            )

    def __repr__(self) -> str:
        usual = {"readout": "ones", "link": IDENTITY, "noise": 0, "inputs": "sphere", "estimand": None}
        given = {name: value for name in usual if (value := getattr(self, name)) != usual[name]}
        words = (f", {name}={value if isinstance(value, RadialLaw) else str(value)!r}" for name, value in given.items())
        return f"Network([{', '.join(map(layer_name, self.layers))}]{''.join(words)})"

    @property
    def degrees(self) -> tuple[int, ...]:
        """Every degree that the labels or the estimand can hold. They stop at 4 where there is no exact theory.

        Degree 0 is among them if each teacher has a random offset that does not vanish as d grows.
        """
        if self._hidden_layer:
            return self._hidden_layer.degrees
        highest = DEFAULT_TRUNCATION if self._design.obstacle else MAX_DEGREE
        found = {degree for top in self._design.top_degrees for degree in range(top % 2, min(top, highest) + 1, 2)}
        return tuple(sorted(found | {0} if self._has_offset else found - {0}))

    @property
    def scaling(self) -> Mapping[str, sympy.Expr]:
        """Each width by its name, as a formula in d."""
        return dict(zip(self._width_names, self._widths, strict=True))

    def cumulant(self, points: tuple[int, ...]) -> sympy.Expr:
        """The joint cumulant of the labels at `points`, given the inputs. With an estimand, that stands at point 0."""
        cumulants = self._cumulants()
        cost = cumulants.cost(counted(points)[0])
        if refusal(cost, "", ""):
            remedy = cumulants.remedy or "Give fewer points"
            raise TooLargeError(f"cumulant({points}) would take about {duration(cost.seconds)}. {remedy}.")
        return cumulants.expression(points)

    def sampler(self, rng: np.random.Generator, *, d: int, **sizes: int) -> NetworkTeacher:
        """Draw one teacher, and return the function from (n, d) inputs to their noisy labels.

        A width that is not among `sizes` follows its formula. The teacher's `neurons` are the (width, d) weights of a
        dense first layer, and its `target(X)` gives the estimand.
        """
        all_given = sizes.keys() == self.scaling.keys()
        checked = named_sizes({"d": d, **sizes}) if all_given else widths(self, d, sizes=sizes)
        return self._draw(rng, checked, labels=0)[0]

    def __getstate__(self) -> dict[str, object]:
        """Without what is cached, so that using a network does not change its pickle."""
        cached = {name for name, member in vars(Network).items() if isinstance(member, cached_property)}
        return {name: value for name, value in vars(self).items() if name not in cached}

    # What a preset may change.

    @property
    def _width_names(self) -> list[str]:
        return [f"m{depth + 1}" for depth in range(len(self.layers))]

    @property
    def _first_weights(self) -> str:
        """The law from which the sampler draws a dense first layer."""
        return "gaussian"

    @property
    def _subtracts_phi_0(self) -> bool:
        """Whether subtracting E[s | x] is the same as subtracting from each neuron the constant of its activation."""
        last = self.layers[-1]
        if type(last) is not Dense or len(self.layers) > 1 or last.bias or self.inputs != "sphere":
            return False
        constants = [phi.coefficient(0) for phi in (last.activation, self.estimand) if phi]
        return not is_random(self.readout) or all(constant == 0 for constant in constants)

    # The theory.

    @cached_property
    def _widths(self) -> list[sympy.Expr]:
        return [read_width(layer.width) for layer in self.layers]

    @cached_property
    def _has_link(self) -> bool:
        return self.link is not IDENTITY and self.link != IDENTITY

    @cached_property
    def _hidden_layer(self) -> HiddenLayer | None:
        """The labels as a sum of independent neurons, if they are one. Much shorter formulas hold then."""
        layer, name = self.layers[0], self._width_names[0]
        if self._has_link or not isinstance(layer, Dense) or not (self._subtracts_phi_0 or self._is_one_biased_layer):
            return None
        width = self.scaling.get(name, layer.width)
        return HiddenLayer(
            layer.activation, self.noise, self.inputs, self.readout, self.estimand, name, width, layer.bias
        )

    @property
    def _is_one_biased_layer(self) -> bool:
        """Whether the network is a layer with a bias for which the formulas of one neuron are at hand."""
        layer, *others = self.layers
        if others or type(layer) is not Dense or not layer.bias or self.inputs != "sphere" or self.estimand:
            return False
        return layer.activation.is_polynomial or (layer.bias <= MAX_BIAS and not layer.activation.symbols)

    def _check_readout(self, sizes: Mapping[str, int | sympy.Expr]) -> None:
        """Refuse a last width, if it is among these sizes, for which the readout has no weights."""
        if isinstance(self.readout, FixedReadout) and self._width_names[-1] in sizes:
            self.readout.check_width(sizes[self._width_names[-1]])

    @cached_property
    def _design(self) -> Design:
        *hidden, last = map(neuron_of, self.layers)
        if isinstance(last, DenseNeuron):
            last = replace(last, estimand=self.estimand)
        return Design((*hidden, last), self.readout, self.link, self.inputs == "sphere")

    @cached_property
    def _has_offset(self) -> bool:
        variance = ANY_VARIANCE if isinstance(self.inputs, RadialLaw) else sympy.S.One
        return any(has_offset(design, self._widths, variance) for design in (self._design, self._design.target))

    @cached_property
    def _expansion(self) -> Expansion | None:
        """The series about the Gaussian limit, for a network that has no exact cumulants, if it covers it."""
        if self._hidden_layer or not self._design.obstacle:
            return None
        expansion = Expansion(self._design, self.noise, tuple(self._width_names))
        return None if expansion.obstacle else expansion

    @property
    def _obstacle(self) -> str | None:
        """Why there are no exact cumulants, and what there is instead."""
        if self._hidden_layer or not self._design.obstacle:
            return None
        instead = Expansion(self._design, self.noise, tuple(self._width_names)).obstacle or COVERED
        return f"{self._design.obstacle} {instead}, or measure the network with `simulate` or `learn`."

    def _cumulants(self) -> Cumulants:
        if self._hidden_layer:
            return self._hidden_layer.cumulants()
        if self._obstacle:
            raise LowdegError(self._obstacle)
        return NetworkCumulants(self._design, self.noise)

    # The teachers.

    def _counts(self, sizes: Mapping[str, int]) -> tuple[int, ...]:
        """d, then the widths: each layer maps one of these counts to the next."""
        return sizes["d"], *(sizes[name] for name in self._width_names)

    def _weight_count(self, sizes: Mapping[str, int]) -> int:
        counts = self._counts(sizes)
        return sum(map(weights_of, self.layers, counts, counts[1:]))

    def _draw(self, rng: np.random.Generator, sizes: Mapping[str, int], labels: int) -> tuple[NetworkTeacher, float]:
        """A teacher and its importance weight, for the error of a polynomial of degree `labels` in the labels."""
        for function in filter(None, (self.link, self.estimand)):
            function._require_numbers("be simulated")
        counts, drawn = self._counts(sizes), []
        for depth, layer in enumerate(self.layers):
            tilt = Tilt(self._tilt_degree(depth), labels, chained=depth > 0) if labels else None
            law = "gaussian" if depth else self._first_weights
            drawn.append(draw_layer(layer, rng, counts[depth], counts[depth + 1], tilt, law))
        weights = self._draw_readout(rng, counts[-1], tilted=labels > 0) / math.sqrt(counts[-1])
        centred = self._centred_readout(drawn, weights, counts, None)
        signal = (lambda inputs: self.link(centred(inputs))) if self._has_link else centred
        target = self._centred_readout(drawn, weights, counts, self.estimand) if self.estimand else None
        teacher = NetworkTeacher(
            counts[0], drawn[0].neurons, signal, target, noise_level(self.noise), rng, max(counts[1:])
        )
        return teacher, importance(layer.ratios for layer in drawn) if labels else 1.0

    def _draw_readout(self, rng: np.random.Generator, width: int, *, tilted: bool) -> Floats:
        """A tilt falls on the first neuron and must stand for any, so fixed weights are then dealt out at random."""
        if isinstance(self.readout, str):
            return DRAWS[self.readout](rng, width)
        return rng.permutation(self.readout.weights(width)) if tilted else self.readout.weights(width)

    def _tilt_degree(self, depth: int) -> int:
        """About how fast the labels grow with the weights of one layer."""
        if self._hidden_layer:
            return max(phi.degree or 2 for phi in self._hidden_layer.functions)
        return min(self._design.degree_from(depth), _MAX_TILT)

    def _centred_readout(
        self, drawn: Sequence[Drawn], weights: Floats, counts: tuple[int, ...], estimand: Activation | None
    ) -> Map:
        """The function from inputs to s - E[s | x]. An estimand takes the place of the last layer's activation."""
        *hidden, last = drawn
        linear = last.linear
        if self._hidden_layer and linear:
            phi = estimand or self._hidden_layer.label
            return lambda inputs: phi.centred(linear(inputs)) @ weights
        mean = self._mean(counts, estimand)
        mean_weight = 1.0 if isinstance(self.readout, str) else self.readout.weights(counts[-1]).mean()

        def centred(inputs: Floats) -> Floats:
            outputs = inputs
            for layer in hidden:
                outputs = layer.apply(outputs)
            outputs = estimand(linear(outputs)) if estimand and linear else last.apply(outputs)
            labels: Floats = outputs @ weights - mean_weight * mean(np.mean(inputs**2, axis=1))
            return labels

        return centred

    def _mean(self, counts: tuple[int, ...], estimand: Activation | None) -> Map:
        """E[s | x] over the mean weight, as a function of q_00. It is found once for all teachers of these sizes."""
        if is_random(self.readout):
            return np.zeros_like
        if (counts, estimand) not in self._means:
            *hidden, last = self.layers
            if estimand and isinstance(last, Dense):
                last = Dense(estimand, bias=last.bias)
            self._means[counts, estimand] = readout_mean([*hidden, last], counts, sphere=self.inputs == "sphere")
        return self._means[counts, estimand]

    @cached_property
    def _means(self) -> dict[object, Map]:
        return {}


def _read_noise(noise: Number | sympy.Expr) -> sympy.Expr:
    if isinstance(noise, str) and len(noise.strip()) == 1 and noise.strip().isalpha():
        noise = sympy.Symbol(noise.strip())
    if not isinstance(noise, sympy.Expr) or noise.is_Number:
        return sympy.Rational(rational(noise, "noise", minimum=0))
    noise = plain(exact_expression(noise, "noise"))
    if noise.is_negative or (noise.is_Symbol and noise.name in ("d", "m", "x", "z")):
        raise LowdegError(f"noise={noise} is not a variance. Give a number of at least 0, or a free letter such as v.")
    return noise
