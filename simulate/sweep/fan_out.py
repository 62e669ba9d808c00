"""Sending blocks to Dask workers, a few at a time, and yielding their results as they arrive."""

import asyncio
import concurrent.futures
import functools
import logging
import pickle
import secrets
import time
from collections import deque
from collections.abc import Callable, Generator
from dataclasses import replace
from typing import Any

import numpy as np
from distributed import Client, Future, KilledWorker, get_worker

from simulate.errors import RunError, reason_for
from simulate.store.layout import Index, Values
from simulate.study.study import Study
from simulate.sweep.clusters import Workers, configured
from simulate.sweep.plan import Block

log = logging.getLogger("gmpp")

#: Dask gives up on a task when four workers have died during it. On pre-emptible nodes that
#: happens by chance, so a block gets this many such rounds.
ROUNDS = 3
REMINDER = 60.0  # seconds between repeats of a remark

_unpickle = functools.lru_cache(maxsize=2)(pickle.loads)


def _task(study: bytes, start: int, wanted: bytes, topic: str) -> tuple[Index, Values]:
    from simulate.sweep.compute import compute

    cells = start + np.flatnonzero(np.unpackbits(np.frombuffer(wanted, np.uint8)))
    worker = get_worker()
    index, values = compute(
        _unpickle(study), cells, lambda share: worker.log_event(topic, [start, float(share)])
    )
    return replace(index, study=None), values  # type: ignore[arg-type]


def fan_out(
    workers: Workers,
    study: Study,
    plan: list[Block],
    wanted: np.ndarray,
    under_way: Callable[[float], None] = lambda seconds: None,
) -> Generator[tuple[Block, Index, Values], None, None]:
    """Compute the blocks. At most two for each thread are in flight, so little can be lost.

    `under_way` is told how many of the estimated seconds are done in the blocks that still run.
    """
    client, packed, watcher = workers.client, pickle.dumps(study), _Watcher(workers)
    waiting = deque((block, 1) for block in plan)
    flying: dict[concurrent.futures.Future[Any], tuple[Block, int, Future]] = {}
    # Workers report from inside long blocks, each of which is known by its first cell.
    topic, shares = f"gmpp-progress-{secrets.token_hex(8)}", dict[int, float]()
    client.subscribe_topic(topic, lambda event: shares.update([event[1]]))

    def tell_progress() -> None:
        under_way(sum(shares.get(each.start, 0) * each.seconds for each, _, _ in flying.values()))

    try:
        while waiting or flying:
            while waiting and len(flying) < max(2 * watcher.threads, workers.demand, 1):
                block, attempt = waiting.popleft()
                mask = np.packbits(wanted[block.start : block.stop]).tobytes()
                key = f"block-{secrets.token_hex(8)}"
                with configured({"distributed.admin.large-graph-warning-threshold": "4GB"}):
                    task = client.submit(_task, packed, block.start, mask, topic, key=key)
                flying[_fetch(client, task)] = block, attempt, task
            arrived, _ = concurrent.futures.wait(flying, 1, concurrent.futures.FIRST_COMPLETED)
            for fetch in arrived:
                block, attempt, task = flying.pop(fetch)
                task.release()
                try:
                    index, values = fetch.result()
                except concurrent.futures.CancelledError:
                    raise _lost_scheduler() from None
                except Exception as error:
                    watcher.look()
                    if isinstance(error, KilledWorker) and attempt < ROUNDS:
                        waiting.append((block, attempt + 1))
                        continue
                    index, values = _all_failed(study, block.cells(wanted), error), {}
                tell_progress()
                yield block, replace(index, study=study), values
            tell_progress()
            watcher.look_if_due()
    finally:
        for fetch, (_, _, task) in flying.items():
            fetch.cancel()
            task.release()
        if client.status == "running":
            client.unsubscribe_topic(topic)


def _fetch(client: Client, task: Future) -> concurrent.futures.Future[Any]:
    """Fetch a result in the background. `result()` would hang if its worker had just been lost."""

    async def fetch() -> Any:
        return await task

    loop: Any = client.loop
    return asyncio.run_coroutine_threadsafe(fetch(), loop.asyncio_loop)


def _all_failed(study: Study, cells: np.ndarray, error: Exception) -> Index:
    reason = reason_for(error)
    if isinstance(error, KilledWorker):
        reason = "every worker that took this block died; it may need more memory or wall time"
    return Index(study, cells, np.zeros(len(cells), np.int32), [reason], 0)


def _lost_scheduler() -> RunError:
    return RunError("the connection to the Dask scheduler was lost.")


class _Watcher:
    """Counts the workers' threads, and makes sure that no wait is silent."""

    def __init__(self, workers: Workers) -> None:
        self.workers, self.threads = workers, 0
        self.looked = self.remarked = 0.0
        self.remark: str | None = None
        self.look()

    def look_if_due(self) -> None:
        if time.monotonic() - self.looked > 1:
            self.look()

    def look(self) -> None:
        self.looked, client = time.monotonic(), self.workers.client
        try:
            if client.status != "running":
                raise _lost_scheduler()
            threads = client.sync(client.scheduler.ncores, callback_timeout=120)
            self.threads = sum(threads.values())
        except OSError:
            raise _lost_scheduler() from None
        remark = self.workers.watch() or (None if self.threads else "Waiting for a Dask worker.")
        if remark and (remark != self.remark or self.looked - self.remarked > REMINDER):
            log.info(remark)
            self.remarked = self.looked
        self.remark = remark
