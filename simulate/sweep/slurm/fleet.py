"""Keeping enough worker jobs alive, and ending the run when that is in vain.

Dask's adaptive scaling knows a job only through its worker. It never replaces one that ends
before it has connected, and only logs a rejection. So here `squeue` says which jobs are left.
"""

import asyncio
import concurrent.futures
import itertools
import logging
import math
import time
from dataclasses import dataclass, field
from typing import Any

from distributed import SchedulerPlugin

from simulate.errors import RunError
from simulate.sweep.fan_out import ROUNDS
from simulate.sweep.slurm import commands, files
from simulate.sweep.slurm.commands import SlurmError, State
from simulate.sweep.slurm.settings import Settings

log = logging.getLogger("gmpp")

#: Seconds that a running job may take to start its worker, and that SLURM may be out of reach.
STALL = 300.0
#: Seconds before a failed command or a stillborn job is tried again, while other jobs are left.
RETRY = 60.0


class Tally(SchedulerPlugin):
    """What the scheduler has seen: the jobs that have ever connected, and the blocks' fates."""

    def __init__(self) -> None:
        self.connected: set[str] = set()
        self.finished = self.erred = 0

    def add_worker(self, scheduler: Any, worker: str) -> None:
        self.connected.add(_job_of(scheduler.workers[worker]))

    def transition(self, key: Any, start: str, finish: str, *_: Any, **__: Any) -> None:
        self.finished += finish == "memory"
        self.erred += finish == "erred"


def _job_of(worker: Any) -> str:
    return str(worker.name).partition("-")[0]  # a job with several processes numbers them


@dataclass
class _Job:
    id: str
    #: 1, or one more than the job that it replaces if no block has been finished in between.
    attempt: int
    state: State = field(default_factory=lambda: State("PENDING"))
    #: When it was last seen either waiting in the queue or connected.
    well_at: float = field(default_factory=time.monotonic)


class Fleet:
    """The worker jobs of one run. Only `watch` moves it on, so its errors reach the driver."""

    def __init__(self, settings: Settings, cluster: Any) -> None:
        self.settings, self.cluster, self.tally = settings, cluster, Tally()
        self.address = cluster.scheduler.contact_address or cluster.scheduler_address
        cluster.scheduler.add_plugin(self.tally)
        self.jobs: dict[str, _Job] = {}
        self.names = (f"worker{number}" for number in itertools.count())
        self.submission: concurrent.futures.Future[None] | None = None
        self.present: set[str] = set()
        self.said: set[str] = set()
        #: The attempts that have failed since `finished` blocks were done, and how the last did.
        self.failures, self.finished, self.last_failure = 0, 0, ""
        self.changed_at = self.answered_at = time.monotonic()
        self.poll_at = self.submit_at = 0.0

    def watch(self) -> str | None:
        """Replace the jobs that have ended, and say what the run is waiting for."""
        now = time.monotonic()
        present = set(map(_job_of, list(self.cluster.scheduler.workers.values())))
        if present != self.present:
            self.present, self.changed_at, self.poll_at = present, now, now
        if self.tally.finished > self.finished:
            self.failures, self.finished = 0, self.tally.finished
            for job in self.jobs.values():
                job.attempt = 0
        try:
            if self.jobs and now >= self.poll_at:
                # Spare the controller: the longer nothing has changed, the rarer the questions.
                self.poll_at = now + min((now - self.changed_at) / 5, 30)
                self._poll()
        except SlurmError as error:
            self.poll_at = time.monotonic() + RETRY
            if not present and now - self.answered_at > STALL:
                raise RunError(f"SLURM does not answer: {error}") from None
            return f"SLURM does not answer: {error}"
        if self.failures < self._patience():
            self._top_up()
        elif not any(job.state.name == "RUNNING" for job in self.jobs.values()):
            raise RunError(f"worker jobs keep ending with no block finished. {self.last_failure}")
        return self._remark()

    def cancel(self) -> None:
        """Cancel every job, and give them a moment to close their logs."""
        if self.submission:  # an interrupt may have come in the middle of it
            concurrent.futures.wait([self.submission], 10)
        name, deadline = self.settings.name, time.monotonic() + 2
        try:
            commands.cancel(name)
            while time.monotonic() < deadline:
                if all(state.is_over for state in commands.states(name).values()):
                    break
                time.sleep(0.3)
        except SlurmError as error:
            if self.jobs:
                log.warning(f"Worker jobs may be left ({error}). Run: scancel --name={name}")

    def _patience(self) -> int:
        """Return how many attempts in a row may fail: more, the further workers have ever got."""
        if self.finished:
            return 4 * ROUNDS + 1  # enough for one deadly block to be marked as failed
        return 4 if self.tally.connected else 2

    def _poll(self) -> None:
        states, now = commands.states(self.settings.name), time.monotonic()
        self.answered_at = now
        for worker, job in list(self.jobs.items()):
            was_running, job.state = job.state.name == "RUNNING", states.get(job.id, State())
            if job.state.is_over:
                self._bury(worker, f"ended as {job.state.name}")
            elif worker in self.present or not was_running:
                job.well_at = now
            elif now - job.well_at > STALL + self.settings.death_timeout:
                commands.cancel(self.settings.name, job.id)
                self._bury(worker, f"ran for {now - job.well_at:.0f} s with no worker connected")

    def _bury(self, worker: str, fate: str) -> None:
        job, path = self.jobs.pop(worker), self.settings.log(worker)
        self.changed_at = time.monotonic()
        self.failures = max(self.failures, job.attempt)
        story = f"Job {job.id} {fate}."
        if worker not in self.tally.connected and job.state.name != "CANCELLED":
            self.submit_at = self.changed_at + RETRY
            story += f" It never reached the scheduler at {self.address}."
        if job.state.name == "COMPLETED" and not job.attempt:  # its lifetime was over
            return
        self.last_failure = f"{story}\n{files.last_words(path)}"
        log.warning(f"Lost a worker. {story}")

    def _top_up(self) -> None:
        """Submit jobs up to the limit, but no more than the blocks in flight can keep busy."""
        needed = math.ceil(len(self.cluster.scheduler.tasks) / self.settings.cores)
        # Blocks are saved between calls, so no call may take long.
        deadline = time.monotonic() + 1
        while not self.jobs or (
            len(self.jobs) < min(needed, self.settings.jobs)
            and self.submit_at <= time.monotonic() < deadline
        ):
            try:
                self._submit()
            except SlurmError as error:
                if not self.jobs:
                    raise RunError(
                        f"SLURM rejected the worker job:\n{error}\nIts script is "
                        f"{self.settings.script}, made from jobqueue.slurm in Dask's configuration."
                    ) from None
                # A site may limit how many jobs a user has.
                self.submit_at = time.monotonic() + RETRY
                self._say_once(f"SLURM takes no more worker jobs for now: {error}")

    def _submit(self) -> None:
        worker = next(self.names)
        job = self.settings.job(self.address, worker)
        files.prepare(self.settings, self.cluster.security, job.job_script())
        loop = self.cluster.loop.asyncio_loop
        self.submission = asyncio.run_coroutine_threadsafe(job.start(), loop)
        try:
            self.submission.result(commands.TIMEOUT)
        except TimeoutError:
            raise SlurmError(f"sbatch gave no answer in {commands.TIMEOUT:.0f} s") from None
        except (RuntimeError, ValueError) as error:
            raise SlurmError(str(error).rpartition("stderr:")[2].strip()) from None
        self.jobs[worker] = _Job(job.job_id, self.failures + 1)
        self.changed_at = self.poll_at = time.monotonic()

    def _remark(self) -> str | None:
        """Say why no worker is there. While some are, a queue is worth only one mention."""
        queued = [job.state for job in self.jobs.values() if job.state.name != "RUNNING"]
        reasons = ", ".join(sorted({state.reason for state in queued} - {"None"}))
        if self.present:
            if reasons:
                self._say_once(f"More worker jobs are queued ({reasons}).")
            return None
        if len(queued) < len(self.jobs):
            return "Waiting for a worker job that has started to connect."
        return f"Worker jobs are queued{f' ({reasons})' if reasons else ''}."

    def _say_once(self, remark: str) -> None:
        if remark not in self.said:
            self.said.add(remark)
            log.info(remark)
