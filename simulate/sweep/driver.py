"""Driving a sweep: take stock, compute what is missing, save it as it comes, write the file."""

import logging
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from simulate.errors import InputError, RunError
from simulate.store import checkpoints
from simulate.store.layout import FAILED, OK, PENDING, Damaged, Index
from simulate.store.publish import check_output, check_space, publish
from simulate.store.stock import take_stock
from simulate.study.study import Study
from simulate.sweep import plan
from simulate.sweep.clusters import Launcher
from simulate.sweep.fan_out import fan_out
from simulate.sweep.progress import progress

log = logging.getLogger("gmpp")


@dataclass(frozen=True)
class Job:
    """A study aimed at an output. With `shard` = (K, N), only the K-th of N shares is computed."""

    study: Study
    output: Path
    overwrite: bool = False
    shard: tuple[int, int] | None = None


@dataclass(frozen=True)
class Outcome:
    """How many cells of the job's share failed, and how many of other shards are pending."""

    failed: int
    pending: int


def missing_cells(job: Job) -> np.ndarray:
    """Say which cells the job must compute, or refuse the job. Nothing is written."""
    check_output(job.output)
    with take_stock(job.output, job.study) as stock:
        conflict = stock.file_conflict or next(iter(stock.conflicts.values()), None)
    if conflict and not job.overwrite:
        raise InputError(f"{conflict} Choose another output, or pass --overwrite to replace it.")
    if conflict:
        log.warning(f"{conflict} --overwrite allows that, once this study is finished.")
    if stock.damaged:
        log.warning("%d saved pieces are damaged, and will be computed again.", len(stock.damaged))
    if done := stock.count(OK):
        log.info(f"{done:,} of {job.study.cells:,} cells are already saved.")
    missing = stock.status != OK
    return missing & plan.shard(job.study, *job.shard) if job.shard else missing


def sweep(job: Job, launch: Launcher) -> Outcome:
    """Compute the missing cells, and write the result file once no cell is pending."""
    study, output = job.study, job.output
    wanted, damaged, failed = missing_cells(job), set[str](), 0
    if wanted.any():
        check_space(output, study)
        try:
            checkpoints.announce(output, study)
        except OSError as error:
            raise InputError(f"cannot write the output {output}: {error.strerror}.") from None
    try:
        while True:
            failed += _compute(job, wanted, launch) if wanted.any() else 0
            try:
                stock = publish(output, study, job.overwrite, damaged)
            except Damaged as error:  # or another run has just cleared it away
                damaged.add(str(error))
                with take_stock(output, study, damaged) as stock:
                    wanted = stock.status == PENDING
                if wanted.any():
                    log.warning("%s is damaged, and will be computed again.", error)
                continue
            if job.shard or not stock.count(PENDING):
                return Outcome(failed if job.shard else stock.count(FAILED), stock.count(PENDING))
            wanted = stock.status == PENDING
    except OSError as error:
        raise RunError(f"cannot save to {output}: {error.strerror or error}.") from error


def _compute(job: Job, wanted: np.ndarray, launch: Launcher) -> int:
    """Compute and save the wanted cells, and return how many failed."""
    blocks, failed = plan.blocks(job.study, wanted), 0
    cells, hope = int(np.count_nonzero(wanted)), _Hope(job.study, blocks, wanted)
    log.info(f"Computing {cells:,} cell{'s' * (cells > 1)}.")
    with (
        launch() as workers,
        progress(cells, sum(block.seconds for block in blocks)) as advance,
        closing(fan_out(workers, job.study, blocks, wanted)) as results,
    ):
        for block, index, values in results:
            checkpoints.save(job.output, index, values)
            advance(len(index.cells), block.seconds)
            failed += int(np.count_nonzero(index.failure >= 0))
            if hope.is_lost_after(index) and failed < cells:
                raise RunError(
                    f"stopped early, because all {failed:,} cells so far have failed: "
                    f"{index.reasons[0]}."
                )
    return failed


class _Hope:
    """Tells a fault common to all cells from one that a few settings have.

    Hope is lost when nothing has succeeded, though several blocks have been tried, and every value
    of every axis but the seed.
    """

    BLOCKS = 5

    def __init__(self, study: Study, blocks: list[plan.Block], wanted: np.ndarray) -> None:
        self.study, self.blocks, self.wanted = study, blocks, wanted
        self.succeeded, self.tried = False, 0
        self.untried: set[tuple[str, int]] = set()

    def is_lost_after(self, index: Index) -> bool:
        self.succeeded |= bool((index.failure < 0).any())
        if self.succeeded:
            return False
        if not self.tried:
            self.untried.update(*(self._values(block.cells(self.wanted)) for block in self.blocks))
        self.tried += 1
        self.untried -= self._values(index.cells)
        return self.tried >= self.BLOCKS and not self.untried

    def _values(self, cells: np.ndarray) -> set[tuple[str, int]]:
        return {
            (name, position)
            for name in self.study.grid.keys() - {"seed"}
            for position in np.unique(self.study.positions(name, cells)).tolist()
        }
