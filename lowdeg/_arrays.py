"""NumPy or PyTorch, through array-api-compat, so that the numerical code is written once.

A `device` is None for NumPy, or a PyTorch device such as "cuda". Work on a device runs inside `using(device)`.
"""

import math
import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache
from itertools import chain, islice
from typing import Any, TypeAlias, TypeVar

import numpy as np
from array_api_compat import array_namespace, is_torch_array
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

from lowdeg._errors import LowdegError
from lowdeg._machine import threads_that_fit

Array: TypeAlias = Any  # a NumPy array or a torch tensor
Floats: TypeAlias = NDArray[Any]  # on the host, float32 or float64
_Item = TypeVar("_Item")
_Value = TypeVar("_Value")

namespace = array_namespace
_MOST_THREADS = 16  # Each holds a tile, and all share the interpreter between their calls.
_THREADS_IN_USE = threading.Lock()


def check_device(device: str | None) -> None:
    """Accept None, which is NumPy, or a PyTorch device that works on this machine."""
    if device is None:
        return
    try:
        import torch
    except ImportError:
        raise LowdegError(
            f"device={device!r} needs PyTorch. Install torch, or leave device out to use NumPy."
        ) from None
    try:
        torch.zeros(1, dtype=torch.float64, device=device).cpu()
    except (RuntimeError, AssertionError, TypeError, ImportError) as error:
        reason = str(error).splitlines()[0][:120]
        raise LowdegError(
            f"PyTorch cannot use device={device!r} ({reason}). Give 'cpu' or 'cuda', or leave device out to use NumPy."
        ) from None


def device_kind(device: str | None) -> str:
    """What a result records, since each kind of device draws its own random numbers.

    >>> device_kind(None), device_kind("cpu"), device_kind("cuda:1")
    ('numpy', 'cpu', 'cuda')
    """
    return "numpy" if device is None else str(device).partition(":")[0]


def device_name(device: str | None) -> str:
    """The model of a CUDA card, such as "NVIDIA H100", or else the kind of device.

    PyTorch's random numbers on a card depend on its model, so a result records this beside its seed.

    >>> device_name(None), device_name("cpu")
    ('numpy', 'cpu')
    """
    if device_kind(device) != "cuda":
        return device_kind(device)
    import torch

    return str(torch.cuda.get_device_name(device))


def is_accelerator(device: str | None) -> bool:
    return device_kind(device) not in ("numpy", "cpu")


def chunk_rows(device: str | None) -> int:
    """How many samples to draw or read at once. On a GPU the work on them must outweigh the cost of its calls."""
    return 2**18 if is_accelerator(device) else 2**13


def device_of(array: Array) -> str | None:
    return str(array.device) if is_torch_array(array) else None


def spare_bytes(device: str | None) -> float:
    """How much data a fit may keep on a GPU between its passes: a quarter of the free memory."""
    if device_kind(device) != "cuda":
        return 0
    import torch

    return float(torch.cuda.mem_get_info(device)[0] / 4)


@contextmanager
def using(device: str | None) -> Iterator[None]:
    """Check a device, keep its float32 products at full precision, and explain a lack of memory."""
    check_device(device)
    if device is None:
        _warm_up_blas()
        yield
        return
    import torch

    try:
        with _without_tf32(), torch.autocast(device_kind(device), enabled=False), torch.no_grad():
            yield
    except torch.cuda.OutOfMemoryError:
        raise LowdegError(
            f"device={device!r} ran out of memory. Stop other jobs on it, ask for a smaller d, degree or width, "
            "or leave device out to use NumPy."
        ) from None


@contextmanager
def _without_tf32() -> Iterator[None]:
    """Switch off what lets PyTorch round float32 products, and afterwards put back just what was changed."""
    import torch

    has_tree = torch.__version__ >= "2.9"
    leaves = [torch.backends.cuda.matmul, torch.backends.mkldnn.matmul] if has_tree else []
    parents = [torch.backends, torch.backends.cudnn] if has_tree else []
    with ExitStack() as undo:
        # A switch that was never set reads as its parent does. Parents go first, so that such a one stays unset.
        for switch in [*parents, *leaves]:
            if switch.fp32_precision not in ("none", "ieee"):
                undo.callback(setattr, switch, "fp32_precision", switch.fp32_precision)
                switch.fp32_precision = "ieee"
        # The older, global switch must agree with those. Setting it overwrites the leaves.
        if (older := torch.get_float32_matmul_precision()) != "highest":
            for switch in leaves:
                undo.callback(setattr, switch, "fp32_precision", switch.fp32_precision)
            undo.callback(torch.set_float32_matmul_precision, older)
            torch.set_float32_matmul_precision("highest")
        yield


def from_user(values: Any) -> Any:
    """What a user's array or function gave, in a form that NumPy, pandas and scikit-learn read rightly.

    A tensor becomes a NumPy array, even if it needs gradients, lies on a device or holds bfloat16. Masked entries
    become NaN, to be refused as missing. Anything else, such as a DataFrame or a list, is returned as it is.

    >>> from_user(np.ma.masked_equal([1, -9999], -9999))
    array([ 1., nan])
    """
    if is_torch_array(values):
        if values.is_floating_point() and values.element_size() < 4:
            values = values.float()
        return np.asarray(values.detach().to_dense().cpu())
    if isinstance(values, np.ma.MaskedArray) and np.ma.is_masked(values):
        numeric = values.dtype.kind in "biuf"
        return np.ma.filled(values.astype(float if numeric else object), np.nan)
    return values


def to_device(values: Array, device: str | None, dtype: str = "float32") -> Array:
    """Turn values, wherever they lie and whatever their strides, into a contiguous array on a device."""
    if is_torch_array(values) and device is not None:
        return cast(values.detach().to(device), dtype).contiguous()
    host = np.ascontiguousarray(from_user(values), dtype=dtype)
    if device is None:
        return host
    import torch

    # NumPy calls an axis of length 1 contiguous even if its stride is negative, and PyTorch refuses that.
    return torch.asarray(host if host.flags.writeable and min(host.strides) >= 0 else host.copy(), device=device)


def like(values: Array, other: Array, dtype: str = "float64") -> Array:
    """`to_device`, for the device that holds another array."""
    return to_device(values, device_of(other), dtype)


def to_host(array: Array) -> Floats:
    """`from_user`, and then a NumPy array of float64."""
    return np.asarray(from_user(array), dtype=np.float64)


def cast(array: Array, dtype: str) -> Array:
    """Change the type of an array where it lies."""
    xp = namespace(array)
    return xp.astype(array, getattr(xp, dtype), copy=False)


def add_to(totals: list[Array], blocks: list[Array]) -> None:
    """Add each block to its float64 total, in place. An empty list of totals starts from these blocks."""
    for total, block in zip(totals, blocks, strict=False):
        total += block
    totals.extend(cast(block, "float64") for block in blocks[len(totals) :])


def precision(array: Array) -> str:
    """The floating-point type that loses nothing of an array."""
    return "float32" if array.dtype == namespace(array).float32 else "float64"


def empty(shape: tuple[int, ...], like: Array) -> Array:
    """An uninitialised array of the same library, type and device as another."""
    return namespace(like).empty(shape, dtype=like.dtype, device=like.device)


class Scratch(threading.local):
    """Memory that each thread uses again and again. A fresh large array would be mapped anew by the system."""

    def array(self, name: str, shape: tuple[int, ...], like: Array) -> Array:
        """An uninitialised array, which overwrites the last one of that name."""
        kept, size = vars(self), math.prod(shape)
        if name not in kept or len(kept[name]) < size:
            kept[name] = empty((size,), like)
        return kept[name][:size].reshape(shape)


def standard_normal(
    key: np.random.SeedSequence, shape: tuple[int, ...], device: str | None, dtype: str = "float32"
) -> Array:
    """Draw on the device itself. One key and shape give the same numbers on devices of one `device_name`."""
    if device is None:
        return np.random.default_rng(key).standard_normal(shape, dtype=np.dtype(dtype))
    import torch

    generator = torch.Generator(device).manual_seed(int(key.generate_state(1, np.uint64)[0]))
    return torch.randn(shape, generator=generator, dtype=getattr(torch, dtype), device=device)


def in_threads(
    function: Callable[[_Item], _Value],
    items: Iterable[_Item],
    add: Callable[[_Value], object],
    device: str | None = None,
    *,
    bytes_each: float = 0,
) -> None:
    """Call `add(function(item))` in the items' order, with `function` on as many threads as BLAS may use.

    BLAS keeps one thread meanwhile, so elementwise work gains from the cores too. Too few items to share out, and work
    on a PyTorch `device`, are left to the library's own threads. If a call holds `bytes_each`, the free memory may
    allow fewer threads.
    """
    allowed = 1 if device else min((blas["num_threads"] for blas in _blas().info()), default=1)
    cores = min(allowed, threads_that_fit(bytes_each), _MOST_THREADS)
    rest = iter(items)
    first = list(islice(rest, 2 * cores if cores > 1 else 0))
    items, workers = chain(first, rest), len(first) // 2
    with _pool(workers) as pool:
        if pool is None:
            for item in items:
                add(function(item))
            return
        waiting: deque[Future[_Value]] = deque()
        for item in items:
            waiting.append(pool.submit(function, item))
            if len(waiting) > workers:
                add(waiting.popleft().result())
        for future in waiting:
            add(future.result())


@contextmanager
def _pool(workers: int) -> Iterator[ThreadPoolExecutor | None]:
    """Threads that take the place of those of BLAS. None for a single worker, or while another pool is at work."""
    if workers < 2 or not _THREADS_IN_USE.acquire(blocking=False):
        yield None
        return
    try:
        with _blas().limit(limits=1), ThreadPoolExecutor(workers) as pool:
            yield pool
    finally:
        _THREADS_IN_USE.release()


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


@cache
def _warm_up_blas() -> None:
    """OpenBLAS for AVX2 runs narrow float32 products at under half speed in a buffer that has held no wide one.

    Each product that runs beside others takes a buffer of its own, so several run at once here.
    """
    buffers, wide = min(_MOST_THREADS, os.cpu_count() or 1) + 1, np.ones((1024, 1024), np.float32)
    with _pool(buffers) as pool:
        if pool is not None:
            pool.map(lambda _: wide[:64] @ wide, range(3 * buffers))
