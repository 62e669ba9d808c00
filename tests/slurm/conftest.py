"""A real SLURM of the tests' own, and a sweep to run on it."""

import os
import shutil
import socket
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import platformdirs
import pytest

import simulate
from tests.forks import Fork
from tests.slurm.sweeps import ONE_BLOCK, STUDY, Sweep, queue, slurm, wait_until

CLUSTER = Path(__file__).with_name("cluster.sh")


@pytest.hookimpl(tryfirst=True)  # before xdist reads the marks
def pytest_collection_modifyitems(items):
    """Each of xdist's workers starts a SLURM of its own, so files wait side by side."""
    for item in items:
        if "cluster" in getattr(item, "fixturenames", ()) and CLUSTER.parent in item.path.parents:
            item.add_marker(pytest.mark.xdist_group(item.path.stem))


def why_no_slurm():
    path = f"{os.environ['PATH']}:/usr/sbin"
    for program in ("slurmctld", "slurmd", "sbatch", "munged"):
        if not shutil.which(program, path=path):
            return f"{program} is absent: apt install slurmctld slurmd slurm-client munge"
    if os.geteuid():
        return "only root can start the tests' own SLURM"
    if socket.gethostbyname(socket.gethostname()) != "127.0.0.1":
        return "the host name must resolve to 127.0.0.1, so that SLURM stays on loopback"
    return None


def free_ports(count):
    with ExitStack() as stack:
        servers = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [str(server.getsockname()[1]) for server in servers]


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    if reason := why_no_slurm():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
    folder = tmp_path_factory.mktemp("slurm")
    clean = {"PATH": os.environ["PATH"]}
    subprocess.run(["bash", CLUSTER, "up", folder, *free_ports(3)], env=clean, check=True)
    yield folder / "slurm.conf"
    subprocess.run(["bash", CLUSTER, "down", folder], env=clean, check=True)


@pytest.fixture(scope="session")
def local_run(tmp_path_factory):
    """The result that every cluster run must equal. It also compiles the kernels for them."""
    path = tmp_path_factory.mktemp("local") / "study.toml"
    path.write_text(STUDY)
    return simulate.run(path)


@pytest.fixture
def blank_site(monkeypatch, tmp_path, tmp_path_factory):
    """Hide the user's own cluster and Dask configuration from every command of the test."""
    for name in list(os.environ):
        if name.startswith(("SLURM_", "SBATCH_", "SQUEUE_", "SCANCEL_", "DASK_")):
            monkeypatch.delenv(name)
    home = tmp_path_factory.mktemp("home")
    kernels = os.environ.get("GMPP_CACHE_DIR") or platformdirs.user_cache_dir("gmpp")
    monkeypatch.setenv("GMPP_CACHE_DIR", kernels)
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("DASK_ROOT_CONFIG", str(home))
    monkeypatch.setenv("DASK_JOBQUEUE__SLURM__INTERFACE", "lo")
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=":")
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def configure(monkeypatch, blank_site):
    """Return a function that sets `jobqueue.slurm` settings, as a site would."""

    def configure(**settings):
        for key, value in settings.items():
            monkeypatch.setenv(f"DASK_JOBQUEUE__SLURM__{key.upper()}", repr(value))

    return configure


@pytest.fixture
def sweep(cluster, local_run, blank_site, monkeypatch, tmp_path):
    monkeypatch.setenv("SLURM_CONF", str(cluster))
    sweep = Sweep(tmp_path, local_run)
    yield sweep
    print(sweep.log())  # which pytest shows if the test has failed
    Fork.end_all()
    wait_until(lambda: slurm("scancel", "--user=root") or not queue())


@pytest.fixture
def go_on(sweep, monkeypatch, tmp_path_factory):
    """Stop each worker after its first block, and return a function that lets them go on."""
    (hold := tmp_path_factory.mktemp("hold") / "hold").touch()
    monkeypatch.setenv("DASK_DISTRIBUTED__WORKER__PRELOAD", repr([ONE_BLOCK.format(str(hold))]))
    return hold.unlink
