"""Checks of a study that involve several parameters, or a formula's values."""

import logging
import math

import numpy as np

from simulate.core import priors
from simulate.core.formula import Formula
from simulate.errors import InputError
from simulate.study import names
from simulate.study.parameters import LONGEST_SERIES
from simulate.study.study import Study
from simulate.study.worlds import WORLDS

log = logging.getLogger("gmpp")

MOST_CELLS = 200_000_000
#: The most numbers in one series, its lags included. Working on it takes about 50 bytes for each.
LARGEST_SERIES = 200_000_000


def size_of_grid(sizes: dict[str, int]) -> None:
    """Refuse a grid that is past the limit."""
    if (cells := math.prod(sizes.values())) > MOST_CELLS:
        factors = " × ".join(f"{size:,} {name}" for name, size in sizes.items() if size > 1)
        raise InputError(f"the grid has {cells:,} cells ({factors}). The limit is {MOST_CELLS:,}.")


def combinations(study: Study) -> None:
    """Refuse a study in which any cell's parameters do not go together."""
    horizon = _own_series(study) if study.data else _synthetic_series(study)
    features = len(study.data.features) if study.data else max(study.values("dimension"))
    if (size := horizon * (features + max(study.values("lags")) + 2)) > LARGEST_SERIES:
        raise InputError(
            f"length × (dimension + lags) makes a series of {size:,} numbers. "
            f"The limit is {LARGEST_SERIES:,}."
        )
    if None not in study.values("lower"):
        lower, upper = max(study.values("lower")), min(study.values("upper"))
        if not upper - lower >= 1e-50:
            raise InputError(f"lower = {lower:g} must be less than upper = {upper:g}.")
    for label in study.values("alpha"):
        _alpha(label, horizon)
    for label in study.values("weight"):
        prior = names.weight(label)[1]
        if isinstance(prior.shape, Formula):
            _weight(label, prior, horizon)
        elif prior.needs_length and study.data:
            _explicit_length(study, label, horizon)


def _synthetic_series(study: Study) -> int:
    """Check the series' parameters, and return the longest horizon."""
    shortest, longest = max(study.values("min_segment")), min(study.values("max_segment"))
    if shortest > longest:
        raise InputError(f"min_segment = {shortest} must not exceed max_segment = {longest}.")
    for name in ("ar_order", "ma_order"):
        if len(study.values(name)) > 1 and "arma" not in study.values("process"):
            raise InputError(f'{name} has no effect without process = "arma".')
    for world in study.values("world"):
        for name in WORLDS[world]:
            if any(study.values(name)):
                raise InputError(f"world = {world!r} sets {name}. Leave out one of the two.")
    priming = max(study.values("generators")) * max(study.values("max_segment"))
    if priming > LONGEST_SERIES:
        raise InputError(
            f"generators × max_segment allows {priming:,} priming steps. "
            f"The limit is {LONGEST_SERIES:,}."
        )
    return priming + max(study.values("length"))


def _own_series(study: Study) -> int:
    """Check the parameters against the user's series, and return its number of steps."""
    assert study.data and study.table
    if (warmup := max(study.values("warmup"))) >= study.data.rows:
        raise InputError(
            f"warmup = {warmup} leaves nothing to score: {study.data.target} has only "
            f"{study.data.rows} values."
        )
    if (None in study.values("lower")) != (None in study.values("upper")):
        raise InputError("give both lower and upper, or neither.")
    if not study.data.features and not max(study.values("lags")):
        log.warning("With no features and no lags, each expert is a plain mean. Try lags = [1, 5].")
    return study.data.rows


def _explicit_length(study: Study, label: str, rows: int) -> None:
    if None in study.values("length"):
        raise InputError(
            f"weight = {label!r} has no finite sum, so it is divided by 2 × length. "
            "Under [fixed], set length to the most rows that you expect."
        )
    if 2 * (length := min(study.values("length"))) < rows:
        raise InputError(
            f"length = {length} is too short for weight = {label!r}: the data has {rows:,} rows, "
            "and the weights are divided by 2 × length."
        )


def _alpha(label: str, horizon: int) -> None:
    values = names.alpha(label)[1](np.arange(2.0, max(horizon, 3)))
    for k in np.flatnonzero(~((values >= 0) & (values <= 1)))[:1]:
        raise InputError(f"alpha = {label!r} is {values[k]:g} at t = {k + 2}, outside [0, 1].")


def _weight(label: str, prior: priors.Prior, horizon: int) -> None:
    values = priors.weights(prior, horizon, 0)
    for k in np.flatnonzero(~((values >= 0) & np.isfinite(values)))[:1]:
        cause = "negative" if values[k] < 0 else "not a finite number"
        raise InputError(f"weight = {label!r} is {cause} at i = {k + 1}: {values[k]:g}.")
    if values[0] == 0:
        raise InputError(f"weight = {label!r} is 0 at i = 1. The first expert needs some weight.")
    with np.errstate(over="ignore"):
        mass = values.sum()
    if mass > 1 + 1e-12:
        raise InputError(
            f"weight = {label!r} sums to {mass:.6g} over the {horizon:,} experts that can be born, "
            f"which is more than 1. Divide it, as in '({label})/{mass * 1.00001:.6g}'. "
            "That is left to you, because the scale changes the results."
        )
