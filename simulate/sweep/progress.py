"""Showing how far a sweep is: a bar on a terminal, and plain lines anywhere else."""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

log = logging.getLogger("gmpp")

#: Plain lines come this many seconds apart, or a tenth of the time so far if that is longer.
PAUSE = 5.0


def duration(seconds: float) -> str:
    """Write a time roughly.

    >>> duration(4.2), duration(200), duration(90_000)
    ('4 s', '3.3 min', '25.0 h')
    """
    if seconds < 100:
        return f"{max(seconds, 1):.0f} s"
    return f"{seconds / 60:.1f} min" if seconds < 6000 else f"{seconds / 3600:,.1f} h"


@contextmanager
def progress(cells: int, work: float) -> Iterator[Callable[[int, float], None]]:
    """Yield a function to call with each block's cells and its share of the estimated `work`."""
    started = time.monotonic()
    cells_done, work_done = 0, 0.0
    # The pace is measured from the first block on, since that one waited for queues and compilers.
    first: tuple[float, int, float] | None = None

    def advance(more_cells: int, more_work: float) -> None:
        nonlocal cells_done, work_done, first
        cells_done, work_done = cells_done + more_cells, work_done + more_work
        now, text = time.monotonic(), f"{cells_done:,}/{cells:,} cells"
        if cells_done == cells:
            text += f", {_rate(cells, now - started)}, done in {duration(now - started)}"
        elif first:
            seconds = now - first[0]
            left = seconds * (work - work_done) / (work_done - first[2])
            text += f", {_rate(cells_done - first[1], seconds)}, {duration(left)} left"
        first = first or (now, cells_done, work_done)
        show(text, 1.0 if cells_done == cells else work_done / work)

    on_terminal = sys.stderr.isatty() and log.isEnabledFor(logging.INFO)
    with (_bar if on_terminal else _lines)() as show:
        yield advance


def _rate(cells: int, seconds: float) -> str:
    rate = cells / max(seconds, 1e-3)
    return f"{rate:,.0f} cells/s" if rate >= 10 else f"{rate:.2g} cells/s"


@contextmanager
def _lines() -> Iterator[Callable[[str, float], None]]:
    started = shown = time.monotonic()

    def show(text: str, share: float) -> None:
        nonlocal shown
        now = time.monotonic()
        if share == 1 or now - shown > max(PAUSE, min(600, (now - started) / 10)):
            log.info(text)
            shown = now

    yield show


@contextmanager
def _bar() -> Iterator[Callable[[str, float], None]]:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn

    columns = BarColumn(bar_width=24), TaskProgressColumn(), "{task.description}"
    with Progress(*columns, console=Console(stderr=True), refresh_per_second=4) as bar:
        task = bar.add_task("starting", total=1.0)
        yield lambda text, share: bar.update(task, description=text, completed=share)
