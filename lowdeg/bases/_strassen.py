"""A large matrix product in fewer multiply-adds, by Strassen's method in the form of Winograd.

Cut both matrices into quarters. Seven products of sums of quarters then do the work of eight, and each of the seven
can be cut again. The sums mix the rows, so every entry gets a rounding error as large as that of the largest rows.
"""

from lowdeg._arrays import Array, empty, namespace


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


def product(left: Array, right: Array, times: int) -> Array:
    """`left @ right.T`, cut so many times. The number of their columns must be a multiple of 2^times.

    >>> import numpy as np
    >>> product(np.array([[1.0, 2.0], [3.0, 4.0]]), np.array([[1.0, 0.0], [1.0, 1.0]]), times=1).tolist()
    [[1.0, 3.0], [3.0, 7.0]]
    """

    def as_stack(matrix: Array) -> Array:
        """One matrix for each run of columns, so that the smallest products read memory without gaps."""
        return matrix.reshape(len(matrix), 2**times, -1).swapaxes(0, 1)

    return _stacked(as_stack(left), as_stack(right))


def _stacked(a: Array, b: Array) -> Array:
    """The sum of a[s] @ b[s].T over the stack."""
    if len(a) == 1:
        return a[0] @ b[0].T
    xp = namespace(a)
    a11, a12, a21, a22 = _quarters(a)
    b11, b21, b12, b22 = _quarters(b)  # Named as quarters of its transpose.

    # Each sum takes the place of the one before, while that is still in the processor's cache.
    s, t = empty(a11.shape, a), empty(b11.shape, b)
    p7 = _stacked(xp.subtract(a11, a21, out=s), xp.subtract(b22, b12, out=t))
    p5 = _stacked(xp.add(a21, a22, out=s), xp.subtract(b12, b11, out=t))
    p6 = _stacked(xp.subtract(s, a11, out=s), xp.subtract(b22, t, out=t))
    p3 = _stacked(xp.subtract(a12, s, out=s), b22)
    p4 = _stacked(a22, xp.subtract(t, b21, out=t))
    p1 = _stacked(a11, b11)
    p2 = _stacked(a12, b21)

    result = empty((a.shape[1], b.shape[1]), a)
    rows, columns = p1.shape
    p6 += p1
    p7 += p6
    p6 += p5
    xp.add(p1, p2, out=result[:rows, :columns])
    xp.add(p6, p3, out=result[:rows, -columns:])
    xp.subtract(p7, p4, out=result[-rows:, :columns])
    xp.add(p7, p5, out=result[-rows:, -columns:])
    return result


def _quarters(stack: Array) -> tuple[Array, Array, Array, Array]:
    """Top left, top right, bottom left and bottom right. Of an odd number of rows, both halves get the middle one."""
    half, rows = len(stack) // 2, (stack.shape[1] + 1) // 2
    top, bottom = stack[:, :rows], stack[:, -rows:]
    return top[:half], top[half:], bottom[:half], bottom[half:]
