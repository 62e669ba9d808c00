"""Pick out the cells that a question is about.

Each axis is shown, chosen by the user, or held at its first value. Only seeds are ever averaged.
"""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from analysis import words
from analysis.errors import AnalysisError
from analysis.results import FAILED, OK, axes, failures, main_metric, metrics, stage, varied

Where = Mapping[str, Any]

# These are measured from the best partition, which changes with the experts.
RELATIVE_METRICS = ("regret", "published_regret", "regret_bound")


@dataclass(frozen=True)
class Selection:
    """Some cells of a result. Its arrays have one dimension for each shown axis, then the seeds."""

    results: xr.Dataset
    shown: tuple[str, ...]
    held: tuple[str, ...]  # The axes left at their first value because nobody chose one.

    @property
    def seeds(self) -> int:
        """How many values stand behind each mean."""
        return 1 if "seed" in self.shown else self.results.sizes.get("seed", 1)

    @cached_property
    def status(self) -> np.ndarray:
        """Whether each cell is pending, ok or failed."""
        return self._spread("status")

    def labels(self, axis: str) -> pd.Index:
        """The values of an axis."""
        return pd.Index(np.atleast_1d(self.results[axis]).tolist(), name=axis)

    def in_order(self) -> "Selection":
        """The same cells, with the numbers of each shown axis rising."""
        numeric = [
            a for a in self.shown if self.results[a].ndim and self.labels(a).dtype.kind in "if"
        ]
        return replace(self, results=self.results.sortby(numeric))

    def samples(self, var: str) -> np.ndarray:
        """A metric, which is NaN unless the cell is ok."""
        if var not in (known := metrics(self.results)):
            raise AnalysisError(f"There is no metric {var!r}. Choose from: {words.listing(known)}.")
        return np.where(self.status == OK, self._spread(var), np.nan)

    def curves(self, var: str) -> np.ndarray:
        """A variable along `point`, for the first seed."""
        return self._spread(var, point=self.results.sizes["point"])[..., 0, :]

    def _spread(self, var: str, **further: int) -> np.ndarray:
        """Repeat a variable along the axes that it does not lie on."""
        sizes = {axis: self.results[axis].size for axis in self.shown}
        sizes["sample" if "seed" in self.shown else "seed"] = self.seeds
        return self.results[var].variable.set_dims(sizes | further).to_numpy()

    def point(self) -> dict[str, Any]:
        """The value of each axis that is neither shown nor averaged over."""
        return {
            axis: self.results[axis].item()
            for axis in sorted(axes(self.results), key=lambda axis: axis == "seed")
            if axis not in self.shown and self.results[axis].size == 1
        }

    def conditions(self) -> str:
        """Where in the grid these cells lie, for a caption."""
        point = self.point()
        held = {axis: point.pop(axis) for axis in self.held}
        chosen = f"At {words.setting(point)}. " if point else ""
        first = f"Held at the first value: {words.setting(held)}." if held else ""
        return (chosen + first).strip()

    def sampling(self) -> str:
        """What the means and their intervals rest on, for a caption."""
        if "seed" not in self.results.coords:
            return "One series gives no interval."
        if self.seeds == 1:
            return "One seed gives no interval."
        return f"Mean of {self.seeds:,} seeds ± 95% confidence interval."

    def gaps(self) -> list[str]:
        """Notes on the cells that have no numbers."""
        failed = int((self.status == FAILED).sum())
        pending = int((self.status != OK).sum()) - failed
        if not failed + pending:
            return []
        states = [f"{pending:,} pending"] if pending else []
        if failed:
            reasons = words.listing(failures(self.results), most=2)
            states.append(f"{failed:,} failed{reasons and f' ({reasons})'}")
        note = f"Of {words.count(self.status.size, 'cell')}, {' and '.join(states)}."
        if self.seeds > 1:
            note += " A mean needs all its seeds."
            whole = (self.status == OK).reshape(-1, self.seeds).all(axis=0)
            if whole.any():
                note += f" Finished seeds: {words.listing(self.labels('seed')[whole], most=8)}."
        return [note]

    def require_some(self, values: np.ndarray, name: str) -> None:
        """Refuse to go on if none of these cells' `values` is a number."""
        if not np.isfinite(values).any():
            problem = f"There is no finite {name} to show."
            raise AnalysisError(" ".join(filter(None, [problem, self.conditions(), *self.gaps()])))


def select(results: xr.Dataset, shown: Sequence[str], where: Where) -> Selection:
    """Keep the `shown` axes and the seeds, and reduce every other axis to one value."""
    for axis in shown:
        require_axis(results, axis)
    if len(set(shown)) < len(shown):
        raise AnalysisError(f"Choose two different axes, not {shown[0]} twice.")
    results = narrow(results, where)
    others = [axis for axis in results.status.dims if axis not in (*shown, "seed")]
    held = tuple(str(axis) for axis in others if results.sizes[axis] > 1)
    for axis in held:
        if axis in where:
            raise AnalysisError(f"Choose one value of {axis}, since it is not shown.")
    return Selection(results.isel(dict.fromkeys(others, 0)), tuple(shown), held)


def select_one_seed(results: xr.Dataset, shown: Sequence[str], where: Where) -> Selection:
    """Like `select`, but hold the seed too, for what cannot be averaged."""
    cells = select(results, shown, where)
    if cells.seeds == 1:
        return cells
    if "seed" in where:
        raise AnalysisError("Choose one seed: each has a series of its own.")
    return Selection(cells.results.isel(seed=0), cells.shown, (*cells.held, "seed"))


def narrow(results: xr.Dataset, where: Where) -> xr.Dataset:
    """Keep the value, or the list of values, that `where` names for each axis."""
    for axis, wanted in where.items():
        require_axis(results, axis)
        values = np.atleast_1d(np.asarray(wanted, dtype=object))
        if not values.size:
            raise AnalysisError(f"Choose at least one value of {axis}.")
        found = list(dict.fromkeys(positions(results, axis, list(values))))
        if axis in results.dims:
            results = results.isel({axis: found})
    return results


def require_axis(results: xr.Dataset, axis: str) -> None:
    """Refuse a name that is not an axis."""
    if not isinstance(axis, str):
        raise AnalysisError(f"Name one axis, not {axis!r}.")
    if axis not in axes(results):
        fixed = json.loads(results.attrs.get("fixed", "{}"))
        why = f": it is fixed at {words.label(fixed[axis])}" if axis in fixed else ""
        raise AnalysisError(
            f"There is no axis {axis!r}{why}. Choose from: {words.listing(axes(results))}."
        )


def positions(results: xr.Dataset, axis: str, values: Sequence[object]) -> list[int]:
    """Find values on an axis, by their canonical labels or as they were typed."""
    canonical = np.atleast_1d(results[axis]).tolist()
    typed = np.atleast_1d(results.coords.get(f"{axis}_typed", [])).tolist()
    exact = {words.label(name): i for names in (typed, canonical) for i, name in enumerate(names)}
    loose = {_loosely(name): i for name, i in exact.items()}
    found = []
    for text in map(words.label, values):
        position = exact.get(text, loose.get(_loosely(text)))
        if position is None:
            raise AnalysisError(
                f"{axis} has no value {text!r}. Choose from: {words.listing(canonical)}."
            )
        found.append(position)
    return found


def _loosely(text: str) -> str:
    """A label without what does not change its meaning: case, spaces, and how numbers are spelt.

    >>> _loosely("Decaying Past(.50)") == _loosely("decaying_past(0.5)")
    True
    """
    bare = re.sub(r"[\s_]", "", text.casefold()).replace("**", "^")
    return re.sub(r"(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", lambda match: repr(float(match[0])), bare)


def two_axes(
    results: xr.Dataset,
    rows: str | None,
    cols: str | None,
    preferred: Sequence[str] = ("noise", "window"),
) -> tuple[str, str]:
    """Fill in the axes that the user left open: schemes across, and the first `preferred` down.

    A user's own series has no such usual table, so there the axes with several values come first.
    """
    known = [axis for axis in axes(results) if axis != "seed"]
    free, across = [axis for axis in (*preferred, *known) if axis in known], ["scheme"]
    if "last_value_loss" in results and results.scheme.size == 1:
        free.sort(key=lambda axis: results[axis].size == 1)
        across = [axis for axis in varied(results) if axis != free[0]] + across
    cols = cols or next((a for a in (*across, *free) if a in known and a != rows), None)
    rows = rows or next((axis for axis in free if axis != cols), None)
    if rows is None or cols is None:
        raise AnalysisError(f"This needs two axes, and there are only: {words.listing(known)}.")
    return rows, cols


def fair_metric(results: xr.Dataset, var: str | None, across: Sequence[str]) -> tuple[str, str]:
    """The metric by which to judge values of the axes `across`, and the reason if it is not `var`.

    Worse experts make a worse best partition, and so can show a lower regret for a higher loss.
    """
    var = var or main_metric(results)
    moving = [a for a in across if stage(results, a) == "experts" and results[a].size > 1]
    if var not in RELATIVE_METRICS or var not in results or not moving:
        return var, ""
    fair = "excess_loss" if "excess_loss" in results else "master_loss"
    return fair, f"{var} has a different comparator for each {' × '.join(moving)}"
