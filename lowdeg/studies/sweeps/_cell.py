"""One cell of a sweep: one call of a study, named by its parameters and seed alone."""

import hashlib
import json
import threading
import time
import warnings
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from lowdeg._errors import LowdegError
from lowdeg._numbers import rational
from lowdeg._version import __version__
from lowdeg.display._progress import showing
from lowdeg.display._result import Result
from lowdeg.display._values import DETAILS, as_json, as_text
from lowdeg.predictions.exact._jobs import serially
from lowdeg.studies._plan import Estimate, Request, request
from lowdeg.studies._registry import Entry, entry_of

# Thread limits, warning filters and mpmath's precision belong to the process, and a Dask worker may have many threads.
_ONE_AT_A_TIME = threading.Lock()


@dataclass(frozen=True)
class Cell:
    """`parameters` are the command's options as JSON data. `seed` is None for a command that draws nothing."""

    command: str
    parameters: dict[str, Any]
    seed: int | None

    @cached_property
    def key(self) -> str:
        """The cell's name in the store. It ignores the order of the options and the spelling of numbers."""
        return digest([self.command, {name: plain(value) for name, value in self.parameters.items()}, self.seed])

    @property
    def point(self) -> str:
        """Its place in the grid, which the cells of all seeds share."""
        return repr(self.parameters)

    @property
    def revision(self) -> int:
        """That of the algorithm which computes it today."""
        return entry_of(self.command).revision(self.parameters)

    def __str__(self) -> str:
        shown = self.parameters if self.seed is None else self.parameters | {"seed": self.seed}
        return " ".join(f"{name}={as_text(value)}" for name, value in shown.items())


def digest(data: Any) -> str:
    """Hash JSON data."""
    return hashlib.sha256(json.dumps(data, sort_keys=True).encode()).hexdigest()[:24]


def plain(value: Any) -> Any:
    """Spell numbers one way.

    >>> plain([0.5, "1/2", 3.0, "10^2", "tanh", True])
    ['1/2', '1/2', '3', '100', 'tanh', True]
    """
    if isinstance(value, list):
        return [plain(item) for item in value]
    try:
        # A float is keyed by its digits, as stored cells are.
        return str(rational(str(value) if isinstance(value, float) else value, "value"))
    except LowdegError:
        return value


def estimate(cell: Cell, *, force: bool) -> Estimate:
    """Check a cell's options, and estimate its seconds and bytes."""
    return _request(entry_of(cell.command), cell, force).estimate()


def compute(entry: Entry, force: bool, cell: Cell) -> dict[str, Any]:
    """Run a cell, on any worker. The outcome has `rows`, or an `error` in their place.

    Where the rows' errors are in the labels' units, it also has the `variance` by which a plot divides them.
    It has its result's `standing`, and a cell of `thresholds` has an `outline` for the comparison.
    """
    import scipy.linalg  # noqa: F401  The limit on threads reaches only the libraries that are already loaded.
    from threadpoolctl import threadpool_limits

    outcome: dict[str, Any] = {"revision": entry.revision(cell.parameters), "package_version": __version__}
    # Always one thread: more would change the order of sums, and so the last digits, with the number of workers.
    with (
        _ONE_AT_A_TIME,
        threadpool_limits(1),
        serially(),
        showing(False),
        warnings.catch_warnings(record=True) as caught,
    ):
        warnings.simplefilter("always", UserWarning)
        start = time.perf_counter()
        try:
            result = _request(entry, cell, force).run()
            outcome["rows"] = _rows(result)
            if variance := getattr(result, "_unit", None):
                outcome["variance"] = variance
            if standing := getattr(result, "standing", None):
                outcome["standing"] = standing
            if outline := getattr(result, "_outline", None):
                outcome["outline"] = as_json(outline)
        except Exception as error:  # Whatever went wrong here, the other cells go on.
            outcome["error"] = described(error)
        outcome["seconds"] = round(time.perf_counter() - start, 3)
    return outcome | {"warnings": sorted({str(warning.message) for warning in caught})}


def described(error: BaseException) -> str:
    """Word the failure of a cell."""
    return str(error) if isinstance(error, LowdegError) else f"{type(error).__name__}: {error}"


def _request(entry: Entry, cell: Cell, force: bool) -> Request[Result]:
    """A command that runs several seeds runs one in each cell."""
    own = {"seed": cell.seed, "seeds": 1, "force": force}
    given = cell.parameters | {name: value for name, value in own.items() if name in entry.options}
    return request(entry.function, **entry.keywords(given))


def _rows(result: Result) -> list[dict[str, Any]]:
    """A result with neither rows nor steps is one row, of its own keys."""
    rows = as_json(getattr(result, "rows", None) or list(result._records()) or [result._json()])
    return [{name: value for name, value in row.items() if name != DETAILS} for row in rows]
