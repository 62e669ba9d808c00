"""What the built-in processes share: segments, each drawn by one of a few linear generators."""

import functools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from simulate.core.processes.worlds import PLAIN, World, draw_slopes
from simulate.core.series import Series


@dataclass(frozen=True)
class Recipe:
    """The parameters that every built-in process reads."""

    seed: int
    noise: float
    length: int
    generators: int
    dimension: int
    min_segment: int
    max_segment: int
    lower: float
    upper: float
    world: World = PLAIN

    @property
    def horizon(self) -> int:
        """Return the length of the longest series that these settings allow."""
        return self.generators * self.max_segment + self.length


class Regimes(NamedTuple):
    """The generator and the size of each segment, priming segments first, and the slopes."""

    generators: list[int]
    sizes: list[int]
    slopes: np.ndarray


class Law(NamedTuple):
    """All that there is to know of a plain linear series, except where it switches and to what."""

    recipe: Recipe
    slopes: np.ndarray


def draw_regimes(recipe: Recipe, random: np.random.RandomState) -> Regimes:
    """Draw the segments, and then the slopes. The order of the draws is part of the method."""
    count, size_range = recipe.generators, (recipe.min_segment, recipe.max_segment + 1)
    regimes, sizes = list(range(count)), random.randint(*size_range, size=count).tolist()
    missing = recipe.length
    while missing:
        regime = regimes[-1]
        while count > 1 and regime == regimes[-1]:
            regime = random.randint(count)
        regimes.append(regime)
        sizes.append(min(random.randint(*size_range), missing))
        missing -= sizes[-1]
    return Regimes(regimes, sizes, draw_slopes(random, count, recipe.dimension))


def as_series(
    recipe: Recipe,
    regimes: Regimes,
    random: np.random.RandomState,
    rows: tuple[np.ndarray, ...],
    law: Law | None = None,
) -> Series:
    """Add the outliers to signals, responses and their true means, and the segments and bounds."""
    (signals, responses, means), world, bounds = rows, recipe.world, (recipe.lower, recipe.upper)
    responses, truth = world.with_outliers(random, responses, means, bounds)
    true_quantile = functools.partial(world.quantile, means, recipe.noise, bounds)
    edges = np.cumsum(regimes.sizes)[recipe.generators - 1 :]
    lower, upper = (np.broadcast_to(float(bound), len(responses)) for bound in bounds)
    extent = int(edges[0]), recipe.horizon, recipe.length
    return Series(signals, responses, lower, upper, *extent, edges, truth, true_quantile, law)


def dot(signals: np.ndarray, slopes: np.ndarray) -> np.ndarray:
    """Return x · slopes. Not by BLAS, whose last bits depend on its number of threads."""
    return np.einsum("...j,...j", signals, slopes)


def inside(recipe: Recipe, responses: np.ndarray) -> np.ndarray:
    """Say which responses lie within the bounds."""
    return (recipe.lower < responses) & (responses < recipe.upper)
