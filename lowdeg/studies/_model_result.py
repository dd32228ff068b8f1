"""The base of a result that is about a model."""

import pickle
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from lowdeg._errors import LowdegError
from lowdeg.display._blocks import Facts
from lowdeg.display._values import UNSTORED
from lowdeg.models._adapter import Adapted, adapt
from lowdeg.models._named import MODEL_KEYS, named_model
from lowdeg.models._offer import CUSTOM
from lowdeg.models._protocol import Model
from lowdeg.studies._claim import Claim


@dataclass(frozen=True, kw_only=True)
class ModelResult(Claim):
    """`_facts` words the model's unusual options, and `_model` serves whatever is computed on demand.

    Showing a result must not need `_model`, since a file cannot hold a model that was written in Python.
    """

    _facts: dict[str, str] = field(default_factory=dict)
    _short_name: str | None = None
    _source: Model | None = field(default=None, metadata=UNSTORED)

    @property
    def _name(self) -> str:
        """The model, for a title or a sentence."""
        return self._short_name or str(vars(self)["model"])

    def _unsaid(self, sizes: Mapping[str, object]) -> Facts:
        """The model's options and these sizes, less those that the assumptions or the model's name give."""
        options = {option: value for option, value in self._facts.items() if f"{option} {value}" not in self._name}
        return Facts({key: value for key, value in {**options, **sizes}.items() if key not in self.assumptions})

    @property
    def _has_model(self) -> bool:
        return self._source is not None or self.parameters.get("model", CUSTOM) != CUSTOM

    @cached_property
    def _model(self) -> Adapted:
        if not self._has_model:
            raise LowdegError(
                f"This needs the result's model, which its file or pickle could not hold. Run {self.command} again."
            )
        if self._source is not None:
            return adapt(self._source)
        return adapt(named_model(**{name: self.parameters.get(name) for name in MODEL_KEYS}))

    def __getstate__(self) -> dict[str, object]:
        try:
            pickle.dumps(self._source)
        except (pickle.PicklingError, AttributeError, TypeError):  # A lambda, or a class made inside a function.
            return super().__getstate__() | {"_source": None}
        return super().__getstate__()
