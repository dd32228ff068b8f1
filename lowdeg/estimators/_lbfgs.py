"""L-BFGS on NumPy or PyTorch vectors. SciPy's runs only on the host, and takes no preconditioner."""

from collections import deque
from collections.abc import Callable

from lowdeg._arrays import Array

MEMORY = 8
_HALVINGS = 12


def minimise(
    objective: Callable[[Array], tuple[float, Array]], point: Array, scales: Array, *, steps: int, tolerance: float
) -> Array:
    """Descend from `point` (Nocedal and Wright, Algorithm 7.4, with backtracking).

    `scales` guesses the diagonal of the inverse Hessian. The descent stops early once five steps together lower the
    objective by less than the share `tolerance`.
    """
    value, gradient = objective(point)
    pairs: deque[tuple[Array, Array, float]] = deque(maxlen=MEMORY)
    values, size = [value], 1.0
    for _ in range(steps):
        # These products stay on the device. Turning each into a float would make the host wait for it.
        direction, weights = -gradient, []
        for move, change, curvature in reversed(pairs):
            weights.append(move @ direction / curvature)
            direction -= weights[-1] * change
        direction *= size * scales
        for (move, change, curvature), weight in zip(pairs, reversed(weights), strict=True):
            direction += (weight - change @ direction / curvature) * move
        for _ in range(_HALVINGS):
            new_value, new_gradient = objective(point + direction)
            if new_value < value + 1e-4 * float(gradient @ direction):
                break
            direction *= 0.3
        else:
            break
        change = new_gradient - gradient
        curvature = float(direction @ change)
        if curvature > 1e-20:
            pairs.append((direction, change, curvature))
            size = curvature / (change @ (scales * change))
        point, value, gradient = point + direction, new_value, new_gradient
        values.append(value)
        if value < 1e-10 or (len(values) > 5 and values[-6] - value < tolerance * value):
            break
    return point
