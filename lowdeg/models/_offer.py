"""What lowdeg knows about a model beyond the protocol. `offer_of` is the one place that asks for a model's class."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import sympy

from lowdeg._errors import LowdegError
from lowdeg.bases._features import feature_count
from lowdeg.models._cumulants import Cumulants
from lowdeg.models._protocol import Labeller
from lowdeg.models._sizes import GAMMA
from lowdeg.models.activations._activation import Activation
from lowdeg.models.compositional._target import Compositional
from lowdeg.models.networks._hidden_layer import HiddenLayer
from lowdeg.models.networks._layers import Dense, is_built_in, layer_in_brief, layer_name
from lowdeg.models.networks._network import Network
from lowdeg.models.networks._spelling import layer_options
from lowdeg.models.networks._two_layer import TwoLayer
from lowdeg.models.networks._widths import leading_term
from lowdeg.models.networks.expansion._expansion import Expansion

CUSTOM = "custom"
"""The kind of a model that only Python can give."""


@dataclass(frozen=True)
class Theory:
    """Shortcuts that hold only for the class's own `cumulant`.

    Attributes:
        cumulants: makes the cumulants as ring polynomials, with a key for the cache.
        hidden_layer: the law of the labels, where it is that of one hidden layer. The kernel's spectrum, power
            counting and the Bayes curves rest on that.
        obstacle: why the model has no exact cumulants, if it has none. It can still be simulated.
        expansion: gives them as series about the Gaussian limit, for a network with an obstacle.
        network: the model, where it is a network. The Bayes error at depth reads its layers.
    """

    cumulants: Callable[[], Cumulants] | None = None
    hidden_layer: HiddenLayer | None = None
    obstacle: str | None = None
    expansion: Expansion | None = None
    network: Network | None = None


@dataclass(frozen=True)
class Sampling:
    """Shortcuts that hold only for the class's own `sampler`.

    Attributes:
        weighted: `weighted(rng, sizes, label_degree)` draws a teacher by importance sampling, with its weight.
        weights: counts the weights of one teacher, at given sizes.
        in_chunks: whether labels are computed a few rows at a time, so that no hidden layer is held whole.
        built_in: whether lowdeg's own code draws all of it, so that its symmetry needs no test.
    """

    weighted: Callable[[np.random.Generator, Mapping[str, int], int], tuple[Labeller, float]] | None = None
    weights: Callable[[Mapping[str, int]], int] | None = None
    in_chunks: bool = False
    built_in: bool = False


@dataclass(frozen=True)
class Offer:
    """Everything is optional, and a user's model offers none of it.

    Attributes:
        name: for JSON, with its formula as it was read.
        short_name: for a title or a sentence, if the name is too long for those.
        options: the arguments of `named_model` that give this model again. Its `model` is `custom` if none do.
        facts: the options that differ from the usual ones, worded for people.
        other_weights: the law of the sampler's first layer, if it is not the Gaussian one of the cumulants.
        compositional: the model, where it is the target that the hierarchical methods are made for.
        estimand: the activation of what is estimated, if that is not a label. It stands at point 0 of each cumulant.
        first_layer: the activation of a dense first layer, and the name of its width.
        varied: the sizes that a width exponent sets, each with its constant factor.
        check_sizes: refuses sizes, or formulas in d for them, that the model cannot have.
    """

    name: str
    options: Mapping[str, object]
    short_name: str | None = None
    facts: Mapping[str, str] = field(default_factory=dict)
    other_weights: str | None = None
    compositional: Compositional | None = None
    estimand: Activation | None = None
    first_layer: tuple[Activation, str] | None = None
    varied: Mapping[str, sympy.Expr] = field(default_factory=dict)
    check_sizes: Callable[[Mapping[str, int | sympy.Expr]], None] | None = None
    theory: Theory = Theory()
    sampling: Sampling = Sampling()

    @property
    def endless(self) -> HiddenLayer | None:
        """The hidden layer, if its modes have no end, so that its cumulants are polynomials only after a cut."""
        layer = self.theory.hidden_layer
        if layer is None or layer.cut or all(phi.is_polynomial for phi in layer.functions):
            return None
        return layer


def offer_of(model: object) -> Offer:
    """The shortcuts that are valid for a model."""
    if isinstance(model, TwoLayer):
        return _inherited(_two_layer_offer(model), model, TwoLayer)
    if isinstance(model, Network):
        return _inherited(_network_offer(model), model, Network)
    if isinstance(model, Compositional):
        return _inherited(_compositional_offer(model), model, Compositional)
    name = type(model).__name__ if repr(model) == object.__repr__(model) else repr(model)
    obstacle = None
    if not hasattr(model, "cumulant"):
        obstacle = f"{name} has only a sampler. For the theory, add cumulant(points), degrees and scaling."
    return Offer(name, {"model": CUSTOM, "description": name}, theory=Theory(obstacle=obstacle))


def _inherited(offer: Offer, model: object, parent: type) -> Offer:
    """A subclass keeps a shortcut of its parent only while it keeps the method that the shortcut stands for."""

    def overrides(method: str) -> bool:
        return getattr(getattr(model, method), "__func__", None) is not getattr(parent, method)

    name = type(model).__name__
    if type(model) is not parent:
        offer = replace(offer, options={**offer.options, "model": CUSTOM, "description": name})
    if overrides("cumulant"):
        if offer.estimand:
            raise LowdegError(
                f"{name} states its own cumulants, whose points must all be labels. Leave the estimand out."
            )
        offer = replace(offer, name=f"{name}({offer.name})", short_name=None, theory=Theory())
    if overrides("sampler"):
        offer = replace(offer, sampling=Sampling(), compositional=None)
    return offer


def _two_layer_offer(network: TwoLayer) -> Offer:
    phi, facts = network.activation, _facts(network)
    options = {
        "model": "two-layer" if phi.formula and _can_be_spelled(network) else CUSTOM,
        "activation": phi.formula or str(phi),
        **_shared_options(network),
        "second_layer": str(network.readout),
        "first_layer": network.first_layer,
    }
    if network.readout != "ones":
        facts["readout"] = str(network.readout)
    if network.first_layer != "gaussian":
        facts["first layer"] = f"gaussian in this theory, though the model's is {network.first_layer}"
    return _with_shortcuts(network, phi._reading(), options, facts)


def _network_offer(network: Network) -> Offer:
    layers, facts = layer_options(network.layers), _facts(network)
    options = {
        "model": "network" if layers and network.link.formula and _can_be_spelled(network) else CUSTOM,
        **(layers or {"description": repr(network)}),
        "readout": str(network.readout),
        **_shared_options(network),
        "link": str(network.link) if network._has_link else "identity",
    }
    if network.readout != "ones":
        facts = {"readout": str(network.readout)} | facts
    link = f", link={str(network.link)!r}" if network._has_link else ""
    name = f"Network([{', '.join(map(layer_name, network.layers))}]{link})"
    varied = [width for width, size in network.scaling.items() if size.has(GAMMA)] or ["m1"]
    factors = {width: leading_term(network.scaling[width])[0] for width in varied}
    return replace(_with_shortcuts(network, name, options, facts), short_name=_in_brief(network), varied=factors)


def _in_brief(network: Network) -> str:
    """Its widths and its readout are left to a result's assumptions.

    >>> _in_brief(Network([Dense("relu", bias=1), "He2"], link="sign"))
    'the network [relu(z) with bias 1, He2] with link sign(z)'
    """
    name = f"the network [{', '.join(map(layer_in_brief, network.layers))}]"
    if network._has_link:
        name += f" with link {network.link}"
    return _with_estimand(name, network)


def _with_estimand(name: str, network: Network) -> str:
    """No sentence about an estimand may be taken for one about the labels."""
    return f"{name} (estimand {network.estimand})" if network.estimand else name


def _with_shortcuts(network: Network, name: str, options: Mapping[str, object], facts: Mapping[str, str]) -> Offer:
    """The offer of any network, once it has been put into words."""
    first, hidden_layer = network.layers[0], network._hidden_layer
    other_weights = None if network._first_weights == "gaussian" else network._first_weights
    return Offer(
        name=_with_estimand(name, network),
        options=options,
        facts=facts,
        other_weights=other_weights,
        estimand=network.estimand,
        first_layer=(first.activation, network._width_names[0]) if isinstance(first, Dense) else None,
        check_sizes=network._check_readout,
        theory=Theory(network._cumulants, hidden_layer, network._obstacle, network._expansion, network),
        sampling=Sampling(
            weighted=None if other_weights else network._draw,
            weights=network._weight_count,
            in_chunks=True,
            built_in=all(map(is_built_in, network.layers)),
        ),
    )


def _shared_options(network: Network) -> dict[str, str]:
    """The options that both kinds of network spell alike, as text."""
    inputs = network.inputs if isinstance(network.inputs, str) else "a radial law"
    options = {"noise": str(network.noise), "inputs": inputs}
    if network.estimand:
        options["estimand"] = network.estimand.formula or str(network.estimand)
    return options


def _facts(network: Network) -> dict[str, str]:
    return {name: value for name, value in _shared_options(network).items() if value not in ("0", "sphere")}


def _can_be_spelled(network: Network) -> bool:
    """Whether the text of `_shared_options` reads back as the same options."""
    noise, estimand = network.noise, network.estimand
    plain_noise = noise.is_Rational or (noise.is_Symbol and len(noise.name) == 1)
    return bool(plain_noise and isinstance(network.inputs, str) and (estimand is None or estimand.formula))


def _compositional_offer(target: Compositional) -> Offer:
    options = {"model": "compositional"} | {name: getattr(target, name) for name in ("k", "epsilon", "noise", "inputs")}
    inexact = target._inexact_options()
    if inexact == ["features"]:
        options["features"] = target.features
    elif inexact:
        options |= {name: getattr(target, name) for name in (*inexact, "power")} | {"model": CUSTOM}

    # A result's assumptions give the inputs.
    named = [name for name in inexact if name != "inputs"] + ["power"] * (target.spectrum == "power")
    unusual = "".join(f", {name} = {getattr(target, name)}" for name in named)

    def weights(sizes: Mapping[str, int]) -> int:
        return feature_count(sizes["d"], target.k) * sizes["d1"]

    return Offer(
        repr(target),
        options,
        short_name=f"the compositional target (k = {target.k}, epsilon = {target.epsilon}{unusual})",
        compositional=target,
        theory=Theory(target._cumulants, obstacle=target._obstacle()),
        sampling=Sampling(weights=weights, in_chunks=True, built_in=True),
    )
