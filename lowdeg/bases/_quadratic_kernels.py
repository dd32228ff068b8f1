"""The two products of `FeatureProducts` at degree 2, as Triton kernels for a CUDA card. Only such a card imports this.

As plain matrix products they write r d numbers for each sample and read them back, which takes longer than the
arithmetic. Here those numbers never leave the chip. A kernel runs once for each point of a grid, and finds its own
square of the d x d matrices, and its own samples, from `program_id`.
"""

import torch
import triton
import triton.language as tl

from lowdeg._arrays import Array

_SIDE = 64  # Of one square of a matrix
_SPAN = 4096  # The samples that one run of `_squares` adds up
_PRECISION = "tf32x3"  # Three products on the tensor cores, which together are as precise as one in float32
_FORMS = {"STEP": 128, "num_warps": 4, "num_stages": 2}
_SQUARES = {"STEP": 32, "num_warps": 4, "num_stages": 3}


def quadratic_forms(matrices: Array, columns: Array) -> Array:
    """x' A x for each of (r, d, d) upper triangular matrices and each of (d, n) contiguous columns, as (r, n)."""
    rank, (d, n) = len(matrices), columns.shape
    squares = triton.cdiv(d, _SIDE)
    padded = columns.new_zeros((rank, squares * _SIDE, squares * _SIDE))
    padded[:, :d, :d] = matrices
    parts = columns.new_zeros((squares**2, rank, n))
    with torch.cuda.device(columns.device):
        grid = (squares, squares, triton.cdiv(n, _FORMS["STEP"]))
        _forms[grid](columns, padded, parts, d, n, rank, squares * _SIDE, _SIDE, _PRECISION, **_FORMS)
    return parts.sum(0)


def weighted_squares(weights: Array, columns: Array) -> Array:
    """The sum of w x x' over the columns for each row of (r, n) weights, as (r, d, d). Only its upper half is made."""
    rank, (d, n) = len(weights), columns.shape
    squares, spans = triton.cdiv(d, _SIDE), triton.cdiv(n, _SPAN)
    parts = columns.new_zeros((spans, rank, squares * _SIDE, squares * _SIDE))
    with torch.cuda.device(columns.device):
        grid = (squares, squares, spans * rank)
        arrays = columns, weights.contiguous(), parts
        _squares[grid](*arrays, d, n, rank, squares * _SIDE, _SIDE, _PRECISION, _SPAN, **_SQUARES)
    return parts.sum(0)[:, :d, :d]


@triton.jit  # type: ignore[untyped-decorator]
def _forms(
    columns: tl.tensor,
    matrices: tl.tensor,
    parts: tl.tensor,
    d: tl.int32,
    n: tl.int32,
    rank: tl.int32,
    WIDTH: tl.constexpr,
    SIDE: tl.constexpr,
    PRECISION: tl.constexpr,
    STEP: tl.constexpr,
) -> None:
    top, left = tl.program_id(0), tl.program_id(1)
    if top <= left:
        i, j = top * SIDE + tl.arange(0, SIDE), left * SIDE + tl.arange(0, SIDE)
        samples = tl.program_id(2) * STEP + tl.arange(0, STEP)
        x_i, x_j = _inputs(columns, samples, i, d, n), _inputs(columns, samples, j, d, n)
        part = top * tl.num_programs(1) + left
        for r in range(rank):
            transposed = tl.load(matrices + (r * WIDTH + i[None, :]) * WIDTH + j[:, None])
            values = tl.sum(tl.dot(x_j, transposed, input_precision=PRECISION) * x_i, axis=1)
            tl.store(parts + (part * rank + r) * n + samples, values, mask=samples < n)


@triton.jit  # type: ignore[untyped-decorator]
def _squares(
    columns: tl.tensor,
    weights: tl.tensor,
    parts: tl.tensor,
    d: tl.int32,
    n: tl.int32,
    rank: tl.int32,
    WIDTH: tl.constexpr,
    SIDE: tl.constexpr,
    PRECISION: tl.constexpr,
    SPAN: tl.constexpr,
    STEP: tl.constexpr,
) -> None:
    top, left, part = tl.program_id(0), tl.program_id(1), tl.program_id(2)
    if top <= left:
        i, j = top * SIDE + tl.arange(0, SIDE), left * SIDE + tl.arange(0, SIDE)
        start, r = part // rank * SPAN, part % rank
        total = tl.zeros((SIDE, SIDE), tl.float32)
        for offset in range(0, SPAN, STEP):
            samples = start + offset + tl.arange(0, STEP)
            x_i, x_j = _inputs(columns, samples, i, d, n), _inputs(columns, samples, j, d, n)
            w = tl.load(weights + r * n + samples, mask=samples < n, other=0.0)
            total = tl.dot(tl.trans(x_i * w[:, None]), x_j, total, input_precision=PRECISION)
        tl.store(parts + (part * WIDTH + i[:, None]) * WIDTH + j[None, :], total)


@triton.jit  # type: ignore[untyped-decorator]
def _inputs(columns: tl.tensor, samples: tl.tensor, variables: tl.tensor, d: tl.int32, n: tl.int32) -> tl.tensor:
    """A row for each of the samples, with 0 past the last sample or variable."""
    inside = (samples[:, None] < n) & (variables[None, :] < d)
    return tl.load(columns + variables[None, :] * n + samples[:, None], mask=inside, other=0.0)
