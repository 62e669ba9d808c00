"""Sweeps on a user's own Dask cluster, whose workers and scheduler may be lost."""

import os
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
import xarray as xr
from distributed import Client, LocalCluster

import simulate
from tests.slurm.sweeps import STUDY, has_a_block, wait_until


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    path = tmp_path_factory.mktemp("study") / "study.toml"
    path.write_text(STUDY)
    return path


@pytest.fixture(scope="module")
def undisturbed(study):
    return simulate.run(study)


def cluster_of(workers):
    return LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        worker_dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
    )


@contextmanager
def python(log, *arguments):
    with (
        log.open("w") as file,
        subprocess.Popen([sys.executable, *arguments], stdout=file, stderr=file) as process,
    ):
        try:
            yield process
        finally:
            process.kill()


def gmpp(log, study, address):
    output = log.with_name("results.nc")
    return python(log, "-m", "simulate.cli", "run", study, "-o", output, "--scheduler", address)


def test_killed_worker_changes_nothing(study, undisturbed, tmp_path):
    output = tmp_path / "results.nc"
    with ThreadPoolExecutor() as thread, cluster_of(2) as cluster, Client(cluster) as client:
        victim, _ = client.run(os.getpid).values()
        run = thread.submit(simulate.run, study, output, client)
        wait_until(lambda: has_a_block(output) or run.done())
        os.kill(victim, signal.SIGKILL)
        assert not run.done()
        xr.testing.assert_equal(run.result(180), undisturbed)
        assert client.status == "running"


def test_scheduler_with_no_workers_says_so_and_then_uses_them(study, undisturbed, tmp_path):
    log = tmp_path / "log"
    with cluster_of(0) as cluster, gmpp(log, study, cluster.scheduler_address) as run:
        wait_until(lambda: "Waiting for a Dask worker" in log.read_text())
        cluster.scale(2)
        assert run.wait(180) == 0
    xr.testing.assert_equal(xr.load_dataset(tmp_path / "results.nc"), undisturbed)


def test_unreachable_scheduler_is_named(study, tmp_path):
    log = tmp_path / "log"
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        with gmpp(log, study, address) as run:
            assert run.wait(180) == 2
    assert f"cannot reach the scheduler at {address}" in log.read_text()
    assert "Traceback" not in log.read_text()


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL], ids=["closed", "killed"])
@pytest.mark.usefixtures("undisturbed")  # for the compiled kernels
def test_lost_scheduler_ends_the_run_and_keeps_its_work(study, tmp_path, how):
    log, address = tmp_path / "log", tmp_path / "address"
    serve = (
        "import distributed, pathlib, sys, time\n"
        "with distributed.LocalCluster(\n"
        "    n_workers=1, threads_per_worker=1, processes=False, host='127.0.0.1',\n"
        "    protocol='tcp', dashboard_address=None, worker_dashboard_address='127.0.0.1:0',\n"
        "    scheduler_kwargs={'dashboard_address': '127.0.0.1:0'},\n"
        ") as cluster:\n"
        "    pathlib.Path(sys.argv[1]).write_text(cluster.scheduler_address)\n"
        "    time.sleep(600)\n"
    )
    with python(tmp_path / "scheduler.log", "-c", serve, address) as scheduler:
        wait_until(lambda: address.exists() and address.read_text())
        with gmpp(log, study, address.read_text()) as run:
            wait_until(lambda: has_a_block(tmp_path / "results.nc"))
            scheduler.send_signal(how)
            assert run.wait(180) == 1
    assert "connection to the Dask scheduler was lost" in log.read_text()
    assert "Traceback" not in log.read_text()
    status = simulate.snapshot(tmp_path / "results.nc").status
    assert set(status.values.flat) == {0, 1}
