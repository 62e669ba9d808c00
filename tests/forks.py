"""Real processes that start in no time, and wait at a chosen block for as long as a test needs."""

import itertools
import multiprocessing
import os
import signal
import sys
import tempfile
import time
from multiprocessing import forkserver
from pathlib import Path

import pytest

from simulate import cli
from simulate.sweep import compute, plan

PATIENCE = 180  # seconds
_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(["pytest", "tests.warm", "tests.forks"])


def wait_until(condition, pause=0.02):
    """Return the condition's first true value."""
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(pause)
    return value


class Fork:
    """A process that calls a function. With `blocks`, it computes so many and then waits."""

    started = []  # noqa: RUF012

    def __init__(self, function, *arguments, blocks=None):
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("PYTHONPATH", str(Path(__file__).parents[1]), prepend=os.pathsep)
            forkserver.ensure_running()
        self._folder = tempfile.TemporaryDirectory()
        self._log, self._gate = Path(self._folder.name, "log"), Path(self._folder.name, "gate")
        self._log.touch()
        setting = dict(os.environ), self._log, self._gate, blocks, plan.SHORTEST
        self._process = _CONTEXT.Process(target=_call, args=(function, arguments, *setting))
        self._process.start()
        self.pid = self._process.pid
        self.started.append(self)

    @property
    def log(self):
        """Return all that it has printed."""
        return self._log.read_text()

    def waiting(self):
        """Return once it has computed its `blocks`."""
        wait_until(lambda: self._gate.exists() or not self._process.is_alive())
        assert self._gate.exists(), self.log
        return self

    def go_on(self):
        self._gate.unlink()

    def send_signal(self, number):
        os.kill(self.pid, number)

    def poll(self):
        """Return the exit status, or None while it runs."""
        return self._process.exitcode

    def wait(self):
        """Return the exit status."""
        self._process.join(PATIENCE)
        return self._process.exitcode

    @classmethod
    def end_all(cls):
        while cls.started:
            fork = cls.started.pop()
            fork._process.kill()
            fork.wait()
            fork._folder.cleanup()


def command(*arguments, blocks=None):
    """Start `gmpp`."""
    return Fork(cli.main, [*map(str, arguments)], blocks=blocks)


def _call(function, arguments, environment, log, gate, blocks, shortest):
    os.setsid()
    os.environ.clear()
    os.environ.update(environment)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    for stream in 1, 2:
        os.dup2(os.open(log, os.O_WRONLY | os.O_APPEND), stream)
    real, count = compute.compute, itertools.count()

    def gated(*block):
        if next(count) == blocks:
            gate.touch()
            wait_until(lambda: not gate.exists())
        return real(*block)

    compute.compute, plan.SHORTEST = gated, shortest
    sys.exit(function(*arguments))


@pytest.fixture(autouse=True)
def forking(monkeypatch):
    """For a module to import: cut even a tiny study into blocks, and leave no process behind."""
    monkeypatch.setattr(plan, "SHORTEST", 0)
    yield
    Fork.end_all()
