"""How many samples the hierarchical methods need, beside the kernels on the same data.

    python numerics/sample_counts.py [TABLE ...]

writes results/counts-TABLE.csv and prints its medians. Errors are over var y, on 10000 new samples. The seeds 0 to 4
were not used to tune the estimator. Kernels take minutes, so they are fitted for seed 0 only.
"""

import sys
import warnings
from dataclasses import asdict, dataclass
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

import lowdeg as ld
from lowdeg.estimators._baselines import KERNELS, candidates, fit_baseline
from lowdeg.estimators._hierarchical import NoSignalWarning
from lowdeg.predictions._compositional import kernel_curve

RESULTS = Path(__file__).parent / "results"
SEEDS = range(5)


@dataclass(frozen=True)
class Setting:
    k: int
    d: int
    spectrum: str
    link: str
    n: int

    def teacher(self, seed):
        return ld.Compositional(self.k, spectrum=self.spectrum, link=self.link).teacher(self.d, seed=seed)


def in_units(k, d, spectrum, link, units):
    """The setting with n = units D d1."""
    return Setting(k, d, spectrum, link, round(units * ld.Compositional(k).teacher(d).A1.size))


TARGETS = list(product(["flat", "goe"], ["identity", "tanh"]))
ALGORITHM_ONE = [Setting(2, d, "flat", "identity", round(d**beta)) for d in (30, 40) for beta in (2.4, 2.8, 3.2, 3.6)]
GIVEN = [in_units(2, 40, *target, units) for target, units in zip(TARGETS, [1.5, 3, 1.5, 4], strict=True)]
GIVEN += [in_units(3, 14, *target, 4) for target in TARGETS]
FEWER = [in_units(2, 40, *target, units) for target, units in zip(TARGETS, [1.25, 2, 1.25, 2], strict=True)]
AUTOMATIC = [in_units(2, 30, *target, 4) for target in TARGETS]
TABLES = {
    "paper": [*product(ALGORITHM_ONE, ["paper", "predicted-kernel"], SEEDS)],
    "refined": [*product(GIVEN + FEWER, ["refined"], SEEDS)],
    "random": [*product(GIVEN, ["random"], SEEDS)],
    "automatic": [*product(AUTOMATIC, ["automatic"], SEEDS)],
    "kernels": [*product(GIVEN, KERNELS, [0])],
    "kernels-automatic": [*product(AUTOMATIC, KERNELS, [0])],
}


def trial(setting, method, seed):
    """One fit. `random` is `refined` from a random start, and `automatic` is `refined` with nothing given."""
    teacher, row = setting.teacher(seed), asdict(setting) | {"method": method, "seed": seed}
    if method == "predicted-kernel":
        kernels = [kernel for name in KERNELS for kernel in candidates(name, setting.d, degree=2 * setting.k)]
        return row | {"mse": min(kernel_curve(teacher, kernel.gram).best_error(setting.n) for kernel in kernels)}
    X, y = teacher.samples(setting.n).arrays()
    points, labels = teacher.samples(10_000, seed=1).arrays()
    if method in KERNELS:
        model = fit_baseline(method, X, y, seed=seed, degree=2 * setting.k)
    else:
        options = {"random": {"init": "random"}, "paper": {"method": "paper"}}.get(method, {})
        given = () if method == "automatic" else (setting.k, len(teacher.A1))
        with warnings.catch_warnings(action="ignore", category=NoSignalWarning):
            model = ld.HierarchicalSpectralRegressor(*given, random_state=seed, **options).fit(X, y)
        row |= {"degree": model.degree_, "rank": model.rank_}
        if model._attempt.degree == setting.k:
            leading = model._attempt.directions[: len(teacher.A1)]
            row["overlap"] = np.sum((teacher.A1 @ leading.T) ** 2) / len(teacher.A1)
    return row | {"mse": np.mean((model.predict(points) - labels) ** 2) / labels.var()}


if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(TABLES):
        sys.exit(f"No table is called {', '.join(sorted(unknown))}. Choose from {', '.join(TABLES)}.")
    RESULTS.mkdir(exist_ok=True)
    for name in sys.argv[1:] or TABLES:
        table = pd.DataFrame(Parallel(n_jobs=2)(delayed(trial)(*cell) for cell in TABLES[name]))
        table.to_csv(RESULTS / f"counts-{name}.csv", index=False, float_format="%.4g")
        groups = table.drop(columns="seed").groupby(["k", "d", "spectrum", "link", "n", "method"])
        print(groups.median().assign(worst=groups["mse"].max()).round(4).to_string(), flush=True)
