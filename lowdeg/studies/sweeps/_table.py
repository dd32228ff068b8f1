"""Stored cells as one flat table: a line for each row of each cell, with the cell's options and seed beside it."""

import math
from collections.abc import Iterable, Iterator
from fractions import Fraction
from typing import Any

from lowdeg._numbers import integer, listed, rational, rounded_power
from lowdeg.studies.sweeps._store import Record

Line = dict[str, Any]
DIAGRAM_SEPARATOR = "; "


def lines(records: Iterable[Record]) -> list[Line]:
    """Flatten records. Every line has the same keys, and none depends on when or where its cell ran."""
    flat = [line for record in records for line in _lines(record)]
    blank = dict.fromkeys(name for line in flat for name in line)
    return [blank | line for line in flat]


def _lines(record: Record) -> Iterator[Line]:
    parameters = record["parameters"]
    options = {name: _joined(name, value) for name, value in parameters.items()}
    seed = {} if record["seed"] is None else {"seed": record["seed"]}
    for row in record["rows"]:
        line = {"command": record["command"]} | options | seed
        for name, value in row.items():
            if isinstance(value, dict):
                line |= {f"{name.removesuffix('s')}_{key}": _number(item) for key, item in value.items()}
            else:
                line[name] = _joined(name, value)
        if "d" in parameters and row.get("d") is None:
            line["d"] = integer(parameters["d"], "d")
            if "beta" not in row and row.get("n") is not None:
                line["beta"] = _exponent(line["n"], line["d"], parameters)
        yield line | record.get("marks", {})


def _exponent(n: int, d: int, parameters: dict[str, Any]) -> float | None:
    """The beta in n = alpha d^beta: as it was asked for if it was, so that the rounding of n does not show."""
    alpha = rational(parameters.get("alpha", 1), "alpha")
    for asked in listed(parameters["beta"], "beta") if "beta" in parameters else ():
        if rounded_power(alpha, d, beta := rational(asked, "beta")) == n:
            return float(beta)
    return round((math.log(n) - math.log(alpha)) / math.log(d), 4) if n else None


def _number(exact: Any) -> Any:
    try:
        return float(Fraction(exact))
    except (ValueError, TypeError):  # A formula stays as it is.
        return exact


def _joined(name: str, value: Any) -> Any:
    return (
        (DIAGRAM_SEPARATOR if name in ("diagram", "layer") else ",").join(map(str, value))
        if isinstance(value, list)
        else value
    )
