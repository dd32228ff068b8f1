"""A training set as the routes meet it: as moment tensors, as a stream of tiles, or whole."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from lowdeg._arrays import Array, Floats, to_device
from lowdeg.estimators._stream import Chunks
from lowdeg.estimators.low_degree._sums._terms import Graph, Tensor, Weight


def as_points(inputs: Floats) -> Floats:
    """The (d, n) array whose columns are u = x / sqrt(d), for the rows x of `inputs`. Then q_ij = u_i . u_j."""
    return np.divide(inputs.T, math.sqrt(inputs.shape[1]), order="C", dtype=float)


def self_overlaps(points: Array) -> Array:
    """q_ii for each point."""
    return (points * points).sum(0)


class SampleTile(NamedTuple):
    """Some samples, with their inputs in the form of `as_points`."""

    points: Array
    labels: Array

    def weights(self, weight: Weight) -> Array:
        """y_i^r q_ii^s at each sample, for the weight (r, s)."""
        label_power, norm_power = weight
        labels = self.labels**label_power
        return labels * self_overlaps(self.points) ** norm_power if norm_power else labels


def tile_of(inputs: Floats, labels: Floats, dtype: str, device: str | None) -> SampleTile:
    return SampleTile(to_device(inputs, device, dtype).T / math.sqrt(inputs.shape[1]), to_device(labels, device, dtype))


@dataclass(frozen=True)
class TrainingSet:
    """n samples in dimension d, which `chunks` gives again on every pass.

    Attributes:
        moments: the moment tensors that the first pass has made.
        swept: the sums that it has made at the rows of `tests`, where those were known by then.
        dtype, device: the precision of the products, and where a pass runs.
    """

    chunks: Chunks
    d: int
    n: int
    moments: dict[Tensor, Floats] = field(default_factory=dict)
    tests: Floats | None = None
    swept: dict[Graph, Floats] = field(default_factory=dict)
    dtype: str = "float64"
    device: str | None = None

    @property
    def points(self) -> Floats:
        """All the inputs at once, in the form of `as_points`. From then on they are kept."""
        return np.asarray(self._whole.points)

    def weights(self, weight: Weight, part: slice = slice(None)) -> Floats:
        """A weight at each sample of a part."""
        return np.asarray(SampleTile(self.points[:, part], self._whole.labels[part]).weights(weight))

    def hold(self) -> None:
        """Read all the samples now, before threads ask for them. Two passes over one stream must not overlap."""
        _ = self._whole

    @cached_property
    def _whole(self) -> SampleTile:
        whole, start = SampleTile(np.empty((self.d, self.n)), np.empty(self.n)), 0
        for inputs, labels in self.chunks:
            part, start = slice(start, start + len(labels)), start + len(labels)
            np.divide(inputs.T, math.sqrt(self.d), out=whole.points[:, part], dtype=float)
            whole.labels[part] = labels
        return whole
