"""Merging a million cells, and looking at a large sweep that has only begun.

    python -m benchmarks.store

The stored values are one computed block, repeated: what is timed does not depend on them.
"""

import os
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from benchmarks.measuring import measure, show
from simulate.store import checkpoints
from simulate.store.layout import piece_size
from simulate.store.publish import publish
from simulate.study.read import read_study
from simulate.study.study import Study
from simulate.sweep.compute import compute

MASTERS = {
    "scheme": ["start", "uniform_past", "decaying_past", "increasing_past"],
    "weight": [f"power(1.{k})" for k in range(1, 6)],
    "alpha": [f"1/{k}00" for k in range(1, 6)],
}


def study_of(seeds: range, **grid: Any) -> Study:
    return read_study({"grid": MASTERS | {"seed": seeds} | grid, "fixed": {"length": 200}})


def leave_checkpoints(output: Path, study: Study, starts: range, groups: int) -> None:
    """Store blocks of so many groups of cells."""
    index, values = compute(study, np.arange(study.group_size))
    values = {name: np.concatenate([rows] * groups) for name, rows in values.items()}
    checkpoints.announce(output, study)
    for start in starts:
        cells = start + np.arange(groups * study.group_size)
        checkpoints.save(
            output, replace(index, cells=cells, failure=np.full(len(cells), -1)), values
        )


def merging() -> None:
    print("Merging two results of 500,000 cells, with curves of 100 points")
    for name, first in {"a.nc": 0, "b.nc": 5000}.items():
        study = study_of(range(first, first + 5000))
        assert 40 * study.group_size <= piece_size(study)
        leave_checkpoints(Path(name), study, range(0, study.cells, 40 * study.group_size), 40)
        publish(Path(name), study, False, ())
    usage = measure("merge", "a.nc", "b.nc", "-o", "all.nc")
    show("time", usage.seconds, "s", 10)
    show("processor time", usage.cpu_seconds, "s")
    show("memory", usage.megabytes, "MB", 1000)
    show("file", Path("all.nc").stat().st_size / 1e6, "MB")
    for name in ("a.nc", "b.nc", "all.nc"):
        Path(name).unlink()


def looking() -> None:
    print("A sweep of 20 million cells, with 2,000 done in 20 scattered blocks")
    study = study_of(range(20_000), noise=range(1, 11))
    leave_checkpoints(Path("big.nc"), study, range(0, study.cells, study.cells // 20), 1)
    usage = measure("status", "big.nc", "--snapshot", "partial.nc")
    show("gmpp status --snapshot", usage.seconds, "s", 5)
    show(
        "its file, which is also a table's temporary one",
        Path("partial.nc").stat().st_size / 1e6,
        "MB",
        20,
    )
    usage = measure("table", "big.nc", "--where", "seed=0")
    show("gmpp table", usage.seconds, "s", 5)
    show("its processor time", usage.cpu_seconds, "s")
    show("its memory", usage.megabytes, "MB", 1000)


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        os.chdir(folder)
        looking()
        merging()
