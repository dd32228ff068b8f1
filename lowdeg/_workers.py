"""Run independent jobs on local processes or on a Dask cluster, and hand back each outcome as it ends.

Only the driver sees the outcomes, so a cluster needs no shared disk.
"""

import io
import logging
import math
import os
import queue
import signal
import sys
import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout
from typing import Any, TypeAlias, TypeVar

from lowdeg._errors import LowdegError
from lowdeg._machine import may_start_processes
from lowdeg.display._progress import note

Job = TypeVar("Job")
Value = TypeVar("Value")
Outcomes: TypeAlias = Generator[tuple[Job, Value | BaseException], None, None]
"""Each job with what it returned or raised. Closing the generator stops the jobs that are left."""

_ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "BLIS_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)
_DIED = "Its worker died on every try, most likely for lack of memory or at a time limit. Give each worker more."
_DASK_LOGGERS = ("distributed", "tornado", "asyncio")
_TRIES = 2
_CONNECT_SECONDS = 10
_LOOK_SECONDS, _FETCH_SECONDS, _REMINDER_SECONDS = 1, 20, 300


def on_processes(
    work: Callable[[Job], Value], jobs: Sequence[Job], workers: int, *, gpus: Sequence[str] = ()
) -> Outcomes[Job, Value]:
    """Give each worker a pool of its own: the death of a process breaks its pool, and must cost one job only.

    Given `gpus`, each worker sees one of them: the one that has the fewest workers when it starts.
    """
    from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor

    if not may_start_processes():
        yield from _in_this_process(work, jobs)
        return
    waiting, deaths = deque(jobs), Counter[int]()
    pools: dict[Any, str | None] = {}
    running: dict[Any, tuple[Any, Job]] = {}
    ended: queue.SimpleQueue[Any] = queue.SimpleQueue()  # Unlike `wait`, it leaves no lock held after Ctrl-C.

    def hand_out() -> None:
        while waiting and len(pools) < min(workers, len(waiting) + len(running)):
            gpu = min(gpus, key=list(pools.values()).count, default=None)
            pools[ProcessPoolExecutor(1, initializer=_follow, initargs=(os.getpid(),), env=_environment(gpu))] = gpu
        busy = [pool for pool, _ in running.values()]
        for pool in [pool for pool in pools if pool not in busy][: len(waiting)]:
            try:
                with _interrupts_masked(), _streams_present():
                    future = pool.submit(work, waiting[0])
                future.add_done_callback(ended.put)
                running[future] = pool, waiting.popleft()
            except BrokenProcessPool:  # It died between two jobs.
                del pools[pool]

    try:
        while waiting or running:
            with _interrupts_put_off():
                hand_out()
            if not running:
                continue
            future = ended.get()
            pool, job = running.pop(future)
            if isinstance(error := future.exception(), BrokenProcessPool):
                del pools[pool]
                deaths[id(job)] += 1
                if deaths[id(job)] < _TRIES:
                    note(f"A worker died. Trying again: {job!s:.200}")
                    waiting.appendleft(job)
                else:
                    yield job, LowdegError(_DIED)
            else:
                yield job, error or future.result()
    finally:
        # loky's own thread crashes if a pool is killed in the moment before it takes up a new job.
        while not all(future.running() or future.done() for future in running):
            time.sleep(0.001)
        for pool in pools:
            pool.shutdown(kill_workers=bool(running))


def _environment(gpu: str | None) -> dict[str, str]:
    variables = dict(_ONE_THREAD)
    if gpu is not None:
        variables["CUDA_VISIBLE_DEVICES"] = gpu
    if sys.stderr is None:
        variables["PYTHONFAULTHANDLER"] = ""  # Or loky turns it on, which needs a standard error.
    return variables


def _in_this_process(work: Callable[[Job], Value], jobs: Sequence[Job]) -> Outcomes[Job, Value]:
    for job in jobs:
        outcome: Value | BaseException
        try:
            outcome = work(job)
        except Exception as error:
            outcome = error
        yield job, outcome


@contextmanager
def _streams_present() -> Iterator[None]:
    """loky flushes both standard streams when it starts a process, and a program without a console has none."""
    with redirect_stdout(sys.stdout or io.StringIO()), redirect_stderr(sys.stderr or io.StringIO()):
        yield


@contextmanager
def _interrupts_put_off() -> Iterator[None]:
    """Answer Ctrl-C after this block, or a worker that is half started prints a traceback.

    A mask is not enough: another thread then takes the signal, and Python still interrupts the main one.
    """
    before = signal.getsignal(signal.SIGINT)
    if threading.current_thread() is not threading.main_thread() or not callable(before):
        yield
        return
    pressed = threading.Event()
    signal.signal(signal.SIGINT, lambda *_: pressed.set())
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, before)
        if pressed.is_set():
            signal.raise_signal(signal.SIGINT)


@contextmanager
def _interrupts_masked() -> Iterator[None]:
    """Ctrl-C reaches the whole process group. A worker started in here inherits a mask that leaves it to the driver."""
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    from multiprocessing import resource_tracker

    resource_tracker.ensure_running()  # Its first start would clear the mask.
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _follow(driver: int) -> None:
    """Start a worker: it ends when its driver does, even by SIGKILL, so that it holds no core for a lost run."""
    import psutil

    def watch() -> None:
        try:
            parent = psutil.Process(driver)
            while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.5)
        finally:
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if sys.stderr is not None:
        os.dup2(2, 1)  # The driver's standard output holds its result alone.
    threading.Thread(target=watch, daemon=True).start()


@contextmanager
def connected(scheduler: Any) -> Iterator[Any]:
    """A client for a scheduler's address or a cluster object. A user's own client is used as it is, and left open."""
    try:
        from distributed import Client
        from distributed.comm import get_address_host_port
    except ImportError as error:
        raise LowdegError("A cluster needs Dask. Install lowdeg with its extra: lowdeg[cluster].") from error
    if isinstance(scheduler, Client):
        yield scheduler
        return
    try:
        if isinstance(scheduler, str):
            get_address_host_port(scheduler)  # A client given a malformed address hangs when it is collected.
        client = Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise LowdegError(
            f"No Dask scheduler answers at {scheduler!r} ({error}). "
            "Give its address, like tcp://127.0.0.1:8786, or leave it out to run on this machine."
        ) from error
    with _without_tracebacks():
        try:
            yield client
        finally:
            client.close()


@contextmanager
def _without_tracebacks() -> Iterator[None]:
    """Dask logs a traceback from each of its tasks that a lost scheduler interrupts. Our own error says it once."""

    def is_plain(record: logging.LogRecord) -> bool:
        return not record.exc_info

    names = [name for name in list(logging.root.manager.loggerDict) if name.split(".")[0] in _DASK_LOGGERS]
    with ExitStack() as stack:
        for logger in map(logging.getLogger, names):
            logger.addFilter(is_plain)
            stack.callback(logger.removeFilter, is_plain)
        yield


def on_cluster(work: Callable[[Job], Value], jobs: Sequence[Job], client: Any) -> Outcomes[Job, Value]:
    """Dask itself sends the job of a dead or expired worker to another. While there is none, the driver says so."""
    from distributed import KilledWorker

    if client.status != "running":
        raise LowdegError("The Dask client is closed. Connect a new one.")
    pending: dict[Any, Job] = {}
    ended: queue.SimpleQueue[Any] = queue.SimpleQueue()
    watch = _Watch(client)
    try:
        pending |= zip(client.map(work, jobs, pure=False), jobs, strict=True)
        for future in pending:
            future.add_done_callback(ended.put)
        while pending:
            watch.look(len(pending))
            try:
                future = ended.get(timeout=_LOOK_SECONDS)
                outcome = future.exception(timeout=_FETCH_SECONDS) or future.result(timeout=_FETCH_SECONDS)
            except queue.Empty:
                continue
            except TimeoutError:  # Its worker ended before it handed the value over, and the job runs again.
                future.add_done_callback(ended.put)
                continue
            job = pending.pop(future)
            future.release()
            yield job, LowdegError(_DIED) if isinstance(outcome, KilledWorker) else outcome
    except Exception as error:
        # A client that is losing its scheduler raises errors of many kinds, by what it was doing at that moment.
        if client.status == "running" and not isinstance(error, CancelledError | OSError):
            raise
        raise LowdegError(
            "The connection to the Dask scheduler was lost. Finished work is saved: run again to resume."
        ) from error
    finally:
        for future in pending:
            future.release()


class _Watch:
    """Says when a cluster has no workers, again every few minutes, and when they come."""

    def __init__(self, client: Any) -> None:
        self._client, self._looked, self._had_workers = client, -math.inf, False
        self._said: float | None = None

    def look(self, left: int) -> None:
        if (now := time.monotonic()) - self._looked < _LOOK_SECONDS:
            return
        if self._client.status != "running":
            raise CancelledError
        self._looked, count = now, len(self._client.nthreads())
        if count:
            if self._said is not None:
                note(f"The cluster has {count} worker(s) now.")
            self._said, self._had_workers = None, True
        elif self._said is None or now - self._said > _REMINDER_SECONDS:
            self._said = now
            note(
                f"The cluster has no workers {'left' if self._had_workers else 'yet'}, and {left} job(s) wait. "
                "They go on when workers arrive: cluster.adapt() replaces those that reach their time limit."
            )
