"""Hold `auto` to its goals: near the Bayes limit, and level with the best rival in every world.

    gmpp run worlds -o worlds.nc
    python -m benchmarks.worlds worlds.nc    # several minutes
    python -m benchmarks.worlds --quick      # 4 seeds, and only the newest expert as a rival

The result file names each world's best rivals, which then run again on 50 seeds.
"""

import argparse
import itertools
import logging
import pickle
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import analysis
import simulate
from benchmarks.measuring import fastest, show
from simulate.core import processes
from simulate.study.parameters import defaults
from simulate.study.read import read_study
from simulate.study.worlds import WORLDS
from simulate.sweep.compute import compute

#: The constants of `auto` were chosen on seeds 5000–5039.
FIRST_SEED = 9101
HARDER, NOISES, WINDOWS = list(WORLDS)[1:], [1, 5], [18, 25, 35, 60]
SETTINGS = ["algorithm", "expert", "window", "scheme"]


def excess_losses(seeds: range, **grid: list[Any]) -> pd.Series:
    """Sweep a grid as the study `worlds` does, and return the mean for each of its settings."""
    grid = {"seed": list(seeds), "weight": ["power(0.5)"], **grid}
    losses = simulate.run({"grid": grid, "fixed": {"rule": "adaptive"}})["excess_loss"]
    return losses.mean("seed", skipna=False).to_series()


def near_the_limit(seeds: range) -> None:
    print("auto ÷ bayes")
    losses = excess_losses(seeds, algorithm=["auto", "bayes"], noise=[1, 5, 10])
    for noise, goal in {1: 1.2, 5: 1.7, 10: 2.5}.items():
        auto, bayes = losses.xs(noise, level="noise").groupby("algorithm").mean()[["auto", "bayes"]]
        show(f"noise {noise}: {auto:,.0f} ÷ {bayes:,.0f}", auto / bayes, "×", goal)


def finalists(study: pd.Series, world: str, noise: float) -> Iterator[dict[str, Any]]:
    """Yield the best settings of the two best algorithms, other than those that always run."""
    losses = study.xs((world, noise), level=["world", "noise"]).sort_values().reset_index()
    others = losses[~losses["algorithm"].isin(["auto", "bayes"])]
    others = others[(others["algorithm"] != "newest") | (others["expert"] == "growing")]
    yield from others.drop_duplicates("algorithm")[SETTINGS][:2].to_dict("records")


def in_harder_worlds(seeds: range, results: Path | None) -> None:
    study = analysis.load(results)["excess_loss"].mean("seed").to_series() if results else None
    everywhere = {"world": HARDER, "noise": NOISES}
    autos, runs, rollings = (
        excess_losses(seeds, **everywhere, **grid).groupby(["world", "noise"]).min()
        for grid in (
            {"algorithm": ["auto"]},
            {"algorithm": ["newest"], "expert": ["run"]},
            {"algorithm": ["newest"], "window": WINDOWS},
        )
    )
    print("auto ÷ the best rival, and ÷ the best rolling regression")
    for world, noise in itertools.product(HARDER, NOISES):
        auto, rolling = autos[world, noise], rollings[world, noise]
        rivals = {"newest, run": runs[world, noise], "newest, linear": rolling}
        for settings in [] if study is None else finalists(study, world, noise):
            grid = {name: [label] for name, label in settings.items()}
            loss = excess_losses(seeds, world=[world], noise=[noise], **grid).item()
            rivals["{algorithm}, {expert}".format(**settings)] = loss
        best = min(rivals, key=rivals.__getitem__)
        show(f"{world}, noise {noise}: {auto:,.0f} ÷ {best}", auto / rivals[best], "×", 1.1)
        show("", auto / rolling, "×", 1)


def costs() -> None:
    print("Time and memory")
    cell = read_study({"fixed": {"algorithm": "auto"}})
    show("a default cell", fastest(lambda: compute(cell, np.arange(1))), "s", 0.3)

    series = processes.draw(defaults(own=False) | {"length": 20_000})
    x, y = pd.DataFrame(series.signals), series.responses
    model, rows = simulate.Forecaster(), list(zip(x[:2000].to_dict("records"), y, strict=False))

    def stream() -> None:
        for row, response in rows:
            model.predict_one(row)
            model.learn_one(row, response)

    show("a stream's forecast and update, 10 features", fastest(stream) / 2, "ms", 0.5)
    before = len(pickle.dumps(model))
    model.forecast_many(x, y)
    growth = len(pickle.dumps(model)) / before
    show(f"growth of its {before:,} bytes in 20,000 more rows", growth, "×", 1.01)
    wide = processes.draw(defaults(own=False) | {"dimension": 200, "lower": -400, "upper": 400})
    x, y = pd.DataFrame(wide.signals), wide.responses
    seconds = fastest(lambda: simulate.Forecaster().forecast_many(x, y), 1)
    show("a row with 200 features", seconds / len(y) * 1000, "ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("results", nargs="?", type=Path, help="a result of the study `worlds`")
    parser.add_argument("--quick", action="store_true", help="4 seeds instead of 50")
    args = parser.parse_args()
    logging.getLogger("gmpp").setLevel(logging.WARNING)
    seeds = range(FIRST_SEED, FIRST_SEED + (4 if args.quick else 50))
    costs()
    near_the_limit(seeds)
    in_harder_worlds(seeds, args.results)


if __name__ == "__main__":
    main()
