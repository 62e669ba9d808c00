"""`sbatch slurm/dask.sbatch` and `sbatch slurm/array.sbatch`, unedited."""

import re

import pytest

from tests.slurm.sweeps import STUDY, field, queue, slurm, wait_until

ONE_CORE = "--cpus-per-task=1"


def restart(job):
    """Wait until a job is requeued, and spare it SLURM's pause."""
    wait_until(lambda: field(job, "State") == "PENDING")
    # A node refuses a job that it has killed within the same second.
    slurm("scontrol", "update", f"jobid={job}", "StartTime=now+2")


def test_dask_script_is_requeued_on_the_warning_and_equals_the_local_run(sweep):
    job = sweep.submit("dask.sbatch")
    sweep.wait_for_a_block()
    first_workers = set(queue()) - {job}
    slurm("scancel", "--batch", "--signal=USR1", job)
    restart(job)
    assert {field(worker, "State") for worker in first_workers} <= {"CANCELLED", "COMPLETING"}
    sweep.assert_finished()
    assert (field(job, "State"), field(job, "RestartCnt")) == ("COMPLETED", "1")
    assert "cells are already saved" in sweep.log()


def test_cancelled_driver_takes_its_workers_along_and_stays_cancelled(sweep):
    job = sweep.submit("dask.sbatch", extra=["--jobs", "3"])
    sweep.wait_for_a_block()
    slurm("scancel", job)
    wait_until(lambda: not queue())
    assert (field(job, "State"), field(job, "RestartCnt")) == ("CANCELLED", "0")
    assert "gmpp: stopped" in sweep.log()
    assert not sweep.workers.exists()


def test_bad_partition_fails_the_driver_with_the_cause(sweep, configure):
    configure(queue="nowhere")
    job = sweep.submit("dask.sbatch")
    wait_until(lambda: not queue())
    assert (field(job, "State"), field(job, "RestartCnt")) == ("FAILED", "0")
    assert "invalid partition specified: nowhere" in sweep.log()
    (script,) = sweep.workers.iterdir()
    assert str(script) in sweep.log()


def test_array_requeues_only_the_warned_task_and_equals_the_local_run(sweep):
    array = sweep.submit("array.sbatch", "--array=1-2", ONE_CORE)
    # The last task has the id of the whole array, so it is the one that could requeue them all.
    wait_until(lambda: sweep.log().count("Computing") == 2)
    slurm("scancel", "--batch", "--signal=USR1", f"{array}_2")
    restart(f"{array}_2")
    sweep.assert_finished()
    assert [field(f"{array}_{task}", "RestartCnt") for task in (1, 2)] == ["0", "1"]


def test_array_task_is_requeued_when_preempted_but_not_when_cancelled(sweep):
    sweep.study.write_text(STUDY.replace("count = 60", "count = 6000"))  # it is never finished
    task = sweep.submit("array.sbatch", "--array=7", "--partition=spare", ONE_CORE) + "_7"
    sweep.wait_for_a_block()
    slurm("sbatch", "--partition=urgent", "--ntasks=8", "--output=/dev/null", "--wrap=true")
    restart(task)
    wait_until(lambda: sweep.log().count("Computing") == 2)
    slurm("scancel", task)
    wait_until(lambda: not queue())
    assert (field(task, "State"), field(task, "RestartCnt")) == ("CANCELLED", "1")
    assert "cells are already saved" in sweep.log()


def test_array_of_another_size_fills_in_for_a_cancelled_task(sweep):
    array = sweep.submit("array.sbatch", "--array=0-1", "--hold", ONE_CORE)
    slurm("scancel", f"{array}_1")
    slurm("scontrol", "release", f"{array}_0")
    wait_until(lambda: not queue())
    assert "cells of other shards are pending" in sweep.log()
    sweep.submit("array.sbatch", "--array=0-2")
    sweep.assert_finished()


@pytest.mark.parametrize(("array", "tasks"), [("0-2%2", 3), ("3-7:4", 2)])
def test_array_tasks_divide_the_cells_among_them(sweep, array, tasks):
    sweep.submit("array.sbatch", f"--array={array}", ONE_CORE, extra=["--dry-run"])
    wait_until(lambda: not queue())
    shares = [int(cells) for cells in re.findall(r"To compute: (\d+)", sweep.log())]
    assert len(shares) == tasks
    assert sum(shares) == sweep.expected.status.size


def test_array_that_is_no_range_is_refused(sweep):
    sweep.submit("array.sbatch", "--array=0,1,4", ONE_CORE)
    wait_until(lambda: not queue())
    assert sweep.log().count("--array must be a range, such as 0-2.") == 3
