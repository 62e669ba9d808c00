"""Compare with an earlier version: the numbers of its built-in studies, and the time of `full`.

git worktree add ../released 6cf7b4f
python -m benchmarks.release ../released
"""

import argparse
import contextlib
import tempfile
from pathlib import Path

import numpy as np
import xarray as xr

from benchmarks.measuring import show, sweep

STUDIES = ("demo", "claims", "scale", "rate", "arma", "length", "co2")


def difference(first: xr.Dataset, second: xr.Dataset) -> float:
    """Return the greatest difference in any metric, as a share of its size or of the loss."""
    worst = 0.0
    for name in first.data_vars.keys() - {"status", "segment_start"}:
        assert (first[name].isnull() == second[name].isnull()).all(), name
        scale = np.maximum(abs(first[name]), first.master_loss)
        worst = max(worst, (abs(first[name] - second[name]) / scale).max().fillna(0).item())
    return worst


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("source", type=Path, help="a checkout of the earlier version")
    parser.add_argument("studies", nargs="*", default=[*STUDIES, "full"])
    args = parser.parse_args()
    versions = [
        {"PYTHONPATH": str(path.resolve())} for path in (args.source, Path(__file__).parents[1])
    ]
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        Path("one.toml").write_text("[grid]\nseed = [1]")
        for environment in versions:
            sweep("one.toml", **environment)  # which compiles
        for name in args.studies:
            runs = [
                (sweep(name, 2, **version).seconds, xr.load_dataset("results.nc"))
                for version in versions
            ]
            (before, old), (now, new) = runs
            show(f"{name}: greatest difference", difference(old, new), "", 1e-9)
            goal = 1.3 if name == "full" else None
            show(f"  {now:.1f} s against {before:.1f} s: faster by", before / now, "×", goal, True)


if __name__ == "__main__":
    main()
