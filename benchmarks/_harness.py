"""Time a job, watch its memory, and compare it with a baseline that must give the same result."""

import gc
import threading
import time
from dataclasses import dataclass
from typing import Any

import psutil


@dataclass(frozen=True)
class Run:
    """A job's value, its wall and CPU seconds, and the peak resident bytes of the whole process with its children."""

    value: Any
    seconds: float
    cpu_seconds: float
    peak_bytes: int

    def __str__(self):
        return f"{self.seconds:8.3f} s  (CPU {self.cpu_seconds:.2f} s)  peak {self.peak_bytes / 1e6:.0f} MB"


def measure(job, *, repeats=1):
    """Call `job()` and keep the fastest run."""
    return min((_once(job) for _ in range(repeats)), key=lambda run: run.seconds)


def compare(title, *, product, baseline, equal, target=None, repeats=1):
    """Run both jobs in turn, assert `equal(product's value, baseline's value)`, print, and return both fastest runs.

    A missed `target` ratio is printed as such and does not fail: timings depend on the machine.
    """
    rounds = [(_once(product), _once(baseline)) for _ in range(repeats)]
    ours, theirs = (min(runs, key=lambda run: run.seconds) for runs in zip(*rounds, strict=True))
    ratio = theirs.seconds / ours.seconds
    verdict = "" if target is None else f", target {target}x {'met' if ratio >= target else 'MISSED'}"
    print(f"  {title}\n    product  {ours}\n    baseline {theirs}")
    print(f"    ratio {ratio:.1f}x ({theirs.cpu_seconds / ours.cpu_seconds:.1f}x in CPU time){verdict}", flush=True)
    assert equal(ours.value, theirs.value), f"{title}: the product and its baseline disagree"
    return ours, theirs


def _once(job):
    process, done, peak = psutil.Process(), threading.Event(), 0

    def look(children):
        nonlocal peak
        try:
            peak = max(peak, sum(member.memory_info().rss for member in [process, *children]))
        except psutil.NoSuchProcess:
            children.clear()

    def watch():
        children, looks = [], 0
        while not done.wait(0.02):
            looks += 1
            if looks % 25 == 0:
                children = process.children(recursive=True)
            look(children)

    def cpu():
        times = process.cpu_times()
        return time.process_time() + times.children_user + times.children_system

    gc.collect()
    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    start, cpu_start = time.perf_counter(), cpu()
    try:
        value = job()
        seconds, cpu_seconds = time.perf_counter() - start, cpu() - cpu_start
    finally:
        done.set()
        watcher.join()
    look([])
    return Run(value, seconds, cpu_seconds, peak)
