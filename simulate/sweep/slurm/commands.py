"""Calling SLURM's commands, undisturbed by the variables of the job that the driver is in."""

import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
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


@contextmanager
def watchdog(name: str, key: Path) -> Iterator[None]:
    """Have the jobs cancelled and the key deleted even if this process is killed outright.

    A shell waits for its input to close, which happens when this process dies.
    """
    script = 'read -r _; rm -f "$0"; exec "$@"'
    command = ["sh", "-c", script, str(key), *_about(name, "scancel")]
    with subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True) as shell:
        # After an interrupt the shell is left to act, as a second may cut the clean-up short.
        try:
            yield
        except Exception:
            shell.kill()
            raise
        shell.kill()


def _about(name: str, program: str) -> list[str]:
    return isolated([program, f"--user={os.getuid()}", f"--name={name}"])


def _run(program: str, *arguments: str, name: str) -> str:
    command = [*_about(name, program), *arguments]
    try:
        done = subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT)
    except subprocess.TimeoutExpired:
        raise SlurmError(f"{program} gave no answer in {TIMEOUT:.0f} s") from None
    if done.returncode:
        raise SlurmError(done.stderr.strip())
    return done.stdout
