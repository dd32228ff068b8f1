"""Project a target on a span of vectors, given only their inner products."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from lowdeg.algebra._field import Field, Ratio
from lowdeg.algebra._polynomials import Polynomial


class Projection:
    """A growing L D L' factorisation of a Gram matrix M, with the gain R' M^-1 R of the vectors kept so far."""

    def __init__(self, field: Field):
        self.gain = field.zero
        self._rows: list[list[Ratio]] = []
        self._pivots: list[Ratio] = []
        self._signals: list[Ratio] = []

    def add(self, inner: Sequence[Ratio], norm: Ratio, signal: Ratio) -> list[Ratio] | None:
        """Keep a vector, given its products with those kept, with itself and with the target.

        If it lies in their span it is not kept, and its coefficients on them are returned.
        """
        parts: list[Ratio] = []
        for value, earlier in zip(inner, self._rows, strict=True):
            parts.append(_less(value, earlier, parts))
        row = [part / pivot for part, pivot in zip(parts, self._pivots, strict=True)]
        pivot = _less(norm, row, parts)
        if not pivot:
            return self._back(row)
        signal = _less(signal, row, self._signals)
        self._rows.append(row)
        self._pivots.append(pivot)
        self._signals.append(signal)
        self.gain = self.gain + signal * signal / pivot
        return None

    def coefficients(self) -> list[Ratio]:
        """M^-1 R."""
        return self._back([signal / pivot for signal, pivot in zip(self._signals, self._pivots, strict=True)])

    def _back(self, values: list[Ratio]) -> list[Ratio]:
        for i in reversed(range(len(values))):
            values[i] = _less(values[i], [row[i] for row in self._rows[i + 1 :]], values[i + 1 :])
        return values


def _less(value: Ratio, first: Sequence[Ratio], second: Sequence[Ratio]) -> Ratio:
    for a, b in zip(first, second, strict=True):
        if a and b:
            value = value - a * b
    return value


@dataclass(frozen=True)
class System:
    """A positive semidefinite matrix M and a vector R in its range, as polynomials over one denominator."""

    field: Field
    matrix: list[list[Polynomial]]
    vector: list[Polynomial]
    bottom: Polynomial

    def at(self, values: dict[int, Any]) -> "System":
        """Put numbers for some generators, by position."""
        matrix = [[entry.subs(values) for entry in row] for row in self.matrix]
        return System(self.field, matrix, [entry.subs(values) for entry in self.vector], self.bottom.subs(values))

    def restricted(self, kept: Sequence[int]) -> "System":
        matrix = [[self.matrix[i][j] for j in kept] for i in kept]
        return System(self.field, matrix, [self.vector[i] for i in kept], self.bottom)

    def solve(self) -> tuple[Projection, list[int]]:
        """Project on the range of M. Returns the projection, and the independent rows that it keeps."""
        projection, kept = Projection(self.field), []
        for i, row in enumerate(self.matrix):
            *inner, norm, signal = (
                self.field.ratio(top, self.bottom) for top in (*(row[j] for j in kept), row[i], self.vector[i])
            )
            if projection.add(inner, norm, signal) is None:
                kept.append(i)
        return projection, kept
