"""One value as text, or as JSON data."""

import dataclasses
import math
import numbers
import re
from collections.abc import Iterable, Mapping
from fractions import Fraction
from typing import Any

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def is_formula(value: Any) -> bool:
    """Recognise a SymPy object without importing SymPy."""
    return hasattr(value, "free_symbols")


def is_diagram(value: Any) -> bool:
    """Recognise anything that lists `edges` (i, j, multiplicity) and the label `powers` of its samples."""
    return hasattr(value, "edges") and hasattr(value, "powers")


def is_numeric(value: Any) -> bool:
    """Say whether a value belongs in a right-aligned column."""
    return isinstance(value, numbers.Real) and not isinstance(value, bool)


def printable(text: str) -> str:
    """Show control characters as escapes, so that a user's text cannot steer a terminal."""
    return _CONTROL.sub(lambda found: f"\\x{ord(found[0]):02x}", text)


def as_text(value: Any, digits: int = 6) -> str:
    """Word a value for people.

    >>> [as_text(value, 3) for value in (0.123456, 20480.4, None, True, Fraction(9, 2), [1, 2], {2: 0.5})]
    ['0.123', '20480', '-', 'yes', '9/2', '1, 2', '2: 0.5']
    """
    if value is None:
        return "-"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if getattr(value, "is_Float", False) or (is_numeric(value) and not isinstance(value, numbers.Rational)):
        number = float(value) + 0.0  # The sum turns -0.0 into 0.0.
        if math.isnan(number):
            return "-"
        return f"{number:.0f}" if 10**digits <= abs(number) < 1e7 else f"{number:.{digits}g}"
    if is_formula(value):
        import sympy

        return "inf" if value is sympy.oo else printable(sympy.sstr(shortened(value, digits), full_prec=False))
    if isinstance(value, Mapping):
        return ", ".join(f"{as_text(key)}: {as_text(item, digits)}" for key, item in value.items())
    if isinstance(value, list | tuple):
        return ", ".join(as_text(item, digits) for item in value)
    return printable(str(value))


def shortened(formula: Any, digits: int) -> Any:
    """Round the floats inside a formula for display."""
    import sympy

    return formula.xreplace({number: sympy.Float(number, digits) for number in formula.atoms(sympy.Float)})


def public_fields(record: Any) -> dict[str, Any]:
    """The fields of a dataclass whose names do not start with an underscore."""
    names = [field.name for field in dataclasses.fields(record) if not field.name.startswith("_")]
    return {name: getattr(record, name) for name in names}


def as_json(value: Any) -> Any:
    """Turn a value into strict JSON data: exact quantities become strings in Python syntax, NaN becomes null.

    >>> as_json({2: [Fraction(9, 2), 0.5, float("nan"), 10**20]})
    {'2': ['9/2', 0.5, None, 100000000000000000000]}
    """
    if value is None or isinstance(value, bool | str):
        return value
    if getattr(value, "is_Float", False):
        return as_json(float(value))
    if is_formula(value):
        return "inf" if str(value) == "oo" else str(value)
    if isinstance(value, Fraction) or is_diagram(value):
        return str(value)
    if hasattr(value, "tolist"):
        return as_json(value.tolist())
    if isinstance(value, int):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if hasattr(value, "_json"):
        return as_json(value._json())
    if dataclasses.is_dataclass(value):
        return as_json(public_fields(value))
    if isinstance(value, Mapping):
        return {str(key): as_json(item) for key, item in value.items()}
    if isinstance(value, Iterable):
        return [as_json(item) for item in value]
    return str(value)
