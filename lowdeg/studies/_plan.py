"""A study turns its options into a plan, which knows its cost before any work. `@study` makes the public function."""

import functools
import inspect
import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import KW_ONLY, dataclass, field, replace
from pathlib import Path
from typing import Any, Generic, ParamSpec, TypeVar, get_args, get_origin, get_type_hints

from lowdeg import _budget
from lowdeg._arrays import check_device
from lowdeg._budget import Cost, bounded, duration
from lowdeg._errors import LowdegError
from lowdeg._numbers import listed, rational
from lowdeg.display._blocks import Answer, Block, Text
from lowdeg.display._interrupts import resuming
from lowdeg.display._progress import showing_in_notebook
from lowdeg.display._result import Result
from lowdeg.display._values import as_json, is_diagram
from lowdeg.models._adapter import Adapted
from lowdeg.models._named import MODEL_KEYS
from lowdeg.models._offer import CUSTOM
from lowdeg.models._sizes import named_sizes
from lowdeg.studies._model_result import ModelResult
from lowdeg.studies._options import PLACES

Options = ParamSpec("Options")
Found = TypeVar("Found", bound=Result, covariant=True)


@dataclass(frozen=True)
class Plan(Generic[Found]):
    """A checked request.

    Attributes:
        what: the work in a few words, to start a refusal.
        remedy: a smaller request, to end one.
        estimate: gives the cost within a second or two, whatever was asked and whether or not it is forced. It raises
            `TooLargeError` for a request too large even to estimate.
        run: does the work.
        model: the model, whose options join the result's parameters.
        resolved: parameters whose values the study worked out, such as those that it read off an object.
        device: where the work runs, if not on NumPy. It is checked only by the run, which may be on another machine.
        guard: refuses a folder that the result must not be saved in.
    """

    what: str
    remedy: str
    estimate: Callable[[], Cost]
    run: Callable[[], Found]
    _: KW_ONLY
    model: Adapted | None = None
    resolved: Mapping[str, object] = field(default_factory=dict)
    device: str | None = None
    guard: Callable[[Path], object] | None = None


@dataclass(frozen=True)
class Estimate(Result):
    """A dry run: rough `seconds` on one core, peak `bytes`, and the `refusal` that a run would meet, if any."""

    seconds: float
    bytes: float
    refusal: str | None

    def _title(self) -> str:
        return f"Dry run of {self.command}"

    def _blocks(self) -> Iterator[Block]:
        yield Answer(
            "This would take about {} on one core, and {} GB.", duration(self.seconds), f"{self.bytes / 1e9:.2g}"
        )
        if self.refusal:
            yield Text(self.refusal, tone="warning")


@dataclass(frozen=True)
class Request(Generic[Found]):
    """A plan with the call that made it. It is `described` if its parameters say all about that call."""

    command: str
    parameters: dict[str, object]
    plan: Plan[Found]
    described: bool

    def estimate(self) -> Estimate:
        with _budget.estimating():
            plan, cost = self.plan, self.plan.estimate()
        refusal = None if self._forced else _budget.refusal(cost, plan.what, plan.remedy, device=plan.device)
        found = bounded(cost.seconds), bounded(cost.bytes), str(refusal) if refusal else None
        return Estimate(*found, command=self.command, parameters=self.parameters)

    def run(self) -> Found:
        plan = self.plan
        known = (self.command, repr(self.parameters)) if self.described else None
        with showing_in_notebook(self.command), resuming(known):
            if not self._forced:
                _budget.check(plan.estimate(), plan.what, plan.remedy, device=plan.device)
            check_device(plan.device)
            result = plan.run()
        result = replace(result, command=self.command, parameters=self.parameters)
        if plan.model is not None and isinstance(result, ModelResult):
            offer = plan.model.offer
            result = replace(result, _source=plan.model.source, _facts=dict(offer.facts), _short_name=offer.short_name)
        return result

    @property
    def _forced(self) -> bool:
        return bool(self.parameters.get("force"))


_PLANNERS: dict[Callable[..., Result], Callable[..., Plan[Any]]] = {}


def study(planner: Callable[Options, Plan[Found]]) -> Callable[Options, Found]:
    """Make the function that plans, holds the cost to the budget, runs, and gives the result its parameters."""

    # Help follows `wraps` to the planner's signature, and should show the result, not its plan.
    (planner.__annotations__["return"],) = get_args(get_type_hints(planner)["return"])

    @functools.wraps(planner)
    def function(*arguments: Options.args, **keywords: Options.kwargs) -> Found:
        result: Found = request(function, *arguments, **keywords).run()
        return result

    _PLANNERS[function] = planner
    return function


def request(
    function: Callable[Options, Found], /, *arguments: Options.args, **keywords: Options.kwargs
) -> Request[Found]:
    """Check a call of a study, and plan it."""
    planner = _PLANNERS.get(function) if callable(function) else None
    if planner is None:
        raise LowdegError(f"{function!r:.60} is not a study. Give one such as lowdeg.mmse, followed by its arguments.")
    signature = inspect.signature(planner)
    for name, value in keywords.items():
        if name in MODEL_KEYS and name not in signature.parameters and "model" in signature.parameters:
            raise LowdegError(
                f"{name}={value!r:.40} is an option of the model, not of {planner.__name__}. Give it to the TwoLayer, "
                'Network or Compositional, as in ld.TwoLayer("tanh", noise=0.1).'
            )
    call, hints = signature.bind(*arguments, **keywords), get_type_hints(planner)
    call.arguments |= {name: list(value) for name, value in call.arguments.items() if isinstance(value, Iterator)}
    plan: Plan[Found] = planner(*call.args, **call.kwargs)
    call.apply_defaults()
    given = {name: value for name, value in call.arguments.items() if name not in ("model", *PLACES)}
    named = plan.model.offer.options if plan.model else {}
    values = {**named, **{name: given[name] for name in given if name not in named}, **plan.resolved}
    parameters = {name: _parameter(value, name, _takes_list(hints.get(name))) for name, value in values.items()}
    in_python = CUSTOM in map(str, parameters.values()) or any(map(_holds_estimator, given.values()))
    return Request(planner.__name__, parameters, plan, described=not in_python)


def dry_run(function: Callable[Options, Result], /, *arguments: Options.args, **keywords: Options.kwargs) -> Estimate:
    """Check a request and estimate its cost, without running it. This is `--dry-run` in Python.

    Args:
        function: a study, such as `mmse` or `simulate`, followed by its own arguments.

    Returns:
        The rough `seconds` on one core, the peak `bytes`, and the `refusal` that a run would meet, or None.

    >>> import lowdeg as ld
    >>> ld.dry_run(ld.simulate, "H4", d=16, n=10**9).seconds > 3600
    True
    """
    return request(function, *arguments, **keywords).estimate()


def _takes_list(hint: object) -> bool:
    kinds = (get_origin(option) for option in get_args(hint))
    return any(
        isinstance(kind, type) and issubclass(kind, Iterable) and not issubclass(kind, Mapping) for kind in kinds
    )


def _is_estimator(value: object) -> bool:
    return callable(getattr(value, "fit", None))


def _holds_estimator(value: object) -> bool:
    if isinstance(value, Mapping):
        value = list(value.values())
    return any(map(_holds_estimator, value)) if isinstance(value, list | tuple) else _is_estimator(value)


def _parameter(value: object, name: str, many: bool) -> object:
    """Spell a value one way, as JSON data, so that `--n 1e2` and `n=[100]` make equal results."""
    if value is None or isinstance(value, bool):
        return value
    if _is_estimator(value):
        # Python's default repr holds an address, which would differ from run to run.
        own = type(value).__repr__ is not object.__repr__
        return " ".join(repr(value).split()) if own else type(value).__name__
    if isinstance(value, float) and value == math.inf:
        return "inf"
    if name == "sizes" and isinstance(value, str):
        value = named_sizes(value)
    if isinstance(value, Mapping):
        return {str(key): _parameter(item, str(key), False) for key, item in value.items()}
    if isinstance(value, list | tuple):
        items = [_parameter(item, name, False) for item in value]
        return items[0] if name in ("d", "seeds") and len(items) == 1 else items  # A number, as in every study.
    if many and not is_diagram(value):
        return _parameter([] if isinstance(value, str) and not value.strip() else listed(value, name), name, False)
    try:
        number = rational(value, name)
    except LowdegError:
        return as_json(value)
    return number.numerator if number.denominator == 1 else str(number)
