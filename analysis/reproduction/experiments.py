"""The study's five experiments: what to run for each, and how the results meet its figures."""

from dataclasses import dataclass
from importlib import resources
from typing import Any

import pandas as pd
import xarray as xr

AXES = ["noise", "scheme", "weight", "alpha", "window"]
VERSIONS = ["published", "recomputed", "corrected"]
FOUR_SEEDS, ONE_SEED = (101, 102, 103, 104), (102,)


@dataclass(frozen=True)
class Experiment:
    """One of the study's tables. Its figure lists `rows` down the side, and colours `by`."""

    name: str
    title: str
    rows: tuple[str, ...]
    by: str
    seeds: tuple[int, ...]

    def published(self) -> pd.DataFrame:
        """The settings that the study tried, each with its `published` regret."""
        with (resources.files(__package__) / "published.csv").open(encoding="utf-8") as file:
            return pd.read_csv(file).loc[lambda figures: figures.experiment == self.name]

    def study(self) -> dict[str, Any]:
        """The smallest grid that holds those settings, as the tables of a study file."""
        figures = self.published()
        grid = {axis: figures[axis].unique().tolist() for axis in AXES}
        return {"grid": grid | {"seed": list(self.seeds)}}

    def compare(self, results: xr.Dataset) -> pd.DataFrame:
        """The published figures, with the study's metric `recomputed` and regret `corrected`."""
        metrics = results[["published_regret", "regret"]].mean("seed", skipna=False)
        ours = metrics.reset_coords(drop=True).to_dataframe(AXES)
        ours = ours.rename(columns={"published_regret": "recomputed", "regret": "corrected"})
        return self.published().assign(seeds=len(self.seeds)).join(ours, on=AXES)


EXPERIMENTS = (
    Experiment("noise", "Noise", ("noise",), "scheme", FOUR_SEEDS),
    Experiment("weight", "Prior weights", ("weight",), "scheme", FOUR_SEEDS),
    Experiment("alpha", "Mixing coefficients", ("alpha",), "weight", FOUR_SEEDS),
    Experiment("window", "Windows", ("scheme", "weight"), "window", ONE_SEED),
    Experiment("gamma", "The exponent γ of the past schemes", ("scheme",), "weight", ONE_SEED),
)
