"""Does the error of Algorithm 1 peak where n equals the number of parameters, D d1, as in double descent?"""

import lowdeg as ld

UNITS = (1 / 64, 1 / 16, 1 / 4, 1 / 2, 1, 2, 4, 16)


def measure(d, seeds, units=UNITS):
    """The error over var y, with one row for each seed and one column for each n / (D d1)."""
    model = ld.Compositional(spectrum="flat")
    sizes = [round(unit * model.teacher(d).A1.size) for unit in units]
    rows = ld.hierarchical(model, d=d, n=sizes, method="paper", seeds=seeds).to_frame()
    return rows.pivot(index="seed", columns="n", values="mse").set_axis(list(units), axis=1)


if __name__ == "__main__":
    for d in (25, 36):
        print(f"d = {d}, 10 seeds, by n / (D d1)\n{measure(d, 10).agg(['median', 'mean', 'sem']).round(3)}")
