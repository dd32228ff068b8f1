"""What the theory predicts for a family of curves, given the options that a sweep keeps beside them."""

import math
from collections.abc import Sequence
from typing import Any

from lowdeg._errors import LowdegError
from lowdeg.bases._features import feature_count
from lowdeg.models._adapter import Adapted, adapt
from lowdeg.models._named import MODEL_KEYS
from lowdeg.models.compositional._target import Compositional
from lowdeg.predictions.kernels._compositional import kernel_features
from lowdeg.studies._registry import entry_of
from lowdeg.studies.learning._threshold import Expectation, SizedCurves
from lowdeg.studies.sweeps._table import DIAGRAM_SEPARATOR

_SPACE_KEYS = ("order", "degrees", "label_powers", "diagram")
_WIDTH_KEYS = ("gamma", "m", "sizes")
_SPECTRAL = ("paper", "spectral", "refined", "refined-random")
_UNPREDICTED = "There is no prediction for this method, target and level."


def theory(family: SizedCurves, sizes: Sequence[int], level: float, *, force: bool) -> Expectation:
    """Predict the crossings of a family at these sizes."""
    settings = family.settings[sizes[0]] if all(family.settings.values()) else {}
    command, method = settings.get("command"), settings.get("method")
    try:
        if command == "learn":
            return _learning(family, sizes, level, force)
        # Only a sweep's table leaves out the options that have their defaults.
        if command == "hierarchical" or (method in _SPECTRAL and settings.keys() >= {"k", "epsilon"}):
            return _compositional(family, sizes, level)
        if settings.keys() & {"activation", "model", "layer"}:
            if method is not None or command not in (None, "mmse", "simulate"):
                return Expectation({}, None, f"There is no prediction for the errors of {method or command}.")
            return _low_degree(family, sizes, level, force)
    except LowdegError as error:
        return Expectation({}, None, f"There is no prediction: {error}")
    return Expectation({}, None, "There is no prediction, since the table names no single model.")


def _compositional(family: SizedCurves, sizes: Sequence[int], level: float) -> Expectation:
    from lowdeg.estimators.baselines._methods import KERNELS
    from lowdeg.studies.learning._expected import first_layer_exponent, target_kernel_exponent

    settings = family.settings[sizes[0]]
    names = ("k", "epsilon", "link", "spectrum", "power", "noise", "scale", "features")
    model = Compositional(**{name: settings[name] for name in names if name in settings})
    crossings = {curve.d: point.value for curve in family.predicted if (point := curve.crossing(level)) is not None}
    if settings.get("method") in _SPECTRAL:
        limit = first_layer_exponent(model, settings["method"], level, auto=bool(settings.get("auto")))
        if set(sizes) <= set(crossings):
            return Expectation(crossings, limit, "the curve for Gaussian features")
        if limit is None:
            return Expectation({}, None, _UNPREDICTED)
        parameters = {d: math.log(feature_count(d, model.k) * model._width(d)) for d in sizes}
        return Expectation(parameters, limit, "the count of parameters, D d1")
    limit = target_kernel_exponent(model, level) if settings.get("method") in KERNELS else None
    if set(sizes) <= set(crossings):
        return Expectation(crossings, limit, "the kernel's deterministic equivalent")
    if limit is None:
        return Expectation({}, None, _UNPREDICTED)
    features = {d: math.log(kernel_features(model, d)) for d in sizes}
    return Expectation(features, limit, "the count of features of degree 2k")


def _named(family: SizedCurves, d: int, keys: Sequence[str]) -> tuple[Adapted, dict[str, Any]]:
    """The model that the table names, and those of the options that it holds at this d."""
    named = {name: value for name, value in family.settings[d].items() if name in (*MODEL_KEYS, *keys)}
    for name in named.keys() & {"diagram", "layer"}:
        named[name] = named[name].split(DIAGRAM_SEPARATOR)
    options = entry_of("mmse").keywords(named)
    return adapt(options.pop("model")), options


def _low_degree(family: SizedCurves, sizes: Sequence[int], level: float, force: bool) -> Expectation:
    from lowdeg.studies.learning._expected import step_below
    from lowdeg.studies.theory._mmse import mmse

    model, space = _named(family, sizes[0], _SPACE_KEYS)
    log_n, methods = {}, set()
    for d in sizes:
        result = mmse(model, **space, d=d, **_named(family, d, _WIDTH_KEYS)[1], target=level, force=force)
        log_n[d] = math.log(max(result.rows[0].n, 1))
        methods.add(result.method)
    source = f"the {min(methods - {'exact'}, default='exact')} curve"
    return Expectation(log_n, step_below(level, model, space, _width(family), force=force, relative=False), source)


def _learning(family: SizedCurves, sizes: Sequence[int], level: float, force: bool) -> Expectation:
    """The errors of `learn` are over the variance."""
    from lowdeg.studies.learning._expected import expected
    from lowdeg.studies.learning._task import Task
    from lowdeg.studies.learning.methods._choice import chosen

    name, methods = str(family.settings[sizes[0]]["method"]), []
    for d in sizes:
        model, width = _named(family, d, _WIDTH_KEYS)
        task = Task(model, model.sizes(d, **width), force=force, degrees=family.settings[d].get("degrees"))
        methods.append(chosen(task, name)[name])
    return expected(methods, level, _width(family))


def _width(family: SizedCurves) -> dict[str, Any] | None:
    """The option that sets the width at every d, or None if no one option does."""
    settings = list(family.settings.values())
    for name in ("sizes", "gamma", "m"):
        if name in settings[0]:
            return {name: settings[0][name]} if len({each[name] for each in settings}) == 1 else None
    return {}
