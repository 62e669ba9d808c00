"""`sbatch slurm/dask.sbatch` and `sbatch slurm/array.sbatch`, unedited."""

import re

import psutil
import pytest

from tests.slurm.sweeps import ENDLESS_CELL, field, queue, slurm, wait_until

ONE_CORE = "--cpus-per-task=1"


def restart(job):
    """Wait until a job is requeued, and spare it SLURM's pause."""
    wait_until(lambda: field(job, "State") == "PENDING")
    # A node refuses a job that it has killed within the same second.
    slurm("scontrol", "update", f"jobid={job}", "StartTime=now+2")


def warn(job):
    """Send the signal that announces the wall time."""
    slurm("scancel", "--batch", "--signal=USR1", job)


def preempt():
    slurm("sbatch", "--partition=urgent", "--ntasks=8", "--output=/dev/null", "--wrap=true")


def fruitless_attempts(sweep, job):
    return sweep.folder / f"{sweep.output.name}.attempts-{job}"


def test_dask_script_is_requeued_on_the_warning_and_equals_the_local_run(sweep, go_on):
    job = sweep.submit("dask.sbatch")
    sweep.wait_for_a_block()
    first_workers = set(queue()) - {job}
    fruitless_attempts(sweep, job).write_text("the wall time\n")
    warn(job)
    restart(job)
    go_on()
    assert not fruitless_attempts(sweep, job).exists()  # progress has reset the count
    assert {field(worker, "State") for worker in first_workers} <= {"CANCELLED", "COMPLETING"}
    sweep.assert_finished()
    assert (field(job, "State"), field(job, "RestartCnt")) == ("COMPLETED", "1")
    assert "cells are already saved" in sweep.log()


def assert_gives_up_at_the_second_warning(sweep, job, sign_of_life):
    wait_until(lambda: sweep.log().count(sign_of_life) == 1)
    warn(job)
    restart(job)
    wait_until(lambda: sweep.log().count(sign_of_life) == 2)
    warn(job)
    wait_until(lambda: field(job, "State") not in ("RUNNING", "COMPLETING"))
    assert (field(job, "State"), field(job, "RestartCnt")) == ("FAILED", "1")
    assert "2 attempts were stopped by the wall time with no cell saved" in sweep.log()
    assert not fruitless_attempts(sweep, job).exists()
    wait_until(lambda: not queue())


def test_driver_whose_workers_never_start_is_not_requeued_for_ever(sweep, configure):
    configure(queue="short")
    job = sweep.submit("dask.sbatch", extra=["--jobs", "1"])
    assert_gives_up_at_the_second_warning(sweep, job, "(PartitionTimeLimit)")
    assert "no cell saved. Worker jobs are queued (PartitionTimeLimit)." in sweep.log()


def test_task_whose_block_outlasts_it_is_not_requeued_for_ever(sweep):
    sweep.study.write_text(ENDLESS_CELL)
    task = sweep.submit("array.sbatch", "--array=0", ONE_CORE) + "_0"
    assert_gives_up_at_the_second_warning(sweep, task, "Computing")
    assert "raise the job's --time" in sweep.log()


def test_task_that_slurm_itself_requeues_ends_after_ten_fruitless_preemptions(sweep):
    sweep.study.write_text(ENDLESS_CELL)
    task = sweep.submit("array.sbatch", "--array=0", ONE_CORE) + "_0"
    fruitless_attempts(sweep, task).write_text("pre-emption\n" * 8)
    wait_until(lambda: sweep.log().count("Computing") == 1)
    preempt()
    restart(task)
    wait_until(lambda: sweep.log().count("Computing") == 2)
    preempt()
    wait_until(lambda: field(task, "State") in ("CANCELLED", "PENDING"))
    assert field(task, "State") == "CANCELLED"
    assert "10 attempts were stopped by pre-emption with no cell saved" in sweep.log()
    assert "cannot requeue" not in sweep.log()


def test_workers_are_cancelled_when_the_watchdog_dies_with_the_driver(sweep, configure):
    configure(job_extra_directives=["--hold"])
    job = sweep.submit("dask.sbatch", extra=["--jobs", "2"])
    wait_until(lambda: len(queue()) == 3)
    (key,) = sweep.workers.glob("*.pem")
    processes = psutil.process_iter(["cmdline"], ad_value=[])  # a zombie has none
    (watchdog,) = (p for p in processes if str(key) in p.info["cmdline"])
    driver = watchdog.parent()
    watchdog.kill()  # as proctrack/cgroup does to all that a job has started
    driver.kill()
    wait_until(lambda: field(job, "State") == "FAILED")
    assert not queue()
    assert not key.exists()
    assert "killed by SIGKILL" in sweep.log()


def test_cancelled_driver_takes_its_workers_along_and_stays_cancelled(sweep, go_on):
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


def test_array_requeues_only_the_warned_task_and_equals_the_local_run(sweep, go_on):
    array = sweep.submit("array.sbatch", "--array=1-2", ONE_CORE)
    # The last task has the id of the whole array, so it is the one that could requeue them all.
    wait_until(lambda: sweep.log().count("Computing") == 2)
    warn(f"{array}_2")
    restart(f"{array}_2")
    go_on()
    sweep.assert_finished()
    assert [field(f"{array}_{task}", "RestartCnt") for task in (1, 2)] == ["0", "1"]


def test_array_task_is_requeued_when_preempted_but_not_when_cancelled(sweep, go_on):
    task = sweep.submit("array.sbatch", "--array=7", "--partition=spare", ONE_CORE) + "_7"
    sweep.wait_for_a_block()
    preempt()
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


@pytest.mark.parametrize(("array", "tasks"), [("0-1%1", 2), ("3-7:4", 2)])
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
