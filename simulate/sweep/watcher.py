"""Keeping an eye on the scheduler and its workers while a sweep runs."""

import logging
import time
from typing import Any

from simulate.errors import RunError
from simulate.sweep.clusters import Workers

log = logging.getLogger("gmpp")

REMINDER = 60.0  # seconds between repeats of a remark


def lost_scheduler() -> RunError:
    """Return the error with which a run ends if its scheduler is gone."""
    return RunError("the connection to the Dask scheduler was lost.")


class Watcher:
    """Counts the workers' threads, and makes sure that no wait is silent."""

    def __init__(self, workers: Workers) -> None:
        self.workers, self.threads = workers, 0
        self.looked = self.remarked = 0.0
        self.remark: str | None = None
        self.look()

    def look_if_due(self) -> None:
        if time.monotonic() - self.looked > 1:
            self.look()

    def ask(self, operation: str, patience: float = 120, **arguments: Any) -> Any:
        """Call the scheduler, and end the run if it is gone."""
        client = self.workers.client
        try:
            if client.status != "running":
                raise lost_scheduler()
            call = getattr(client.scheduler, operation)
            return client.sync(call, callback_timeout=patience, **arguments)
        except OSError:
            raise lost_scheduler() from None

    def look(self) -> None:
        self.looked, self.threads = time.monotonic(), sum(self.ask("ncores").values())
        remark = self.workers.watch() or (None if self.threads else "Waiting for a Dask worker.")
        if remark and (remark != self.remark or self.looked - self.remarked > REMINDER):
            log.info(remark)
            self.remarked = self.looked
        self.remark = remark
