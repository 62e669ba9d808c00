"""A sweep across a network whose links fail, compared bit for bit with a local run.

    python -m benchmarks.network        # as root, with the SLURM that tests/slurm needs

The driver and each of two workers get a network namespace. Those are joined by veth pairs, with no
route out, and are removed at the end. SLURM itself runs inside the driver's. One worker cannot see
the checkpoints' folder. Its link is cut for less than the 30 s after which Dask gives up on a
connection, and then the other's for longer.
"""

import contextlib
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import xarray as xr

from benchmarks.measuring import GMPP, study_file, sweep

CLUSTER = Path(__file__).parents[1] / "tests" / "slurm" / "cluster.sh"
NAME, INTERFACE = f"gmpp-{os.getpid()}", "ib0"
#: Starts a worker job's Python on the first node that has none. Node 1 has a folder of its own.
ON_A_NODE = f"""#!/bin/bash
for node in 1 2; do exec 9>node$node.lock; flock -n 9 && break; done
exec ip netns exec {NAME}-$node bash -c \\
  '[ $0 = 2 ] || mount -t tmpfs none far.nc.parts; exec {sys.executable} "$@"' $node "$@"
"""
#: Makes the run outlast the cuts, during which the file `slowly` exists.
SLOWLY = """
import os, time
from simulate.sweep import compute
def slowly(*block, real=compute.compute):
    time.sleep(os.path.exists("slowly"))
    return real(*block)
compute.compute = slowly
"""


def ip(node: int, words: str) -> None:
    subprocess.run(["ip", "-n", f"{NAME}-{node}", *words.split()], check=True)


@contextlib.contextmanager
def network() -> Iterator[list[str]]:
    """Join nodes 1 and 2 to node 0, start SLURM there, and yield what runs a command there."""
    with contextlib.ExitStack() as stack:
        for node in range(3):
            subprocess.run(["ip", "netns", "add", f"{NAME}-{node}"], check=True)
            stack.callback(subprocess.run, ["ip", "netns", "delete", f"{NAME}-{node}"])
            if node:
                ip(0, f"link add to{node} type veth peer {INTERFACE} netns {NAME}-{node}")
                ip(0, f"link set to{node} master {INTERFACE} up")
            else:
                ip(0, f"link add {INTERFACE} type bridge")
            ip(node, f"address add 192.0.2.{node + 1}/24 dev {INTERFACE}")
            ip(node, f"link set {INTERFACE} up")
            ip(node, "link set lo up")
        there = ["nsenter", f"--net=/run/netns/{NAME}-0"]  # `ip netns exec` hides the cgroups
        subprocess.run([*there, "bash", CLUSTER, "up", "slurm", "6817", "6818", "6819"], check=True)
        stack.callback(subprocess.run, [*there, "bash", CLUSTER, "down", "slurm"])
        yield there


def sent_by(node: int) -> int:
    command = ["ip", "netns", "exec", f"{NAME}-{node}", "cat"]
    return int(
        subprocess.check_output([*command, f"/sys/class/net/{INTERFACE}/statistics/tx_bytes"])
    )


def across(study: str, there: list[str]) -> None:
    """Run the study on the two workers, and cut their links meanwhile."""
    (python := Path("on-a-node").absolute()).write_text(ON_A_NODE)
    python.chmod(0o755)
    Path("slowly").touch()
    site = {"INTERFACE": INTERFACE, "CORES": "1", "PYTHON": str(python)}
    environment = {key: value for key, value in os.environ.items() if not key.startswith("S")}
    environment |= {f"DASK_JOBQUEUE__SLURM__{key}": value for key, value in site.items()}
    environment |= {"DASK_DISTRIBUTED__WORKER__PRELOAD": repr([SLOWLY])}
    environment |= {"SLURM_CONF": str(Path("slurm/slurm.conf").absolute())}
    command = [*there, GMPP, "run", study, "-o", "far.nc", "--slurm", "--jobs", "2"]
    with subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL) as run:

        def wait_until(condition: Callable[[], bool]) -> None:
            while not condition():
                assert run.poll() is None, "the run ended before its links were cut"
                time.sleep(0.2)

        try:
            wait_until(lambda: sent_by(1) > 200_000 and sent_by(2) > 15_000)
            for node, seconds in (1, 10), (2, 45):
                print(f"Cutting node {node} off for {seconds} s.", flush=True)
                ip(0, f"link set to{node} down")
                time.sleep(seconds)
                ip(0, f"link set to{node} up")
                sent = sent_by(node)
                wait_until(lambda node=node, sent=sent: sent_by(node) > sent + 15_000)
                print(f"Node {node} is at work again.", flush=True)
            Path("slowly").unlink()
            assert run.wait() == 0
        finally:
            run.terminate()


def main() -> None:
    with TemporaryDirectory() as folder, contextlib.chdir(folder):
        study = study_file({"alpha": [f"1/{k}00" for k in range(1, 41)], "seed": range(300)})
        sweep(study, workers=2)
        with network() as there:
            across(study, there)
        near, far = map(xr.load_dataset, ("results.nc", "far.nc"))
        same = all(near[name].values.tobytes() == far[name].values.tobytes() for name in near)
        left = [path.name for path in Path().glob("far.nc.*")]
    print(f"The same bits as the local run: {same}. Left behind: {left or 'nothing'}.")
    sys.exit(not same or bool(left))


if __name__ == "__main__":
    main()
