"""The checks of the method that take too long for the tests. docs/method.md has their figures.

python -m benchmarks.accuracy [--published CSV] [CHECK ...]
"""

import argparse
import logging
from pathlib import Path

import numpy as np
from distributed import Client

import simulate
from simulate.study.read import read_study
from simulate.sweep import clusters
from tests.core.measures import published_differences, scaled_normalisers


def published(client: Client, path: Path) -> None:
    """Compare `published_regret` with the 2024 study's single runs."""
    differences = published_differences(path, client)
    print(f"{len(differences)} published runs: greatest difference {differences.max():.4f}")


def bound(client: Client) -> None:
    """Check Z ≤ e^(−ηh) at every step, in a ninth of the demo's cells, and the bound in all."""
    study = read_study("demo")
    groups = np.arange(study.cells).reshape(-1, study.group_size)
    ratios = np.concatenate([scaled_normalisers(study, cells).ravel() for cells in groups[::9]])
    print(f"Z e^(ηh) − 1 over {len(ratios):,} steps: at most {ratios.max() - 1:.1e}")
    results = simulate.run(study, client=client)
    shares = (results.regret / results.regret_bound).values
    print(
        f"regret / regret_bound over {shares.size:,} cells: "
        f"median {np.median(shares):.3f}, at most {shares.max():.3f}"
    )


def adaptive(client: Client) -> None:
    """Compare the adaptive rule with the study's best setting, on seeds it was not tuned on."""
    grid = {"noise": [1, 5, 10], "seed": range(9001, 9051), "weight": ["power(0.5)"]}
    ours = {"rule": ["adaptive"], "window": [20], "scheme": ["start", "uniform_past"]}
    theirs, adapted = (
        simulate.run({"grid": cells}, client=client).excess_loss.mean("seed").squeeze(drop=True)
        for cells in (grid, grid | ours)
    )
    table = adapted.to_pandas().assign(study=theirs, ratio=theirs / adapted.min("scheme"))
    print("Mean excess_loss: adaptive with each scheme, the study's best, and their ratio")
    print(table.round(1))


def pools(client: Client) -> None:
    """Measure what a pool costs in `master_loss` on long series."""
    tuned = {"window": 20, "rule": "adaptive", "weight": "power(0.5)"}
    for fixed in ({}, tuned, {"rule": "adaptive"}):
        grid = {
            "noise": [1, 5],
            "scheme": ["start", "uniform_past"],
            "keep": ["spread", "newest"],
            "pool": [0, 128, 256, 512, 2048],
            "seed": range(9301, 9351),
        }
        results = simulate.run({"grid": grid, "fixed": fixed | {"length": 12_000}}, client=client)
        loss = results.master_loss.squeeze(drop=True).transpose(*grid)
        extra = 100 * (loss.drop_sel(pool=0) / loss.sel(pool=0, drop=True) - 1)
        by_seed = extra.to_series().groupby([name for name in grid if name != "seed"], sort=False)
        print(f"master_loss above that with no limit, in percent, with {fixed or 'the defaults'}")
        print(by_seed.agg(["mean", "max"]).unstack("pool").round(1).to_string())


def main() -> None:
    checks = {check.__name__: check for check in (bound, adaptive, pools)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checks", nargs="*", default=checks, help=f"any of {', '.join(checks)}")
    parser.add_argument(
        "--published",
        type=Path,
        default=Path(__file__).parents[1] / "tests/core/published_seed_102.csv",
        help="the study's single runs (default: the tests' sample)",
    )
    arguments = parser.parse_args()
    for name in set(arguments.checks) - checks.keys():
        parser.error(f"there is no check {name!r}")
    logging.disable(logging.INFO)
    with clusters.local(None) as workers:
        published(workers.client, arguments.published)
        for name in arguments.checks:
            checks[name](workers.client)


if __name__ == "__main__":
    main()
