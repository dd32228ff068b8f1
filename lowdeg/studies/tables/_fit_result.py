"""What `fit` found, and how it is shown."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from lowdeg._arrays import Floats
from lowdeg._errors import LowdegError
from lowdeg.display._blocks import Answer, Block, Facts, Plot, Sources, Table, Text
from lowdeg.display._files import csv_text, writable_folder, write_file
from lowdeg.display._panel import GREY, Panel
from lowdeg.display._plots import literal
from lowdeg.display._result import Result

BASELINES = {"linear": "linear ridge", "rbf": "RBF kernel ridge"}
DRAWN = 500

_PREDICTIONS = "predictions.csv"
_FINDINGS = {
    "hierarchy": "a hierarchy of degree {degree} and rank {rank}",
    "linear": "only a linear trend",
    "nothing": "nothing, so it predicts the mean",
}


@dataclass(frozen=True)
class Score:
    """One method on the held-out rows: its error with the standard error, and the predictions that are drawn."""

    mse: float
    stderr: float
    solver: str | None
    guesses: Floats


@dataclass(frozen=True)
class FitResult(Result):
    """What the estimator found, and its held-out `mse` over var y beside those of the `baselines`.

    `notes` tell of whatever in the tables was changed or passed over. `predictions` has one value for each row of the
    second table, from a new fit on all rows, or is None.
    """

    samples: int
    features: int
    status: str
    degree: int
    rank: int
    mse: float
    baselines: dict[str, float]
    notes: tuple[str, ...]
    predictions: tuple[float, ...] | None
    _target: str
    _tables: tuple[str, ...]
    _inputs: tuple[Path, ...]
    _rows: tuple[int, ...]
    _held_out: int
    _labels: Floats
    _scores: dict[str, Score]

    def save(self, folder: str | os.PathLike[str]) -> Path:
        """Write the report, and predictions.csv if there are predictions. Return the path of the report."""
        if self.predictions is not None and self._held is None:
            path = predictions_path(folder, self._inputs)
            write_file(path, csv_text(["row", "prediction"], zip(self._rows, self.predictions, strict=True)))
        return super().save(folder)

    def _title(self) -> str:
        return f"Predicting {self._target} in {self._tables[0]}"

    def _records(self) -> list[dict[str, object]]:
        return [{"method": name, "mse": mse} for name, mse in {"hierarchical": self.mse, **self.baselines}.items()]

    def _blocks(self) -> Iterator[Block]:
        best = min(self.baselines, key=self.baselines.__getitem__)
        yield Answer(
            f"On {self._held_out} held-out rows, the hierarchical estimator's error is {{}} of the variance of {{}}, "
            f"against {{}} for {BASELINES[best]}, the better baseline.",
            self.mse,
            self._target,
            self.baselines[best],
        )
        found = _FINDINGS[self.status].format(degree=self.degree, rank=self.rank)
        yield Facts({"samples": self.samples, "features": self.features, "found": found})
        rows = [[BASELINES.get(name, name), s.mse, s.stderr, s.solver] for name, s in self._scores.items()]
        caption = f"Error over var y, on {self._held_out} rows held out at random."
        yield Table(["method", "mse", "standard error", "solver"], rows, caption, digits=3)
        for note in self.notes:
            yield Text(note, tone="warning")
        yield Plot("held-out", self._draw, f"Predictions on held-out rows, {DRAWN} at most.")
        if self.predictions is not None:
            listing = list(zip(self._rows, self.predictions, strict=True))
            caption = f"Predictions for {self._tables[1]}, from a new fit on all rows."
            if len(listing) > 20:
                caption += f" The first 20 of {len(listing)}: a saved report has all, in {_PREDICTIONS}."
            yield Table(["row", "prediction"], listing[:20], caption, digits=6)
        yield Sources("tabanelli2026")

    def _draw(self, panel: Panel) -> None:
        for index, (name, score) in enumerate(self._scores.items()):
            label, order = BASELINES.get(name, name), 5 - index
            panel.points(
                index,
                self._labels,
                score.guesses,
                label=label,
                zorder=order,
                alpha=0.6,
                markersize=3,
                markeredgewidth=0,
            )
        if panel.guides:
            panel.ax.axline((self._labels.mean(), self._labels.mean()), slope=1, color=GREY, linewidth=0.9)
        panel.ax.set(xlabel=literal(self._target), ylabel="prediction")
        panel.ax.legend()


def predictions_path(folder: str | os.PathLike[str], inputs: Sequence[Path]) -> Path:
    path = writable_folder(folder) / _PREDICTIONS
    if path.exists() and any(source.exists() and path.samefile(source) for source in inputs):
        raise LowdegError(f"The predictions would overwrite the input {path}. Choose another folder for --out.")
    return path
