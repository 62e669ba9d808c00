"""Small studies, and ways to run and compare them."""

import json
import re
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import xarray as xr

from simulate.store import checkpoints
from simulate.study.read import read_study
from simulate.sweep.compute import compute

STORED = Path(__file__).parent / "stored"

SHORT = {"length": 60, "generators": 2, "min_segment": 10, "max_segment": 25, "dimension": 3}

#: About 3 s of work, in about 20 blocks.
LONGER = {
    "grid": {
        "scheme": ["start", "decaying_past"],
        "alpha": ["1/(t+1)", "1/100", "1/500"],
        "seed": {"start": 1, "count": 80},
    }
}


def short(fixed=(), **grid):
    kept = {name: value for name, value in SHORT.items() if name not in grid}
    return {"grid": grid, "fixed": kept | dict(fixed)}


def saved(tables, name="study.toml"):
    """Write a study file, and return its name."""
    lines = []
    for title, table in tables.items():
        lines += [f"[{title}]", *(f"{key} = {json.dumps(value)}" for key, value in table.items())]
    Path(name).write_text(re.sub(r'"(start|count)":', r"\1 =", "\n".join(lines)))
    return name


def start(*arguments, **options):
    """Start `gmpp` as a process of its own."""
    command = [sys.executable, "-m", "simulate.cli", *map(str, arguments)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(command, text=True, **pipes, **options)


def wait_for_checkpoints(process, count, output="results.nc"):
    while len(list(Path(f"{output}.parts").glob("*.npz"))) <= count:
        assert process.poll() is None, process.communicate()
        time.sleep(0.01)


def leave_checkpoints(tables, *blocks, output="results.nc"):
    """Leave what a run leaves if it is killed after these blocks of cells."""
    study = read_study(tables)
    checkpoints.announce(Path(output), study)
    for cells in blocks:
        checkpoints.save(Path(output), *compute(study, np.asarray(cells)))


def computed(stderr):
    """Return how many cells a run says that it computed."""
    return sum(int(n.replace(",", "")) for n in re.findall(r"Computing ([\d,]+) cell", stderr))


def assert_same(first, second):
    """Assert that two results, or their files, hold the same labels and bits."""
    results = [r if isinstance(r, xr.Dataset) else xr.load_dataset(r) for r in (first, second)]
    if results[0].attrs.get("data") != results[1].attrs.get("data"):
        results = [r.drop_vars("digest") for r in results]  # which also covers the data's source
    xr.testing.assert_equal(*results)
