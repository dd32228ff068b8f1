import itertools

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from lowdeg._arrays import Scratch, to_device
from lowdeg.bases import _moment_sums
from lowdeg.bases._moment_sums import CPU_GRAIN, Grain, moments, staircase
from lowdeg.bases._monomials import Tables, count
from lowdeg.bases._strassen import halvings, product


@pytest.mark.parametrize(("d", "degree"), [*itertools.product([1, 2, 5], range(8)), (150, 2), (40, 3), (24, 4), (9, 7)])
def test_moments_are_the_weighted_sums_of_the_monomials(d, degree):
    points, weights = np.random.default_rng(1).normal(size=(d, 70)), np.random.default_rng(2).normal(size=70)
    (found,) = moments([(points[:, :9], weights[:9]), (points[:, 9:], weights[9:])], [degree])
    np.testing.assert_allclose(found, points[Tables(d).variables(degree)].prod(axis=1) @ weights, atol=1e-9)
    assert d < 9 or len(staircase(d, degree)) > 1


def test_moments_have_the_same_bits_on_one_thread_and_on_two():
    tiles = [(tile[1:], tile[0]) for tile in np.random.default_rng(0).standard_normal((9, 13, 300), dtype=np.float32)]
    found = []
    for threads in (1, 2):
        with threadpool_limits(threads):
            found.append(np.concatenate(moments(tiles, [4, 2, 0])))
    np.testing.assert_array_equal(*found)


@pytest.mark.parametrize("times", range(4))
@pytest.mark.parametrize(("rows", "columns"), [(16, 8), (13, 7), (1, 5)])
def test_strassens_product_of_integers_is_exact(rows, columns, times):
    rng = np.random.default_rng(0)
    left, right = rng.integers(-9, 10, (rows, 24)), rng.integers(-9, 10, (columns, 24))
    np.testing.assert_array_equal(product(left, right, times, Scratch()), left @ right.T)


def check_fine_cuts(monkeypatch, d, degree, device):
    """With this grain, a small staircase is cut into many rectangles, and each by Strassen's method."""
    fine = Grain(packing_rows=1, call_entries=5, rectangle=3, strassen=2)
    monkeypatch.setattr(_moment_sums, "CPU_GRAIN", fine)
    monkeypatch.setattr(_moment_sums, "GPU_GRAIN", fine)
    assert max(halvings(block.rows, block.columns, 64, fine.strassen) for block in staircase(d, degree, fine)) > 0
    table = np.random.default_rng(0).normal(size=(d + 1, 115))
    tiles = [to_device(tile, device, "float64") for tile in np.split(table, [64, 98], axis=1)]
    (found,) = moments([(tile[1:], tile[0]) for tile in tiles], [degree], device)
    np.testing.assert_allclose(found, table[1:][Tables(d).variables(degree)].prod(axis=1) @ table[0], atol=1e-9)


@pytest.mark.parametrize(("d", "degree"), [(31, 2), (12, 3), (13, 4), (20, 4), (8, 5), (7, 6)])
def test_rectangles_and_strassens_method_give_the_same_moments(monkeypatch, d, degree):
    check_fine_cuts(monkeypatch, d, degree, None)


@pytest.mark.parametrize(("d", "degree"), [(12, 3), (20, 4)])
def test_a_device_gives_the_same_moments(monkeypatch, device, d, degree):
    check_fine_cuts(monkeypatch, d, degree, device)


@pytest.mark.parametrize("spoil", ["nothing", "one variable", "one point"])
def test_every_moment_keeps_single_precision_whatever_the_scales(spoil):
    d, n = 56, 2064
    largest = staircase(d, 4)[0]
    assert halvings(largest.rows, largest.columns, n, CPU_GRAIN.strassen) == 1
    table = np.random.default_rng(0).standard_normal((d + 1, n), dtype=np.float32)
    weights, points = table[0], table[1:]
    if spoil == "one variable":
        points[3] *= 1000
    elif spoil == "one point":
        points[:, 3] *= 1000
        weights[3] = 0
    (found,) = moments([(points, weights)], [4])
    chosen = slice(None, None, 199)
    terms = points[Tables(d).variables(4)[chosen]].prod(axis=1, dtype=float) * weights
    assert np.max(np.abs(found[chosen] - terms.sum(1)) / np.linalg.norm(terms, axis=1)) < 2e-5


@pytest.mark.parametrize(("d", "degree"), [(128, 4), (256, 3), (1024, 2)])
def test_the_blocks_of_a_large_staircase_hold_few_unused_entries(d, degree):
    assert 1 < sum(block.rows * block.columns for block in staircase(d, degree)) / count(d, degree) < 1.1
