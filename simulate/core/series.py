"""Synthetic series that switch between regimes."""

from dataclasses import dataclass

import numpy as np

#: A segment fails after this many draws for each row that it needs.
_PATIENCE = 2000
#: An ARMA row that is still outside the bounds after this many new signals is clipped.
_REDRAWS = 100


@dataclass(frozen=True)
class Recipe:
    """The parameters of a synthetic series."""

    seed: int
    noise: float
    length: int
    generators: int
    dimension: int
    min_segment: int
    max_segment: int
    lower: float
    upper: float
    process: str
    ar_order: int
    ma_order: int

    @property
    def horizon(self) -> int:
        """Return the length of the longest series that these settings allow."""
        return self.generators * self.max_segment + self.length


@dataclass(frozen=True)
class Series:
    """Signals and responses, with the bounds (a, b) that hold at each step."""

    signals: np.ndarray
    responses: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    first_scored: int
    #: The most steps that the settings allow, and the `length` from which a prior may take C.
    horizon: int
    length: int
    #: The first step of each scored segment, and then the end. None where they are unknown.
    edges: np.ndarray | None = None
    #: The true generators' one-step forecasts, where they are known.
    truth: np.ndarray | None = None
    #: What was taken off the responses and bounds.
    offset: float = 0.0


def generate(recipe: Recipe) -> Series:
    """Draw the series. The order of the draws is part of the method."""
    random = np.random.RandomState(recipe.seed)
    regimes, sizes = _segments(recipe, random)
    slopes = random.randint(-10, 10, size=(recipe.generators, recipe.dimension)).astype(float)
    draw = PROCESSES[recipe.process]
    signals, responses, truth = draw(recipe, random, regimes, sizes, slopes)
    edges = np.cumsum(sizes)[recipe.generators - 1 :]
    lower, upper = (np.full(len(responses), bound) for bound in (recipe.lower, recipe.upper))
    extent = int(edges[0]), recipe.horizon, recipe.length
    return Series(signals, responses, lower, upper, *extent, edges, truth)


def _segments(recipe: Recipe, random: np.random.RandomState) -> tuple[list[int], list[int]]:
    """Return the generator and the size of each segment, priming segments first."""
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
    return regimes, sizes


def _linear(
    recipe: Recipe,
    random: np.random.RandomState,
    regimes: list[int],
    sizes: list[int],
    slopes: np.ndarray,
) -> tuple[np.ndarray, ...]:
    """Draw independent errors, and drop the rows that leave the bounds."""
    batches = []
    for regime, size in zip(regimes, sizes, strict=True):
        missing = size
        for _ in range(_PATIENCE * max(1, 20 // size)):
            signals = random.normal(0, 1, (size, recipe.dimension))
            truth = _dot(signals, slopes[regime])
            responses = truth + random.normal(0, recipe.noise, size)
            kept = np.flatnonzero(_inside(recipe, responses))[:missing]
            batches.append((signals[kept], responses[kept], truth[kept]))
            missing -= len(kept)
            if not missing:
                break
        else:
            raise ValueError(
                f"hardly any response falls between lower = {recipe.lower:g} and upper = "
                f"{recipe.upper:g} with noise {recipe.noise:g} and dimension {recipe.dimension}"
            )
    return tuple(np.concatenate(column) for column in zip(*batches, strict=True))


def _arma(
    recipe: Recipe,
    random: np.random.RandomState,
    regimes: list[int],
    sizes: list[int],
    slopes: np.ndarray,
) -> tuple[np.ndarray, ...]:
    """Draw ARMA errors, and new signals for the rows that leave the bounds.

    Each generator's error path pauses while the others have their turn, so it stays whole.
    """
    from statsmodels.tsa.arima_process import ArmaProcess

    regime = np.repeat(regimes, sizes)
    models = [
        ArmaProcess(
            *(lag_polynomial(order, random) for order in (recipe.ar_order, recipe.ma_order))
        )
        for _ in range(recipe.generators)
    ]
    innovations = random.normal(0, recipe.noise, len(regime))
    errors = np.empty(len(regime))
    for generator, model in enumerate(models):
        own = innovations[regime == generator]
        errors[regime == generator] = model.generate_sample(
            len(own), distrvs=lambda size, own=own: own
        )

    signals, means = np.empty((len(regime), recipe.dimension)), np.empty(len(regime))
    rows = np.arange(len(regime))
    for _ in range(1 + _REDRAWS):
        signals[rows] = random.normal(0, 1, (len(rows), recipe.dimension))
        means[rows] = _dot(signals[rows], slopes[regime[rows]])
        rows = rows[~_inside(recipe, means[rows] + errors[rows])]
    inmost = np.nextafter([recipe.lower, recipe.upper], [recipe.upper, recipe.lower])
    return signals, np.clip(means + errors, *inmost), means + errors - innovations


def lag_polynomial(order: int, random: np.random.RandomState) -> np.ndarray:
    """Draw a polynomial with no root in the unit disc, by way of its partial autocorrelations."""
    polynomial = np.ones(1)
    for correlation in random.uniform(-0.9, 0.9, order):
        polynomial = np.append(polynomial, 0.0)
        polynomial = polynomial - correlation * polynomial[::-1]
    return polynomial


def _dot(signals: np.ndarray, slopes: np.ndarray) -> np.ndarray:
    # Not BLAS, whose last bits depend on its number of threads.
    return np.einsum("...j,...j", signals, slopes)


def _inside(recipe: Recipe, responses: np.ndarray) -> np.ndarray:
    return (recipe.lower < responses) & (responses < recipe.upper)


PROCESSES = {"linear": _linear, "arma": _arma}
