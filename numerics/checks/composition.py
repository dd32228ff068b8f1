"""Lemma 4.2: the degree-2 Hermite part of g(quadratic form of A) tends to nu_1 A.

g = sin + cos is Lipschitz, neither odd nor even, and has nu_1 = exp(-1/2). The form's characteristic function gives
that part in closed form.
"""

import numpy as np
import pandas as pd


def hermite_part(eigenvalues, centred=True):
    """The diagonal of E[g(s) H_2(u)] in the eigenbasis of A, for s = <A, H_2(u)>, or s = u'Au / sqrt 2."""
    scales = eigenvalues / np.sqrt(2)
    characteristic = np.exp(-np.sum(np.log(1 - 2j * scales)) / 2 - 1j * centred * scales.sum())
    part = characteristic * (1 / (1 - 2j * scales) - 1) / np.sqrt(2)
    return part.imag + part.real


def measure(d):
    """sqrt(d) |P_2 - nu_1 A|, which the lemma says tends to 0. It names no norm, and does not centre the form."""
    definite = np.full(d, d**-0.5)
    alternating = definite * (-1) ** np.arange(d)

    def gap(eigenvalues, order, centred=True):
        return np.sqrt(d) * np.linalg.norm(hermite_part(eigenvalues, centred) - np.exp(-0.5) * eigenvalues, order)

    return {
        "d": d,
        "operator_alternating": gap(alternating, np.inf),
        "operator_definite": gap(definite, np.inf),
        "frobenius_definite": gap(definite, 2),
        "operator_uncentred": gap(definite, np.inf, centred=False),
    }


if __name__ == "__main__":
    print(
        pd.DataFrame(measure(d) for d in (10, 100, 1000, 10_000)).to_string(index=False, float_format="{:.3g}".format)
    )
