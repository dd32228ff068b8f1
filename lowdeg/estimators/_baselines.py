"""The shallow methods that the hierarchical estimator is compared with, each tuned on its training data alone."""

import math
import warnings

import numpy as np

from lowdeg._errors import LowdegError
from lowdeg.estimators import _kernels as kernels
from lowdeg.estimators._kernel_ridge import LIMITS, Fit, kernel_ridge
from lowdeg.estimators._kernels import Array, Kernel

KERNELS = ("polynomial", "rbf", "nngp", "ntk")
BASELINES = (*KERNELS, "random-features", "two-layer")

_BANDWIDTHS = (0.25, 1.0, 4.0)
_PILOT = 8000  # The most rows on which a bandwidth is chosen.
_RANDOM_FEATURES = 2048
_NEURONS = 256
_BATCH = 256
_WEIGHT_DECAYS = (0.03, 1.0)
_STEPS = (3000, 20_000)


def candidates(name: str, d: int, *, degree: int = 4) -> list[Kernel]:
    """The kernels among which the baseline of this name chooses. `degree` is the polynomial kernel's."""
    match name:
        case "linear":
            return [kernels.linear(d)]
        case "polynomial":
            return [kernels.polynomial(degree, d)]
        case "rbf":
            return [kernels.rbf(bandwidth) for bandwidth in _BANDWIDTHS]
        case "nngp" | "ntk":
            return [kernels.relu_network(tangent=name == "ntk")]
    raise LowdegError(f"{name!r} is not a baseline. Choose from linear, {', '.join(BASELINES)}.")


def fit_baseline(name: str, X: Array, y: Array, *, seed: int = 0, degree: int = 4) -> Fit:
    """Fit one of `BASELINES`, or "linear", on rows in random order whose columns have about unit variance."""
    y = np.asarray(y, dtype=np.float64).ravel()
    if name == "two-layer":
        return _two_layer(X, y, seed)
    if name == "random-features":
        return kernel_ridge(X, y, kernels.random_features(_RANDOM_FEATURES, X.shape[1], np.random.default_rng(seed)))
    choices = candidates(name, X.shape[1], degree=degree)
    if len(choices) == 1:
        return kernel_ridge(X, y, choices[0])
    pilots = [kernel_ridge(X[:_PILOT], y[:_PILOT], kernel) for kernel in choices]
    best = int(np.argmin([pilot.validation_error for pilot in pilots]))
    return pilots[best] if len(y) <= _PILOT else kernel_ridge(X, y, choices[best])


def baseline_cost(name: str, n: int, d: int) -> tuple[float, float]:
    """Roughly the seconds on one core and the bytes that `fit_baseline` takes, the data aside."""
    if name == "two-layer":
        return len(_WEIGHT_DECAYS) * _steps(n) * (5e-4 + 5e-6 * d), 4.0 * n * (d + _NEURONS / 5)
    if name == "random-features":
        return 3 + 1.5e-4 * n, 2e8
    held = min(n, LIMITS.iterative)
    seconds = 2e-10 * n**3 if n <= LIMITS.eigen else 6e-8 * held**2
    if n > held:
        seconds += 8 + n * (2.5e-4 + 2e-7 * d)
    if name == "rbf":
        seconds += len(_BANDWIDTHS) * min(seconds, 6e-8 * _PILOT**2)
    return seconds, 2.0 * held**2 + 3e8


def _steps(n: int) -> int:
    return min(max(100 * n // _BATCH, _STEPS[0]), _STEPS[1])


def _two_layer(X: Array, y: Array, seed: int) -> Fit:
    """One hidden layer of ReLUs, both layers trained by Adam. Held-out rows choose the weight decay and the epoch."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.neural_network import MLPRegressor

    if len(y) < 20:
        raise LowdegError(f"n={len(y)} is too few for the two-layer network, which holds rows out. Give at least 20.")
    level, scale = y.mean(), y.std() or 1.0
    batch = min(_BATCH, len(y) // 2)
    epochs = max(2, math.ceil(_steps(len(y)) * batch / len(y)))
    networks = [
        MLPRegressor(
            hidden_layer_sizes=(_NEURONS,),
            alpha=decay,
            batch_size=batch,
            learning_rate_init=3e-3,
            max_iter=epochs,
            early_stopping=True,
            n_iter_no_change=max(2, epochs // 3),  # The error sits on a plateau before the features are found.
            random_state=seed % 2**32,
        )
        for decay in _WEIGHT_DECAYS
    ]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        for network in networks:
            network.fit(np.asarray(X, dtype=np.float32), ((y - level) / scale).astype(np.float32))
    best = max(networks, key=lambda network: network.best_validation_score_)
    error = scale**2 * (1 - best.best_validation_score_)
    return Fit(lambda x: level + scale * best.predict(x), "adam", best.alpha, error)
