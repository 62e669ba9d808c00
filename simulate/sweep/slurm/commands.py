"""Calling SLURM's commands, undisturbed by the variables of the job that the driver is in."""

import os
import subprocess
from typing import NamedTuple

TIMEOUT = 120.0  # seconds; SLURM's commands retry by themselves for about half of that

#: These variables would outrank a worker's directives, or filter what `squeue` and `scancel` see.
_PREFIXES = ("SLURM_", "SBATCH_", "SQUEUE_", "SCANCEL_")
#: But these say how to reach the controller.
_NEEDED = ("SLURM_CONF", "SLURM_CONF_SERVER", "SLURM_JWT")
_OVER = (
    "BOOT_FAIL CANCELLED COMPLETED DEADLINE FAILED NODE_FAIL OUT_OF_MEMORY PREEMPTED TIMEOUT GONE"
)


class SlurmError(Exception):
    """A command failed. The message is SLURM's own."""


class State(NamedTuple):
    """What `squeue` says of a job. The default is for one that SLURM has forgotten."""

    name: str = "GONE"
    reason: str = "None"

    @property
    def is_over(self) -> bool:
        return self.name in _OVER.split()


def isolated(command: list[str]) -> list[str]:
    """Return a command line that runs `command` without the driver's SLURM variables."""
    names = [name for name in os.environ if name.startswith(_PREFIXES) and name not in _NEEDED]
    return ["env", *(f"-u{name}" for name in names), *command]


def states(name: str) -> dict[str, State]:
    """Return the state of each job of this name, by id."""
    listing = _run("squeue", "--all", "--noheader", "--states=all", "--format=%i|%T|%r", name=name)
    rows = (line.split("|", 2) for line in listing.splitlines())
    return {job: State(state, reason) for job, state, reason in rows}


def cancel(name: str, *ids: str) -> None:
    """Cancel all jobs of this name, or only those with these ids."""
    _run("scancel", *ids, name=name)


def _run(program: str, *arguments: str, name: str) -> str:
    command = isolated([program, f"--user={os.getuid()}", f"--name={name}", *arguments])
    try:
        done = subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT)
    except subprocess.TimeoutExpired:
        raise SlurmError(f"{program} gave no answer in {TIMEOUT:.0f} s") from None
    if done.returncode:
        raise SlurmError(done.stderr.strip())
    return done.stdout
