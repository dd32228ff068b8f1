"""The link: a function of one variable, fitted to the labels and kept as a table."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.special import ndtr, ndtri
from sklearn.linear_model import RidgeCV

from lowdeg._arrays import Array, Floats, cast, device_of, like, namespace, to_host

_TABLE_SIZE = 2049
_KNOT_COUNTS = (2, 4, 7, 12, 20)
_ROWS_PER_KNOT = 20


@dataclass(frozen=True, eq=False)
class Link:
    """Interpolates `values` at start, start + step, ..., and continues the first and last pieces as straight lines.

    Calling it also keeps the result within `bounds`, which are for a finished model.
    """

    start: float
    step: float
    values: Array
    bounds: tuple[float, float] = (-math.inf, math.inf)

    def __call__(self, index: Array) -> Array:
        index = cast(index, "float64") if device_of(index) else to_host(index)
        return replace(self, values=like(self.values, index)).with_slope(index)[0].clip(*self.bounds)

    def with_slope(self, index: Array) -> tuple[Array, Array]:
        """The link and its derivative, on the device of `values`."""
        position = (index - self.start) / self.step
        xp = namespace(position)
        piece = cast(xp.where(position > 0, position, 0).clip(0, len(self.values) - 2), "int64")
        rise = self.values[piece + 1] - self.values[piece]
        return self.values[piece] + rise * (position - piece), rise / self.step

    def scaled(self, *, index: float = 1.0, value: float = 1.0, offset: float = 0.0) -> "Link":
        """The link that gives `value * self(s) + offset` at `index * s`, for factors that are not negative."""
        low, high = (bound * value + offset if math.isfinite(bound) else bound for bound in self.bounds)
        return Link(self.start * index, self.step * index, self.values * value + offset, (low, high))


IDENTITY = Link(0.0, 1.0, np.array([0.0, 1.0]))


def spline_link(
    index: Floats, labels: Floats, weights: Floats | None = None, *, straight: bool = False, tails: str = "linear"
) -> Link:
    """Fit a natural cubic spline, linear beyond its outer knots, whose number of knots minimises the BIC.

    With cubic `tails`, the outer pieces run on over twice the range of the index before the link goes straight.
    """
    n = len(index)
    weights = np.ones(n) if weights is None else weights
    reach = -ndtri(min(_ROWS_PER_KNOT / n, 0.1))
    best, link = np.inf, IDENTITY.scaled(value=0, offset=float(np.mean(labels)))
    for count in _KNOT_COUNTS[: 1 if straight else None]:
        knots = np.quantile(index, ndtr(np.linspace(-reach, reach, count)))
        if (count > 2 and count * _ROWS_PER_KNOT > n) or np.diff(knots).min() <= 1e-6 * np.ptp(index) + 1e-12:
            break
        splines = CubicSpline(knots, np.eye(count), bc_type="natural" if tails == "linear" else "not-a-knot")
        ends = (
            knots[[0, -1]] if tails == "linear" else np.array([[1.5, -0.5], [-0.5, 1.5]]) @ [index.min(), index.max()]
        )
        inside = np.clip(index, *ends)
        basis = splines(inside) + (index - inside)[:, None] * splines(inside, 1)
        heights = np.linalg.lstsq((basis.T * weights) @ basis, basis.T @ (weights * labels))[0]
        score = n * np.log(np.mean(weights * (labels - basis @ heights) ** 2) + 1e-12) + count * np.log(n)
        if score < best:
            grid = np.linspace(ends[0], ends[1], _TABLE_SIZE if count > 2 else 2)
            best, link = score, Link(float(grid[0]), float(grid[1] - grid[0]), splines(grid) @ heights)
    return link


def polynomial_link(index: Floats, labels: Floats) -> Link:
    """The readout of Tabanelli et al., Appendix B: ridge regression with the kernel (1 + s t)^7.

    The ridge is 1e-3, 1e-4 or 1e-5 per sample, by leave-one-out error, and s is standardised. Away from the training
    points, where the paper is silent, the polynomial explodes. So the link takes its values only at those points. It is
    straight across the gaps between them, and constant beyond them.
    """
    centre, spread = np.mean(index), np.std(index)
    if spread < 1e-12:
        return IDENTITY.scaled(value=0, offset=float(np.mean(labels)))

    def features(points: Floats) -> Floats:
        powers: Floats = np.vander((points - centre) / spread, 8, increasing=True)[:, 1:]
        powers *= np.sqrt([math.comb(7, j) for j in range(1, 8)])
        return powers

    # A ridge that lets one far point fit itself has an infinite leave-one-out error, and rightly loses.
    with np.errstate(divide="ignore"):
        ridge = RidgeCV(len(index) * np.array([1e-3, 1e-4, 1e-5]), gcv_mode="svd").fit(features(index), labels)
    points = np.sort(index)
    grid = np.linspace(points[0], points[-1], _TABLE_SIZE)
    values = np.interp(grid, points, ridge.predict(features(points)))
    step = float(grid[1] - grid[0])
    return Link(float(grid[0]) - step, step, np.pad(values, 1, mode="edge"))
