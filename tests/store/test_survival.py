import os
import resource
import shutil
import signal
import subprocess
from pathlib import Path

import psutil
import pytest
import xarray as xr

import simulate
from tests.studies import (
    LONGER,
    assert_same,
    computed,
    saved,
    short,
    start,
    wait_for_checkpoints,
)

# A process started in the background inherits an ignored SIGINT.
LISTENING = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}


@pytest.fixture(scope="module")
def undisturbed(client):
    return simulate.run(LONGER, client=client)


def done(output="results.nc"):
    return int((simulate.snapshot(output).status == 1).sum())


def assert_finishes(gmpp, undisturbed, output="results.nc"):
    """Assert that running again computes just what is missing, and gives the right file."""
    missing = undisturbed.status.size - done(output)
    status, _, err = gmpp("run", "study.toml", "-o", output)
    assert (status, computed(err)) == (0, missing)
    assert_same(output, undisturbed)
    assert not Path(f"{output}.parts").exists()


@pytest.mark.parametrize(
    ("sent", "status", "blocks"),
    [(signal.SIGINT, 130, 1), (signal.SIGTERM, 1, 3), (signal.SIGKILL, -9, 6)],
)
def test_a_stopped_run_resumes(gmpp, undisturbed, sent, status, blocks):
    run = start("run", saved(LONGER), "--workers", 1, **LISTENING)
    wait_for_checkpoints(run, blocks)
    run.send_signal(sent)
    err = run.communicate()[1]
    assert run.returncode == status and "Traceback" not in err
    assert 0 < done() < undisturbed.status.size
    assert (
        f"{done()} done, {undisturbed.status.size - done()} pending"
        in gmpp("status", "results.nc")[1]
    )
    assert "pending" in gmpp("table", "results.nc")[1]
    assert_finishes(gmpp, undisturbed)


def test_worker_processes_stop_quietly_and_give_the_same_bits(client):
    """So many short series would keep the GIL busy, so they get a process for each core."""
    study = saved(short(seed={"start": 0, "count": 20_000}))
    run = start("run", study, "--workers", 2, start_new_session=True, **LISTENING)
    wait_for_checkpoints(run, 2)
    children = psutil.Process(run.pid).children()
    sockets = [link for child in children for link in child.net_connections()]
    assert {link.laddr.ip for link in sockets} == {"127.0.0.1"}
    os.killpg(run.pid, signal.SIGINT)
    assert "Traceback" not in run.communicate()[1] and run.returncode == 130

    regret = simulate.snapshot("results.nc").regret.dropna("seed")[..., :20]
    assert regret.equals(simulate.run(short(seed=regret.seed.values), client=client).regret)


def test_damaged_checkpoints_are_computed_again(gmpp, undisturbed):
    gmpp("run", saved(LONGER), "--shard", "0/2")
    before = done()
    cut, flipped, emptied = sorted(Path("results.nc.parts").glob("*.npz"))[1:4]
    cut.write_bytes(cut.read_bytes()[:-50])
    emptied.write_bytes(b"")
    content = bytearray(flipped.read_bytes())
    content[len(content) // 2] ^= 1
    flipped.write_bytes(content)
    assert 0 < done() < before
    assert_finishes(gmpp, undisturbed)


def test_a_damaged_description_of_the_study_loses_nothing(gmpp):
    first = computed(gmpp("run", saved(LONGER), "--shard", "0/2")[2])
    next(Path("results.nc.parts").glob("*.json")).write_text("[")
    assert computed(gmpp("run", "study.toml")[2]) == 480 - first


def test_a_run_that_saves_nothing_leaves_no_trace(gmpp, client):
    simulate.run(short(), "results.nc", client)
    status, _, err = gmpp("run", "--overwrite", "--scheduler", "foo://127.0.0.1:1")
    assert status == 2 and "cannot reach the scheduler" in err
    assert not Path("results.nc.parts").exists()


@pytest.mark.parametrize("seeds", [[1, 2], [1, 2, 3]])
def test_a_damaged_result_file_is_mended(gmpp, client, seeds):
    first = simulate.run(short(seed=[1, 2]), "results.nc", client)
    content = bytearray(Path("results.nc").read_bytes())
    content[content.index(first.master_curve.values.tobytes())] ^= 1
    Path("results.nc").write_bytes(content)
    assert "results.nc is damaged" in gmpp("table", "results.nc")[2]
    study = short(seed=seeds)
    assert_same(simulate.run(study, "results.nc", client), simulate.run(study, client=client))


def test_shards_of_any_number_fill_in_one_file(gmpp, undisturbed):
    status, out, err = gmpp("run", saved(LONGER), "--shard", "2/3")
    assert (status, out) == (0, "") and "other shards are pending" in err
    assert gmpp("status", "results.nc", "--snapshot", "partial.nc")[0] == 0
    assert (xr.load_dataset("partial.nc").status == 1).sum() == computed(err)

    runs = [start("run", "study.toml", "--shard", f"{k}/2") for k in range(2)]
    cells = computed(err) + sum(computed(run.communicate()[1]) for run in runs)
    assert [run.returncode for run in runs] == [0, 0]
    assert cells == undisturbed.status.size
    assert_same("results.nc", undisturbed)
    assert not Path("results.nc.parts").exists()


def test_unfinished_work_is_protected_and_can_be_extended(gmpp, undisturbed):
    fewer = {"grid": LONGER["grid"] | {"alpha": ["1/500"]}}
    first = computed(gmpp("run", saved(fewer), "--shard", "0/2")[2])
    status, _, err = gmpp("run", saved(short()))
    assert status == 2 and "results.nc.parts holds finished cells" in err
    assert first + computed(gmpp("run", saved(LONGER))[2]) == undisturbed.status.size
    assert_same("results.nc", undisturbed)


def test_runs_aimed_at_one_output_all_succeed(undisturbed):
    runs = [start("run", saved(LONGER), "--workers", 1) for _ in range(3)]
    messages = [run.communicate()[1] for run in runs]
    assert [run.returncode for run in runs] == [0, 0, 0], messages
    assert_same("results.nc", undisturbed)
    assert not Path("results.nc.parts").exists()


def test_a_run_never_replaces_what_another_finished_meanwhile(gmpp, client, undisturbed):
    run = start("run", saved(LONGER), "--workers", 1)
    wait_for_checkpoints(run, 1)
    run.send_signal(signal.SIGSTOP)
    other = simulate.run(short(), "other.nc", client)
    Path("other.nc").rename("results.nc")
    run.send_signal(signal.SIGCONT)
    assert "another run has written the output" in run.communicate()[1] and run.returncode == 1
    assert_same("results.nc", other)
    status, _, err = gmpp("run", "study.toml", "--overwrite")
    assert (status, computed(err)) == (0, 0)
    assert_same("results.nc", undisturbed)


def test_a_run_is_content_with_a_larger_study_that_finished_meanwhile(client):
    larger = simulate.run({"grid": LONGER["grid"] | {"window": [10, 3]}}, "other.nc", client)
    run = start("run", saved(LONGER), "--workers", 1)
    wait_for_checkpoints(run, 1)
    Path("other.nc").rename("results.nc")
    run.communicate()
    assert run.returncode == 0
    assert_same(simulate.snapshot("results.nc"), larger)


def test_a_file_that_cannot_be_finished_loses_nothing(gmpp, undisturbed):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000))

    run = start("run", saved(LONGER), preexec_fn=limit)
    err = run.communicate()[1]
    assert run.returncode == 1 and "cannot save" in err and "Traceback" not in err
    assert not Path("results.nc").exists() and done() == undisturbed.status.size
    assert_finishes(gmpp, undisturbed)


@pytest.fixture
def small_disk(tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=3m", "tmpfs", disk]
    if not shutil.which("mount") or subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("a small disk needs the right to mount a tmpfs")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


@pytest.mark.parametrize("spare", [50_000, 700_000], ids=["for checkpoints", "for the file"])
def test_a_full_disk_loses_nothing(gmpp, undisturbed, small_disk, spare):
    output = small_disk / "results.nc"
    run = start("run", saved(LONGER), "-o", output, "--workers", 1)
    wait_for_checkpoints(run, 1, output)
    with (small_disk / "ballast").open("wb") as ballast:
        os.posix_fallocate(ballast.fileno(), 0, shutil.disk_usage(small_disk).free - spare)
    err = run.communicate()[1]
    assert run.returncode == 1 and "No space left on device" in err and "Traceback" not in err
    assert done(output) > 0
    (small_disk / "ballast").unlink()
    assert_finishes(gmpp, undisturbed, output)


def test_a_study_that_cannot_fit_is_refused(gmpp, small_disk):
    status, _, err = gmpp("run", "full", "-o", small_disk / "results.nc")
    assert status == 2 and "MB is free" in err
