"""The large runs of docs/measuring.md. Run the teachers that numerics/results lacks, and print their slopes.

Give the names of some runs, or none for all. An interrupted run goes on. To compute one again, delete its table.
"""

import sys
from dataclasses import dataclass, field
from pathlib import Path

import pandas

import lowdeg as ld

RESULTS = Path(__file__).parent / "results"
LEVEL = 0.5
FIRST_SEED = 1000  # The estimators and the search were tuned on lower seeds.


@dataclass
class Run:
    """The arguments of `learn`, with the number of teachers at each d."""

    model: object
    method: str
    teachers: dict
    width: dict = field(default_factory=dict)
    degrees: int | None = None


RUNS = {
    "h2-narrow": Run("H2", "order-2", {512: 12, 1448: 1, 4096: 1}, width={"m": 4}),
    "h2-sqrt": Run(ld.Network([ld.Dense("H2", width="d^(1/2)")]), "order-2", {256: 16, 729: 4, 2025: 1}),
    "h3": Run("H3", "order-3", {128: 12, 256: 1}, degrees=3),
    "h4-order-2": Run("H4", "order-2", {64: 24, 128: 2}),
    "h4-order-1": Run("H4", "order-1", {32: 40, 64: 6}),
    "paper-k1": Run(ld.Compositional(k=1, spectrum="flat"), "paper", {256: 12, 729: 4, 2025: 1}),
    "paper-k2": Run(ld.Compositional(k=2, spectrum="flat", features="gaussian"), "paper", {36: 16, 64: 2, 100: 1}),
}


def path_of(name):
    return RESULTS / f"exponent-{name}.csv"


def extend(name, d, teachers, batch=2):
    """Bring a run's table up to so many teachers at one d, and save it after each batch."""
    run, path = RUNS[name], path_of(name)
    options = {"d": d, "level": LEVEL, "method": run.method, "degrees": run.degrees, **run.width}
    table = pandas.read_csv(path) if path.exists() else None
    done = 0 if table is None else table[table.d == d].seed.nunique()
    for first in range(done, teachers, batch):
        rows = ld.learn(run.model, **options, seed=FIRST_SEED + first, seeds=min(batch, teachers - first)).to_frame()
        table = pandas.concat([table, rows[["d", "seed", "n", "mse", "predicted", "level"]].round(6)])
        table.sort_values(["d", "seed", "n"]).to_csv(path, index=False)


def measured(name):
    """The slope and half the width of its 95% interval, from the teachers that the run's table has so far."""
    found = ld.measure_threshold(pandas.read_csv(path_of(name)), LEVEL)
    return f"{found.beta:.2f} ± {found.interval[1] - found.beta:.2f}"


if __name__ == "__main__":
    for name in sys.argv[1:] or RUNS:
        for d, teachers in RUNS[name].teachers.items():
            extend(name, d, teachers)
        print(f"{name}: {measured(name)}")
