"""A large matrix product in fewer multiply-adds, by Strassen's method in the form of Winograd.

Cut both matrices into quarters. Seven products of sums of quarters then do the work of eight, and each of the seven
can be cut again. The sums mix the rows, so every entry gets a rounding error as large as that of the largest rows.
"""

import math

from lowdeg._arrays import Array, Scratch, empty, namespace


def halvings(rows: int, columns: int, samples: int, smallest: float) -> int:
    """How often it pays to cut a product. The sums cost more than they save once its size is down to `smallest`.

    The size is the number of multiply-adds for each entry of the three matrices. Each cut halves it.

    >>> halvings(2000, 2000, 8000, smallest=180), halvings(2000, 100, 8000, smallest=180)
    (3, 0)
    """
    size, times = 1 / (1 / rows + 1 / columns + 1 / samples), 0
    while size > smallest and samples % 2 == 0:
        size, samples, times = size / 2, samples // 2, times + 1
    return times


def product(left: Array, right: Array, times: int, scratch: Scratch) -> Array:
    """`left @ right.T`, cut so many times. The number of their columns must be a multiple of 2^times.

    >>> import numpy as np
    >>> product(np.array([[1.0, 2.0], [3.0, 4.0]]), np.array([[1.0, 0.0], [1.0, 1.0]]), 1, Scratch()).tolist()
    [[1.0, 3.0], [3.0, 7.0]]
    """
    if times == 0:
        return left @ right.T

    def as_stack(matrix: Array) -> Array:
        """One matrix for each run of columns, so that the smallest products read memory without gaps."""
        return matrix.reshape(len(matrix), 2**times, -1).swapaxes(0, 1)

    return _stacked(as_stack(left), as_stack(right), empty((len(left), len(right)), left), scratch)


def _stacked(a: Array, b: Array, out: Array, scratch: Scratch) -> Array:
    """Fill `out` with the sum of a[s] @ b[s].T over the stack."""
    xp = namespace(a)
    if len(a) == 1:
        return xp.matmul(a[0], b[0].T, out=out)
    a11, a12, a21, a22 = _quarters(a)
    b11, b21, b12, b22 = _quarters(b)  # Named as quarters of its transpose.
    rows, columns = a11.shape[1], b11.shape[1]
    p1, p2, p3, p4, p5, p6, p7 = scratch.array(f"products {len(a)}", (7, rows, columns), a)

    # Each sum takes the place of the one before, while that is still in the processor's cache.
    s = scratch.array(f"left sum {len(a)}", a11.shape, a)
    t = scratch.array(f"right sum {len(a)}", b11.shape, b)
    _stacked(xp.subtract(a11, a21, out=s), xp.subtract(b22, b12, out=t), p7, scratch)
    _stacked(xp.add(a21, a22, out=s), xp.subtract(b12, b11, out=t), p5, scratch)
    _stacked(xp.subtract(s, a11, out=s), xp.subtract(b22, t, out=t), p6, scratch)
    _stacked(xp.subtract(a12, s, out=s), b22, p3, scratch)
    _stacked(a22, xp.subtract(t, b21, out=t), p4, scratch)
    _stacked(a11, b11, p1, scratch)
    _stacked(a12, b21, p2, scratch)

    p6 += p1
    p7 += p6
    p6 += p5
    xp.add(p1, p2, out=out[:rows, :columns])
    xp.add(p6, p3, out=out[:rows, -columns:])
    xp.subtract(p7, p4, out=out[-rows:, :columns])
    xp.add(p7, p5, out=out[-rows:, -columns:])
    return out


def _quarters(stack: Array) -> tuple[Array, Array, Array, Array]:
    """Top left, top right, bottom left and bottom right. The top and the bottom may share a few rows."""
    half, rows = len(stack) // 2, 4 * math.ceil(stack.shape[1] / 8)  # BLAS takes rows four at a time.
    top, bottom = stack[:, :rows], stack[:, -rows:]
    return top[:half], top[half:], bottom[:half], bottom[half:]
