"""Learn the compositional target by the hierarchical methods and by the baselines, all on the same data."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from lowdeg._errors import LowdegError
from lowdeg._numbers import Number, Numbers, integer, listed
from lowdeg.bases._features import feature_count
from lowdeg.models._adapter import adapt
from lowdeg.models._offer import CUSTOM
from lowdeg.models.compositional._target import Compositional, LinkLike
from lowdeg.predictions.kernels._compositional import sample_exponents
from lowdeg.studies._plan import Plan, study
from lowdeg.studies.learning._draws import plain_draw
from lowdeg.studies.learning._experiment import Experiment, check_sizes, samples_asked
from lowdeg.studies.learning._hierarchical_result import TARGET_OPTIONS, HierarchicalResult, broken_assumptions
from lowdeg.studies.learning._revisions import hierarchical_revision
from lowdeg.studies.learning._task import Task
from lowdeg.studies.learning.methods._choice import chosen
from lowdeg.studies.learning.methods._hierarchy import FEWEST_HELD_OUT

REVISION = hierarchical_revision
_DEFAULT_METHODS = ("paper", "refined", "polynomial")
_DEFAULT_OFFSETS = (-0.2, 0.1, 0.4, 0.7)  # From the threshold at this d.


@study
def hierarchical(
    model: Compositional | None = None,
    *,
    d: Number = 20,
    k: Number | None = None,
    epsilon: Number | None = None,
    beta: Numbers | None = None,
    n: Numbers | None = None,
    spectrum: str | None = None,
    power: Number | None = None,
    link: LinkLike | None = None,
    noise: Number | None = None,
    scale: str | None = None,
    features: str | None = None,
    method: str | Sequence[str] = _DEFAULT_METHODS,
    seeds: Number = 1,
    seed: Number = 0,
    auto: bool = False,
    device: str | None = None,
    force: bool = False,
) -> Plan[HierarchicalResult]:
    """Simulate learning curves on the compositional target. Each seed draws a teacher and its data for every method.

    Args:
        model: a `Compositional`, in place of `k`, `epsilon`, `spectrum`, `power`, `link`, `noise`, `scale` and
            `features`, which have its defaults.
        d: the dimension of the inputs.
        k: the degree of the first layer (2).
        epsilon: there are d^epsilon hidden features (1/2).
        beta: the numbers of samples as n = d^beta, or give `n`. By default, four values around the threshold.
        spectrum: the law of the second layer: `goe` (the default), `flat` or `power`.
        power: the exponent of the `power` spectrum (0.4).
        link: `identity` (the default), `tanh`, `relu`, or a formula in z.
        noise: the variance of the label noise (0).
        scale: the variance of the link's argument: `unit` (the default), or `authors` for about 2 / d^epsilon.
        features: `hermite` (the default), or `gaussian` for the model in which the D features are the inputs.
        method: any of `paper`, `spectral`, `refined`, `refined-random` (refined from a random start), `polynomial`,
            `rbf`, `nngp`, `ntk`, `random-features` and `two-layer`.
        seeds: how many seeds to run, from `seed` on.
        seed: the first seed.
        auto: let the hierarchical methods choose the degree and the rank. Otherwise they are given the true ones.
        device: a PyTorch device, which draws the data and runs the hierarchical methods.
        force: lift the limits on time and memory.

    Returns:
        The simulated `rows`, one for each method, n and seed, and the `thresholds` of Tabanelli et al.

    >>> hierarchical(d=8, n=600, spectrum="flat", method="refined").rows[0].mse < 0.01
    True
    """
    target = _model(
        model, k=k, epsilon=epsilon, spectrum=spectrum, power=power, link=link, noise=noise, scale=scale,
        features=features,
    )  # fmt: skip
    d = integer(d, "d", minimum=2)
    if not isinstance(auto, bool | np.bool_):
        raise LowdegError(f"auto={auto!r} is neither true nor false. Give one of those, without quotes.")
    if n is None and beta is None:
        beta = _betas_around_threshold(target, d)
    counts, betas = samples_asked(d, n, beta)
    count, first = integer(seeds, "seeds", minimum=1), integer(seed, "seed", minimum=0)
    check_sizes({"the number of features": feature_count(d, target.k), "n": max(counts), "seeds": count}, force=force)
    task = Task(adapt(target), {"d": d, "d1": _hidden_width(target, d)}, auto=bool(auto), device=device, force=force)
    methods = chosen(task, [str(name) for name in listed(method, "method")])
    experiment = Experiment(task, methods, sorted(counts), range(first, first + count), plain_draw, betas)

    def run() -> HierarchicalResult:
        return HierarchicalResult(
            model=repr(target),
            d=d,
            thresholds=sample_exponents(target, d),
            rows=tuple(experiment.run()),
            _source=target,
            standing="simulated",
            assumptions=task.assumptions | broken_assumptions(target),
        )

    what = f"With d={d}, k={target.k} and n up to {max(counts):.3g}, this study"
    resolved = {name: getattr(target, name) for name in TARGET_OPTIONS} | {"method": list(methods)}
    if target._link_is_python:
        resolved["link"] = CUSTOM
    remedy = "Ask for a smaller d or n, or fewer seeds or methods"
    return Plan(what, remedy, experiment.cost, run, resolved=resolved, device=device)


def _model(model: Compositional | None, **options: Any) -> Compositional:
    given = {name: value for name, value in options.items() if value is not None}
    if model is None:
        return Compositional(**given)
    if not hasattr(model, "cumulant") or adapt(model).offer.compositional is None:
        raise LowdegError(f"model={model!r:.60} is not a Compositional. Give one, or give k and epsilon by name.")
    if given:
        raise LowdegError(f"{', '.join(given)} cannot be given beside a model. Set them in Compositional(...).")
    return model


def _hidden_width(model: Compositional, d: int) -> int:
    width, features = model._width(d), feature_count(d, model.k)
    if width > features:
        raise LowdegError(
            f"epsilon={model.epsilon} gives {width} hidden features, more than the {features} of degree "
            f"{model.k} in d={d}. Lower epsilon, or raise k."
        )
    return width


def _betas_around_threshold(model: Compositional, d: int) -> list[float]:
    lowest = math.log(2 * FEWEST_HELD_OUT, d) - _DEFAULT_OFFSETS[0]
    threshold = max(sample_exponents(model, d).finite_size, lowest)
    return [round(threshold + offset, 1) for offset in _DEFAULT_OFFSETS]
