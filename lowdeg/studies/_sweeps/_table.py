"""Stored cells as one flat table: a line for each row of each cell, with the cell's options and seed beside it."""

import math
from collections.abc import Iterable, Iterator
from typing import Any

from lowdeg.algebra._numbers import integer, rational
from lowdeg.studies._sweeps._store import Record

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
                line |= {f"{name.removesuffix('s')}_{key}": item for key, item in value.items()}
            else:
                line[name] = _joined(name, value)
        line["d"] = integer(parameters["d"], "d")
        if len(record["rows"]) == 1 and isinstance(parameters.get("beta"), int | float):
            line["beta"] = float(parameters["beta"])  # As asked for, so that it is the same at every d.
        elif "beta" not in row:
            alpha = rational(parameters.get("alpha", 1), "alpha")
            line["beta"] = (
                round((math.log(line["n"]) - math.log(alpha)) / math.log(line["d"]), 4) if line["n"] else None
            )
        yield line | record.get("marks", {})


def _joined(name: str, value: Any) -> Any:
    return (DIAGRAM_SEPARATOR if name == "diagram" else ",").join(map(str, value)) if isinstance(value, list) else value
