"""Linear regimes with independent errors: the 2024 study's series."""

import numpy as np

from simulate.core import parts
from simulate.core.processes.switching import Recipe, as_series, dot, draw_regimes, inside
from simulate.core.series import Series

#: A segment fails after this many draws for each row that it needs.
_PATIENCE = 2000


@parts.process
def linear(random: np.random.RandomState, *, recipe: Recipe) -> Series:
    """Draw independent errors, and drop the rows that leave the bounds."""
    regimes = draw_regimes(recipe, random)
    batches = []
    for regime, size in zip(regimes.generators, regimes.sizes, strict=True):
        missing = size
        for _ in range(_PATIENCE * max(1, 20 // size)):
            signals = random.normal(0, 1, (size, recipe.dimension))
            truth = dot(signals, regimes.slopes[regime])
            responses = truth + random.normal(0, recipe.noise, size)
            kept = np.flatnonzero(inside(recipe, responses))[:missing]
            batches.append((signals[kept], responses[kept], truth[kept]))
            missing -= len(kept)
            if not missing:
                break
        else:
            raise ValueError(
                f"hardly any response falls between lower = {recipe.lower:g} and upper = "
                f"{recipe.upper:g} with noise {recipe.noise:g} and dimension {recipe.dimension}"
            )
    return as_series(recipe, regimes, *map(np.concatenate, zip(*batches, strict=True)))
