"""Time reading users' files, forecasting far ahead, and sweeping many series.

    python -m benchmarks.own_data

It takes under a minute, once the kernels are compiled.
"""

import contextlib
import functools
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.measuring import fastest, measure, show, sweep
from simulate.data import read_series

ROWS, SERIES = 200_000, 3000


def reading(frame: pd.DataFrame) -> None:
    print(f"read_series, {ROWS:,} rows of a time and 10 numbers")
    frame.to_parquet("plain.parquet")
    frame.to_csv("plain.csv", index=False)
    frame.to_csv("commas.csv", sep=";", decimal=",", date_format="%d.%m.%Y %H:%M", index=False)
    for name, kind in {
        "plain.parquet": "Parquet",
        "plain.csv": "CSV",
        "commas.csv": "CSV with decimal commas and day-first dates",
    }.items():
        show(kind, fastest(functools.partial(read_series, name, "y"), 2), "s")


def far_ahead(frame: pd.DataFrame) -> None:
    print("gmpp forecast --horizon 168 --interval 80,95, on hours")
    command = "forecast", "hours.csv", "--target=y", "--horizon=168", "--interval=80,95"
    for rows in (600, 50_000):
        frame[["time", "y"]][:rows].to_csv("hours.csv", index=False)
        show(f"{rows:,} rows", min(measure(*command) for _ in range(2)).seconds, "s")


def many_series(values: np.ndarray) -> None:
    print(f"{SERIES:,} series of 60 months in one file, with 2 settings")
    months = pd.date_range("2010", periods=60, freq="MS")
    index = pd.MultiIndex.from_product([range(SERIES), months], names=["shop", "month"])
    pd.DataFrame({"y": values[: len(index)]}, index).to_csv("long.csv")
    Path("long.toml").write_text(
        '[data]\npath = "long.csv"\ntarget = "y"\nby = "shop"\n'
        "[grid]\nwindow = [10, 20]\n[fixed]\nwarmup = 20\n"
    )
    show("gmpp run, on one worker", sweep("long.toml", repeats=2).seconds, "s")
    show("gmpp table --tuned", measure("table", "results.nc", "--tuned").seconds, "s")


def main() -> None:
    values = np.random.default_rng(0).normal(size=(ROWS, 10)).cumsum(axis=0).round(4)
    frame = pd.DataFrame(values, columns=[*"abcdefghi", "y"])
    frame.insert(0, "time", pd.date_range("2000", periods=ROWS, freq="h"))
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        reading(frame)
        far_ahead(frame)
        many_series(values[:, 0])


if __name__ == "__main__":
    main()
