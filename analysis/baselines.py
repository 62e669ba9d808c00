"""Say whether aggregation beats the simple forecasts that are stored for a user's own series."""

import numpy as np
import xarray as xr

from analysis import words
from analysis.results import stage, tunable
from analysis.selection import Selection, Where, select

BASELINES = {
    "last_value_loss": "the last value",
    "rolling_loss": "one rolling regression",
    "expanding_loss": "one regression on all the past",
}


def notes(cells: Selection) -> list[str]:
    """Each baseline's loss, or nothing for a synthetic series."""
    losses = _losses(cells)
    return [f"Baseline loss of {name}: {_values(cells, loss)}." for name, loss in losses.items()]


def verdict(results: xr.Dataset, where: Where) -> list[str]:
    """The best of all settings against the best baseline, on the one series that `where` names."""
    # Losses on different series, or over different steps, cannot be set against each other.
    series = {axis: value for axis, value in where.items() if stage(results, axis) == "series"}
    if "last_value_loss" not in results or any(np.size(value) > 1 for value in series.values()):
        return []
    cells = select(results, tunable(results), series)
    if not (losses := _losses(cells)):
        return []
    rival = min(losses, key=lambda name: np.nanmin(losses[name]))
    theirs, ours = np.nanmin(losses[rival]), np.nanmin(cells.samples("master_loss"))
    share = f" ({ours / theirs - 1:+.1%})" if theirs else ""
    sentence = (
        f"Aggregation {'helps' if ours < theirs else 'does not help'} here: the lowest master_loss "
        f"of all settings is {words.number(ours)}, against {words.number(theirs)} for {rival}"
    )
    held = words.setting({axis: cells.point()[axis] for axis in cells.held})
    return [f"{sentence}{share}{held and f', at {held}'}."]


def _losses(cells: Selection) -> dict[str, np.ndarray]:
    losses = {
        name: cells.samples(var)[..., 0] for var, name in BASELINES.items() if var in cells.results
    }
    return {name: loss for name, loss in losses.items() if np.isfinite(loss).any()}


def _values(cells: Selection, loss: np.ndarray) -> str:
    """A baseline's losses, named by the axis along which they differ. Over two, the lowest."""
    labels = {}
    for position, axis in enumerate(cells.shown):
        lowest = np.fmin.reduce(loss, axis=position, keepdims=True)
        if (loss > lowest).any():
            labels[axis] = (position, cells.labels(axis))
        else:
            loss = lowest
    if len(labels) > 1:
        loss = np.where(loss == np.nanmin(loss), loss, np.nan)
    texts = []
    for at in np.argwhere(np.isfinite(loss)):
        place = words.setting({axis: names[at[i]] for axis, (i, names) in labels.items()})
        texts.append(words.number(loss[tuple(at)]) + (f" at {place}" if place else ""))
    return f"at best {texts[0]}" if len(labels) > 1 else words.listing(texts, most=8)
