"""What this process may use of its machine: cores, memory and GPUs."""

import multiprocessing
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

import joblib
import psutil

WORKER_BYTES = 2.5e8
"""An interpreter with NumPy, SciPy and SymPy loaded."""

_SMALL_BYTES = 2e7
_MEMBERSHIP, _GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def default_workers(bytes_each: float) -> int:
    """As many as the cores and the memory allow. joblib's count of cores heeds affinity and a container's quota."""
    if not may_start_processes():
        return 1
    return max(1, int(min(joblib.cpu_count(), free_bytes() // max(bytes_each, WORKER_BYTES))))


def threads_that_fit(bytes_each: float) -> int:
    """How many threads can each hold so much in half of the free memory. Small needs are not worth a look at it."""
    if bytes_each < _SMALL_BYTES:
        return sys.maxsize
    return max(1, int(free_bytes() / 2 // bytes_each))


def may_start_processes() -> bool:
    """Python forbids it to a daemon, such as a worker of Dask or of a `multiprocessing.Pool`."""
    return not multiprocessing.current_process().daemon


def free_bytes() -> int:
    """The free memory, within the limit of a container or a batch job. psutil sees only the whole machine."""
    used = psutil.Process().memory_info().rss
    return int(min([psutil.virtual_memory().available, *(limit - used for limit in _limits())]))


def gpus() -> list[str]:
    """Each GPU that this process sees, as CUDA_VISIBLE_DEVICES names it for a child."""
    import torch

    count, visible = torch.cuda.device_count(), os.environ.get("CUDA_VISIBLE_DEVICES")
    return [name.strip() for name in visible.split(",")][:count] if visible else list(map(str, range(count)))


def _limits() -> Iterator[int]:
    """The limits of this process's control group and of those above it. SLURM sets one on the job, not on its step."""
    with suppress(OSError):
        for line in _MEMBERSHIP.read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if controllers and "memory" not in controllers.split(","):
                continue
            root, name = (_GROUPS / "memory", "memory.limit_in_bytes") if controllers else (_GROUPS, "memory.max")
            group = PurePosixPath(path.lstrip("/"))
            for folder in (group, *group.parents):
                with suppress(OSError, ValueError):  # No such group, or the word "max".
                    yield int((root / folder / name).read_text())
