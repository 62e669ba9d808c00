"""Sweeps on a user's own Dask cluster, which may lack the output's folder or lose its parts."""

import asyncio
import os
import shutil
import signal
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from distributed import Client, LocalCluster, Worker

import simulate
from simulate.store import checkpoints
from simulate.sweep import clusters, fan_out, task
from tests.forks import Fork, command, forking, wait_until  # noqa: F401
from tests.studies import BLOCKS, assert_same, result_of, saved

LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}


def cluster_of(workers):
    return LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        processes=False,
        protocol="tcp",
        host="127.0.0.1",
        dashboard_address=None,
        worker_dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
    )


def work(address, elsewhere=None):
    """Be a worker. To one with `elsewhere`, the output's path means that folder."""

    def moved(notice):
        return notice and str(elsewhere / Path(notice).name)

    async def serve():
        async with Worker(address, nthreads=1, **LOOPBACK) as worker:
            await worker.finished()

    if elsewhere:
        real = task.run_block
        task.run_block = lambda *block, notice, **run: real(*block, notice=moved(notice), **run)
    asyncio.run(serve())


@pytest.fixture
def scheduler():
    with cluster_of(0) as cluster, Client(cluster, set_as_default=False) as client:
        yield client


@pytest.fixture
def saved_here(monkeypatch):
    """Return a list of the blocks that the driver has to save."""
    real, blocks = checkpoints.save_as, []

    def save_as(path, index, values):
        blocks.extend([path] * bool(values))
        real(path, index, values)

    monkeypatch.setattr(checkpoints, "save_as", save_as)
    return blocks


def test_killed_worker_changes_nothing_and_workers_save_their_blocks(client, scheduler, saved_here):
    expected, address = result_of(BLOCKS, client), scheduler.scheduler.address
    saved_here.clear()
    with ThreadPoolExecutor() as thread:
        victim = Fork(work, address, blocks=1)
        run = thread.submit(simulate.run, BLOCKS, "results.nc", scheduler)
        victim.waiting().send_signal(signal.SIGKILL)
        Fork(work, address)
        assert_same(run.result(180), expected)
    assert not saved_here and scheduler.status == "running"
    assert bytes not in map(type, scheduler.cluster.scheduler.task_metadata.values()), "no study"


@pytest.mark.parametrize("has_a_copy", [False, True], ids=["no folder", "a copy of the folder"])
def test_a_worker_without_the_folder_sends_its_blocks(
    client, scheduler, saved_here, capsys, monkeypatch, has_a_copy
):
    expected, elsewhere = result_of(BLOCKS, client), Path("elsewhere").absolute()
    saved_here.clear()
    monkeypatch.setattr(fan_out, "FETCHES", 1)
    with ThreadPoolExecutor() as thread:
        worker = Fork(work, scheduler.scheduler.address, elsewhere, blocks=0)
        run = thread.submit(simulate.run, BLOCKS, "results.nc", scheduler)
        worker.waiting()
        if has_a_copy:
            shutil.copytree("results.nc.parts", elsewhere)
        worker.go_on()
        assert_same(run.result(180), expected)
    assert len(saved_here) == 12 and "so the driver does it" in capsys.readouterr().err
    assert len(list(elsewhere.glob("*.npz"))) > 1 if has_a_copy else not elsewhere.exists()


def test_scheduler_with_no_workers_says_so_and_then_uses_them(client, scheduler):
    run = command("run", saved(BLOCKS), "--scheduler", scheduler.scheduler.address)
    wait_until(lambda: "Waiting for a Dask worker" in run.log)
    scheduler.cluster.scale(1)
    assert run.wait() == 0
    assert_same("results.nc", result_of(BLOCKS, client))


def test_unreachable_scheduler_is_named(gmpp, monkeypatch):
    monkeypatch.setattr(clusters, "PATIENCE", 0.2)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        status, _, err = gmpp("run", saved(BLOCKS), "--scheduler", address)
    assert status == 2 and f"cannot reach the scheduler at {address}" in err
    assert "Traceback" not in err


def serve_a_cluster():
    with cluster_of(1) as cluster:
        Path("address").write_text(cluster.scheduler_address)
        try:
            time.sleep(600)
        except KeyboardInterrupt:
            cluster.sync(cluster.scheduler.close)
            os._exit(0)


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL], ids=["closed", "killed"])
def test_lost_scheduler_ends_the_run_and_keeps_its_work(how):
    cluster, address = Fork(serve_a_cluster, blocks=2), Path("address")
    wait_until(lambda: address.exists() and address.read_text())
    run = command("run", saved(BLOCKS), "--scheduler", address.read_text())
    cluster.waiting().send_signal(how)
    assert run.wait() == 1
    assert "connection to the Dask scheduler was lost" in run.log and "Traceback" not in run.log
    assert (simulate.snapshot("results.nc").status == 1).sum() == 80
