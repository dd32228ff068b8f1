"""Progress on standard error. Any layer reports; nothing shows unless a caller asked for it with `showing()`."""

import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sized
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Protocol, TypeVar

from lowdeg.display._values import printable

Item = TypeVar("Item")

_LOG_INTERVAL = 5.0


class Advance(Protocol):
    def __call__(self, amount: float = 1, /) -> None: ...


class _Log:
    """Plain lines for a file or a pipe: the start of each outermost task, then one line every few seconds."""

    def __init__(self) -> None:
        self.depth = 0
        self.last = time.monotonic()

    def note(self, text: str) -> None:
        print(text, file=sys.stderr, flush=True)
        self.last = time.monotonic()

    @contextmanager
    def task(self, description: str, total: float | None) -> Iterator[Advance]:
        done = 0.0

        def advance(amount: float = 1, /) -> None:
            nonlocal done
            done += amount
            if time.monotonic() - self.last > _LOG_INTERVAL:
                self.note(f"{description}: {done / total:.0%}" if total else f"{description}: {done:g}")

        if self.depth == 0:
            self.note(f"{description} ...")
        self.depth += 1
        try:
            yield advance
        finally:
            self.depth -= 1


class _Bars:
    """Bars for a terminal, which vanish when their task ends."""

    def __init__(self) -> None:
        from rich import progress
        from rich.console import Console

        self.bars = progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.TaskProgressColumn(),
            progress.TimeElapsedColumn(),
            console=Console(stderr=True),
            transient=True,
            redirect_stdout=False,
            refresh_per_second=4,
        )

    def note(self, text: str) -> None:
        self.bars.console.print(text, markup=False, highlight=False, emoji=False, soft_wrap=True)

    @contextmanager
    def task(self, description: str, total: float | None) -> Iterator[Advance]:
        self.bars.start()
        task = self.bars.add_task(description, total=total)
        try:
            yield lambda amount=1, /: self.bars.advance(task, amount)
        finally:
            self.bars.remove_task(task)
            if not self.bars.tasks:
                self.bars.stop()


_display: ContextVar[_Log | _Bars | None] = ContextVar("progress", default=None)


@contextmanager
def showing(shown: bool = True) -> Iterator[None]:
    """Show the progress of everything inside, or hide it."""
    make: Callable[[], _Log | _Bars] = _Bars if sys.stderr.isatty() else _Log
    token = _display.set((_display.get() or make()) if shown else None)
    try:
        yield
    finally:
        _display.reset(token)


@contextmanager
def progress(description: str, total: float | None = None) -> Iterator[Advance]:
    """Report a task. The value is a function to call with each amount of work done. Tasks may nest."""
    display = _display.get()
    if display is None:
        yield lambda amount=1, /: None
    else:
        with display.task(printable(description), total) as advance:
            yield advance


def track(items: Iterable[Item], description: str, total: float | None = None) -> Iterator[Item]:
    """Report a loop."""
    with progress(description, len(items) if total is None and isinstance(items, Sized) else total) as advance:
        for item in items:
            yield item
            advance()


def note(text: str) -> None:
    """Say one line on standard error, if progress is shown."""
    if display := _display.get():
        display.note(printable(text))
