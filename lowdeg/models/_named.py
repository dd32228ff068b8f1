"""The model that a command line, a sweep's spec or a stored result names with its options.

`lowdeg --help` reads this module, so it imports a model only to build one.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from lowdeg._errors import LowdegError

if TYPE_CHECKING:
    from lowdeg.models._protocol import Model

MODEL_OPTIONS = {
    "model": "two-layer (the default), network (which --layer and --link imply), or compositional.",
    "activation": 'The activation of a two-layer network: H4, "z^3 - 3z", relu, ...',
    "layer": "A hidden layer, in place of the activation: an activation, chaos(K) or residual(LAYER). Repeat it.",
    "widths": "The layers' widths, as a list of numbers or formulas in d, such as d,d^(1/2) (d).",
    "bias": "The variances of the layers' biases, as a list (0).",
    "readout": "The weights on the last layer: ones (the default), gaussian, rademacher, a list, or a formula in j.",
    "link": "A function of the centred readout, such as sign or z^2 (identity).",
    "estimand": "Estimate the output with this activation on the same neurons, in place of a label: H2 for W'W.",
    "noise": "The variance of the label noise (0).",
    "inputs": "The law of the inputs: sphere (the default) or gaussian.",
    "second_layer": "The two-layer network's name for --readout.",
    "first_layer": "The first layer's weights in a simulation: gaussian (the default), rademacher or uniform.",
    "k": "The degree of the compositional target's first layer (2).",
    "epsilon": "The compositional target has d^epsilon features (1/2).",
    "spectrum": "The compositional target's second layer: goe (the default), flat or power.",
    "power": "The exponent of the power spectrum (0.4).",
    "features": "The compositional target's features: hermite (the default), or gaussian ones, which are the inputs.",
}
MODEL_KEYS = tuple(MODEL_OPTIONS)
REPEATED_OPTIONS: tuple[str, ...] = ("layer",)
"""Those that a command line gives once for each value."""


def _two_layer(**options: Any) -> "Model":
    from lowdeg.models.networks._two_layer import TwoLayer

    if "activation" not in options:
        raise LowdegError(
            'The activation is missing. Give one, such as H4 or "z^3 - 3z", or use --layer or --model compositional.'
        )
    return TwoLayer(**options)


def _network(**options: Any) -> "Model":
    from lowdeg.models.networks._network import Network
    from lowdeg.models.networks._readout import read_readout
    from lowdeg.models.networks._spelling import named_layers

    if "activation" in options and "layer" in options:
        raise LowdegError(f"The activation {options['activation']} stands beside --layer. Give it with --layer too.")
    if "activation" in options:
        is_listed = getattr(read_readout(options.get("readout", "ones")), "length", None)
        options = {"layer": [options.pop("activation")], "widths": None if is_listed else "gamma d"} | options
    if "layer" not in options:
        raise LowdegError("The layers are missing. Give each in turn, as in --layer H2 --layer He2.")
    layers = named_layers(**{key: options.pop(key) for key in ("layer", "widths", "bias") if key in options})
    return Network(layers, **options)


def _compositional(**options: Any) -> "Model":
    from lowdeg.models.compositional._target import EXACT_VARIANT, Compositional

    return Compositional(**EXACT_VARIANT | options)


ONLY_NETWORKS = ("layer", "widths", "bias", "link")
_KINDS: dict[str, tuple[Callable[..., "Model"], tuple[str, ...]]] = {
    "two-layer": (_two_layer, ("activation", "noise", "inputs", "second_layer", "first_layer", "estimand")),
    "network": (_network, ("activation", "noise", "inputs", "readout", "estimand", *ONLY_NETWORKS)),
    "compositional": (_compositional, ("k", "epsilon", "link", "spectrum", "power", "features", "noise", "inputs")),
}


def named_model(**options: object) -> "Model":
    """Build the model that some of `MODEL_OPTIONS` name. Options that are None were not given."""
    given = {key: value for key, value in options.items() if value is not None}
    kind = str(given.pop("model", "network" if given.keys() & ONLY_NETWORKS else "two-layer"))
    if kind not in _KINDS:
        raise LowdegError(f"model={kind!r} is not known. Choose from {', '.join(_KINDS)}.")
    build, keys = _KINDS[kind]
    if {"readout", "second_layer"} <= given.keys():
        raise LowdegError("--readout and --second-layer name the same weights. Give one of them.")
    for name, twin in (("readout", "second_layer"), ("second_layer", "readout")):
        if name in given and twin in keys:
            given[twin] = given.pop(name)
    for key, value in given.items():
        if key not in keys:
            other = next(other for other, (_, theirs) in _KINDS.items() if key in theirs)
            raise LowdegError(f"{key}={value!r} does not apply to the {kind} model. Drop it, or use --model {other}.")
    return build(**given)
