"""Two laws of the spectral methods: how their samples grow with d, and how their error falls for a power law.

    python numerics/paper_scaling.py [spectral-sizes] [power-law]

adds the missing rows to the tables of these names in results/, and prints the summaries in docs/figures.md.
"""

import math
import sys
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

import lowdeg as ld

RESULTS = Path(__file__).parent / "results"
SEEDS = (100, 101, 102)
# For each d, values of n / (D d1) near the error 1/2. At the largest d, one fit takes over 20 minutes on a core.
RATIOS = {36: (3, 4.5), 49: (2.5, 3.5), 64: (2.2, 3.2), 100: (2.2, 2.8), 144: (2.1, 2.6), 256: (2.25,)}
TEACHERS = {100: 2, 144: 2, 256: 1}  # Smaller sizes have all three.
# For each power, d and the values of n / d. The law needs many spikes, yet far fewer than d: these give 11 to d / 4.
POWERS = {1.5: (128, (1024, 4096, 16384)), 1: (512, (128, 384, 1152))}


def spectral_row(d, ratio, seed):
    """`spectral` on Hermite features of degree 2, with `flat` and the identity link, at n = ratio D d1."""
    n = round(ratio * math.comb(d + 1, 2) * round(d**0.5))
    (row,) = ld.hierarchical(d=d, spectrum="flat", method="spectral", n=n, seed=seed, force=True).rows
    return {"n": n, "mse": row.mse, "predicted": row.predicted, "overlap": row.overlap}


def power_row(power, d, n, seed):
    """Algorithm 1 at k = 1 and d1 = d, given as its rank the number of spikes that are predicted to leave the bulk."""
    teacher = ld.Compositional(1, 1, spectrum="power", power=power).teacher(d, seed=seed)
    t = d / (2 * n)
    sizes = np.array([size for size in np.abs(np.diag(teacher.A2)) if size**2 > t])
    rank, signal, spikes = len(sizes), sizes - t / sizes, sizes + t / sizes
    model = ld.HierarchicalSpectralRegressor(1, rank, method="paper", whiten=False, random_state=seed)
    score = model.fit(*teacher.samples(n).arrays()).score(*teacher.samples(50_000, seed=1).arrays())
    return {"rank": rank, "mse": 1 - score, "predicted": 1 - (signal @ spikes) ** 2 / (spikes @ spikes)}


def crossings(table):
    """The n / (D d1) at which the error is 1/2, on a straight line against log n.

    A size with one value of n takes the line's slope from the size before.
    """
    slope = {}

    def crossing(rows, column):
        logs = np.log(rows.ratio)
        if rows.ratio.nunique() > 1:
            slope[column] = np.polyfit(rows[column], logs, 1)[0]
        return np.exp(np.mean(logs + slope[column] * (0.5 - rows[column])))

    yield "| $d$ | $d_1$ | Teachers | Measured | Range | Predicted at this $d_1$ | Measured over predicted |"
    yield "| --- " * 7 + "|"
    for d, rows in table.groupby("d"):
        found = [crossing(own, "mse") for _, own in rows.groupby("seed")]
        mean, predicted = np.mean(found), crossing(rows, "predicted")
        spread = f"{min(found):.2f} to {max(found):.2f}" if len(found) > 1 else ""
        sizes = f"{d} | {d**0.5:.0f} | {len(found)}"
        yield f"| {sizes} | {mean:.2f} | {spread} | {predicted:.2f} | {mean / predicted:.2f} |"


def slopes(table):
    """The slope of log error against log n, with the standard error of its mean over the teachers."""

    def slope(rows, column):
        return np.polyfit(np.log(rows.n), np.log(rows[column]), 1)[0]

    yield "| $b$ | $d$ | $n / d$ | Errors | The formula's | Slope | The formula's | $1/(2b) - 1$ |"
    yield "| --- " * 8 + "|"
    for (power, d), rows in table.groupby(["power", "d"]):
        ratios = ", ".join(str(n // d) for n in rows.n.unique())
        found = pd.Series([slope(own, "mse") for _, own in rows.groupby("seed")])
        errors = [", ".join(map("{:.4f}".format, rows.groupby("n")[name].mean())) for name in ("mse", "predicted")]
        measured = rf"${found.mean():.3f} \pm {found.sem():.3f}$"
        laws = f"${slope(rows, 'predicted'):.2f}$ | ${1 / (2 * power) - 1:.2f}$"
        yield f"| {power:g} | {d} | {ratios} | {' | '.join(errors)} | {measured} | {laws} |"


SIZE_CELLS = [
    {"d": d, "ratio": ratio, "seed": seed}
    for d in RATIOS
    for seed, ratio in product(SEEDS[: TEACHERS.get(d)], RATIOS[d])
]
POWER_CELLS = [
    {"power": power, "d": d, "n": ratio * d, "seed": seed}
    for power, (d, ratios) in POWERS.items()
    for seed, ratio in product(SEEDS, ratios)
]
TABLES = {"spectral-sizes": (spectral_row, SIZE_CELLS, crossings), "power-law": (power_row, POWER_CELLS, slopes)}


def complete(path, measure, cells):
    """Measure the cells that the file lacks, and save after each."""
    rows = pd.read_csv(path).to_dict("records") if path.exists() else []
    for cell in cells:
        if not any(cell.items() <= row.items() for row in rows):
            rows.append(cell | measure(**cell))
            pd.DataFrame(rows).to_csv(path.with_suffix(".part"), index=False, float_format="%.4g")
            path.with_suffix(".part").replace(path)
    return pd.read_csv(path)


if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(TABLES):
        sys.exit(f"No table is called {', '.join(sorted(unknown))}. Choose from {', '.join(TABLES)}.")
    for name in sys.argv[1:] or TABLES:
        measure, cells, summary = TABLES[name]
        print("\n".join(summary(complete(RESULTS / f"{name}.csv", measure, cells))), end="\n\n")
