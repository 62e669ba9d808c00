"""Linear regimes with independent errors: the 2024 study's series."""

import numpy as np

from simulate.core import parts
from simulate.core.processes.switching import Law, Recipe, as_series, dot, draw_regimes, inside
from simulate.core.processes.worlds import PLAIN
from simulate.core.series import Series

#: A segment fails after this many draws for each row that it needs.
_PATIENCE = 2000


@parts.process
def linear(random: np.random.RandomState, *, recipe: Recipe) -> Series:
    """Draw independent errors, and drop the rows that leave the bounds."""
    regimes = draw_regimes(recipe, random)
    count = sum(regimes.sizes)
    rows = np.empty((count, recipe.dimension)), np.empty(count), np.empty(count)
    start = 0
    for slopes in recipe.world.slopes(random, *regimes):
        _fill_segment(recipe, random, slopes, [column[start:] for column in rows])
        start += len(slopes)
    law = Law(recipe, regimes.slopes) if recipe.world == PLAIN else None
    return as_series(recipe, regimes, random, rows, law)


def _fill_segment(
    recipe: Recipe, random: np.random.RandomState, slopes: np.ndarray, rows: list[np.ndarray]
) -> None:
    """Draw a whole segment again and again, until each of its steps has a row within the bounds."""
    world, size = recipe.world, len(slopes)
    missing = np.arange(size)
    for _ in range(_PATIENCE * max(1, 20 // size)):
        signals = random.normal(0, 1, (size, recipe.dimension))
        means = dot(world.curved(signals), slopes)
        responses = means + world.errors(random, recipe.noise, size)
        good = inside(recipe, responses)
        if world.drift or world.transition:  # a row suits only the step whose slopes it has
            kept = steps = missing[good[missing]]
            missing = missing[~good[missing]]
        else:
            kept = np.flatnonzero(good)[: len(missing)]
            steps, missing = missing[: len(kept)], missing[len(kept) :]
        for column, drawn in zip(rows, (signals, responses, means), strict=True):
            column[steps] = drawn[kept]
        if not len(missing):
            return
    raise ValueError(
        f"hardly any response falls between lower = {recipe.lower:g} and upper = "
        f"{recipe.upper:g} with noise {recipe.noise:g} and dimension {recipe.dimension}"
    )
