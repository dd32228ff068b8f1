"""Sort a table into families of learning curves: one family a setting, and one curve a d."""

import math
import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas

from lowdeg._errors import LowdegError
from lowdeg._numbers import integer, rational
from lowdeg.models._named import MODEL_KEYS
from lowdeg.studies.learning._crossings import MeasuredCurve, median_point
from lowdeg.studies.learning._threshold import SizedCurves, teachers_family
from lowdeg.studies.sweeps._stored_cells import load_sweep
from lowdeg.studies.tables._table import read_frame

# The options of the swept commands that change a curve. Other columns of numbers are taken for measurements.
SETTINGS = (
    *MODEL_KEYS,
    *("order", "degrees", "label_powers", "diagram", "label_degree", "m", "gamma", "sizes", "width_exponent"),
    *("method", "auto", "scale", "kernel_limit", "command", "revision"),
)
_OUTCOMES = re.compile(
    "d|n|beta|alpha|seed|level|m?mse|error|stderr|exact|expr|gain_.*|status|solver|predicted|(feature_)?overlap|degree|rank"
    "|package_version|outdated|device_kind|card|recovered|prediction"
)
_MEASURED = ("d", "n", "beta", "alpha", "mse", "mmse", "error", "stderr", "predicted", "seed", "level")
_LISTS = ("degrees", "label_powers", "widths", "exact", "expr")


def families(table: Any, by: Sequence[str] | None) -> list[SizedCurves]:
    """Read the columns d, n (or beta) and mse (or mmse), with stderr if there is one."""
    frame = _frame(table).reset_index(drop=True)
    if frame.empty:
        raise LowdegError("The table has no rows. Give learning curves at two or more values of d.")
    error = next((name for name in ("mse", "mmse", "error") if name in frame), None)
    for wanted, present in (("d", "d" in frame), ("n or beta", {"n", "beta"} & set(frame)), ("mse or mmse", error)):
        if not present:
            raise LowdegError(
                f"The table has no column {wanted}, only {', '.join(map(str, frame))}. Rename or add one."
            )
    if absent := [name for name in by or () if name not in frame]:
        raise LowdegError(f"by={absent[0]!r} is not a column. Choose from {', '.join(map(str, frame))}.")
    if "predicted" in frame:  # A kernel too large to fit has a prediction and no error.
        frame = frame[frame[error].notna() | frame["predicted"].isna()].reset_index(drop=True)
    points = pandas.DataFrame({"d": _column(frame, "d", lambda value, name: integer(value, name, minimum=2))})
    if "n" in frame:
        points["log_n"] = _column(frame, "n", _logarithm)
    else:
        points["log_n"] = _column(frame, "beta", _real) * np.log(points["d"].astype(float))
        points["log_n"] += _column(frame, "alpha", _logarithm) if "alpha" in frame else 0
    points["error"] = _column(frame, str(error), _real)
    for name in ("stderr", "predicted"):
        points[name] = pandas.to_numeric(frame[name], errors="coerce") if name in frame else math.nan
    if error == "mmse":
        points["stderr"] = points["stderr"].fillna(0.0)
    if by is None:
        texts = [name for name in frame if not pandas.api.types.is_numeric_dtype(frame[name])]
        options = [name for name in frame if name in SETTINGS or (name in texts and not _OUTCOMES.fullmatch(str(name)))]
        # An option that only follows d, as the width does, leaves the curves in one family.
        by = [name for name in options if frame[name].map(str).groupby(points["d"]).nunique(dropna=False).max() > 1]
        if {"m", "gamma"} <= set(by):
            by.remove("m")
    keys = [frame[name].map(str) for name in by] or np.zeros(len(frame))
    return [_family(frame.loc[group.index], group, by) for _, group in points.groupby(keys, sort=False, dropna=False)]


def _frame(table: Any) -> pandas.DataFrame:
    if isinstance(table, pandas.DataFrame):
        return table
    if hasattr(table, "to_frame"):
        return table.to_frame()
    try:
        if not isinstance(table, str | os.PathLike):
            return pandas.DataFrame(table)
        path = Path(table).expanduser()
        if path.is_dir():
            return load_sweep(path)
        frame = read_frame(path, (*_MEASURED, *SETTINGS), text=_LISTS)
        # A sweep's CSV puts an apostrophe before text that a spreadsheet would compute.
        return frame.replace(r"^'(?=\s*[-+=@])", "", regex=True)
    except LowdegError:
        raise
    except (OSError, ValueError, TypeError) as error:
        raise LowdegError(
            f"The table cannot be read ({error}). Give a pandas table, a sweep, its folder, or a CSV file."
        ) from error


def _real(value: Any, name: str) -> float:
    return float(rational(value, name))


def _logarithm(value: Any, name: str) -> float:
    number = rational(value, name, positive=True)
    return math.log(number.numerator) - math.log(number.denominator)


def _column(frame: pandas.DataFrame, name: str, read: Any) -> pandas.Series:
    values = []
    for place, value in enumerate(frame[name]):
        try:
            values.append(read(value, name))
        except LowdegError as error:
            raise LowdegError(f"Row {place} of the table, counting from 0: {error}") from error
    return pandas.Series(values)


def _family(frame: pandas.DataFrame, points: pandas.DataFrame, by: Sequence[str]) -> SizedCurves:
    curves, predicted, settings = [], [], {}
    for d, at_d in points.groupby("d"):
        summary = [(log_n, *_point(repeats)) for log_n, repeats in at_d.groupby("log_n")]
        curves.append(MeasuredCurve(int(d), *np.array(summary, dtype=float).T))
        if at_d["predicted"].notna().all():
            predicted.append(replace(curves[-1], error=at_d.groupby("log_n")["predicted"].median().to_numpy()))
        settings[int(d)] = _settings(frame.loc[at_d.index])
    label = {name: frame[name].tolist()[0] for name in by}
    if {"level", "seed"} <= set(frame) and frame["level"].notna().all():  # `learn` chose each teacher's n.
        fits = zip(points["d"], frame["seed"], points["log_n"], points["error"], strict=True)
        return replace(teachers_family(label, fits), settings=settings)
    return SizedCurves(label, curves, predicted, settings)


def _settings(rows: pandas.DataFrame) -> dict[str, Any]:
    """The options of these rows. There are none if `by` has merged several settings, which no one theory describes."""
    options = rows[[name for name in SETTINGS if name in rows]].dropna(axis=1, how="all")
    if any(options[name].map(str).nunique(dropna=False) > 1 for name in options):
        return {}
    return {name: options[name].tolist()[0] for name in options}


def _point(repeats: pandas.DataFrame) -> tuple[float, float, float]:
    """The error at one d and n, its standard error, and the degrees of freedom of that."""
    errors, stated, count = repeats["error"].to_numpy(), repeats["stderr"].to_numpy(), len(repeats)
    if np.isfinite(stated).all():
        return errors.mean(), float(np.linalg.norm(stated)) / count, math.inf
    return median_point(errors)
