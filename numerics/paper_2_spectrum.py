"""The right panel of Figure 2: the eigenvalues of the moment matrix at d = 100 and n = d^3, for seed 0.

Run `python numerics/paper_2_spectrum.py`, which takes a few minutes and rewrites results/paper-2-spectrum.csv.
"""

import argparse
from pathlib import Path

import pandas

import lowdeg as ld

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--d", type=int, default=100)
parser.add_argument("--out", type=Path, default=Path(__file__).parent / "results" / "paper-2-spectrum.csv")
options = parser.parse_args()

# The small fit only names the teacher. The spectrum draws its own d^3 samples.
study = ld.hierarchical(d=options.d, spectrum="flat", method="paper", n=100, force=True)
spectrum = study.spectrum(n=options.d**3, bounded=False)
pandas.DataFrame({"eigenvalue": spectrum.eigenvalues}).to_csv(options.out, index=False, float_format="%.5f")
print(spectrum)
