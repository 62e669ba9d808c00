"""Driving a sweep: take stock, compute what is missing, save it as it comes, write the file."""

import logging
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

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

#: Cells that turn out to be damaged take another pass. A sound disk never needs this many.
PASSES = 5
_DAMAGE = "Some saved cells are damaged, and will be computed again."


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


class Missing(NamedTuple):
    """The cells to compute, and whether nothing is known yet of whether any can succeed."""

    cells: np.ndarray
    untried: bool = False


def missing_cells(job: Job) -> Missing:
    """Say which cells the job must compute, or refuse the job. Nothing is written."""
    check_output(job.output)
    with take_stock(job.output, job.study) as stock:
        conflict = stock.file_conflict or next(iter(stock.conflicts.values()), None)
    if conflict and not job.overwrite:
        raise InputError(f"{conflict} Choose another output, or pass --overwrite to replace it.")
    if conflict:
        log.warning(f"{conflict} --overwrite allows that, once this study is finished.")
    if stock.damaged:
        log.warning(_DAMAGE)
    if done := stock.count(OK):
        log.info(f"{done:,} of {job.study.cells:,} cells are already saved.")
    cells = (stock.status != OK) & (plan.shard(job.study, *job.shard) if job.shard else True)
    return Missing(cells, untried=not done and not (stock.status[cells] == FAILED).any())


def sweep(job: Job, launch: Launcher) -> Outcome:
    """Compute the missing cells, and write the result file once no cell is pending."""
    study, output = job.study, job.output
    missing, damaged, failed = missing_cells(job), set[str](), 0
    try:
        for _ in range(PASSES):
            failed += _compute(job, missing, launch) if missing.cells.any() else 0
            try:
                stock = publish(output, study, job.overwrite, damaged)
                if job.shard or not stock.count(PENDING):
                    failed = failed if job.shard else stock.count(FAILED)
                    return Outcome(failed, stock.count(PENDING))
            except Damaged:  # or another run has just cleared it away
                with take_stock(output, study, damaged) as stock:
                    damaged |= stock.unreadable()
            with take_stock(output, study, damaged) as stock:
                missing = Missing(stock.status == PENDING)
            if missing.cells.any():
                log.warning(_DAMAGE)
    except OSError as error:
        raise RunError(f"cannot save to {output}: {error.strerror or error}.") from error
    raise RunError(f"what is saved in {checkpoints.folder_of(output)} cannot be read back.")


@contextmanager
def _announced(job: Job) -> Iterator[None]:
    """Tell `gmpp status` of the job, and take that back if it ends with nothing saved."""
    check_space(job.output, job.study)
    try:
        notice = checkpoints.announce(job.output, job.study)
    except OSError as error:
        raise InputError(f"cannot write the output {job.output}: {error.strerror}.") from None
    try:
        yield
    finally:
        if checkpoints.leftovers(job.output, ".npz")[-1:] == [notice]:
            checkpoints.clear(job.output, [str(notice)])


def _compute(job: Job, missing: Missing, launch: Launcher) -> int:
    """Compute and save the missing cells, and return how many failed."""
    wanted, cells, failed = missing.cells, int(np.count_nonzero(missing.cells)), 0
    with _announced(job):
        blocks = plan.blocks(job.study, wanted)
        hope = _Hope(job.study, blocks, wanted)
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
                if missing.untried and hope.is_lost_after(index) and failed < cells:
                    raise RunError(
                        f"stopped early, because all {failed:,} cells so far have failed: "
                        f"{index.reasons[0]}. A second run tries every cell."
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
