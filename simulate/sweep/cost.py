"""A rough model of the seconds that cells take on one core. It only guides the plan."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from simulate.study import names
from simulate.study.study import Study

NANOSECOND = 1e-9


class Costs(NamedTuple):
    """For each cell: its own seconds, and those that it shares with its neighbours."""

    own: np.ndarray
    tables: np.ndarray  # shared by the cells with one rule, pool and rate in a group
    contest: np.ndarray  # shared by the whole group
    python: np.ndarray  # the part of that which holds the GIL


def _per_expert_step(scheme: str) -> float:
    exponent = names.scheme(scheme)[1].exponent
    if exponent is None:
        return 0.14
    if exponent in (0, 1):
        return 0.18 + 0.06 * exponent
    return 0.7 if exponent > 0 and exponent.is_integer() else 1.7


def costs(study: Study, cells: np.ndarray) -> Costs:
    """Estimate the cost of some cells."""

    def column(name: str, meaning: Callable[[Any], float] = float) -> Any:
        values = np.array([meaning(value) for value in study.values(name)], float)
        return values[study.positions(name, cells)] if len(values) > 1 else values[0]

    if study.data:
        steps, features = study.data.rows, len(study.data.features) + column("lags")
    else:
        segment = (column("min_segment") + column("max_segment")) / 2
        steps = column("length") + column("generators") * segment
        features = column("dimension") + column("lags")
    alive = np.minimum(steps, column("pool", lambda pool: pool or np.inf))
    expert_steps = alive * (steps - alive / 2)
    arma = column("expert", lambda kind: kind == "arma")

    each = column("scheme", _per_expert_step) + 0.35 * column("rule", lambda r: r == "adaptive")
    own = expert_steps * each + 50 * steps + 1000
    tables = expert_steps * (1.2 + 0.08 * features) + 150_000
    rows = np.minimum(column("window"), steps)
    fit = 600 + (1 + 2 * arma) * rows * (features + 2) * (2 + 0.12 * features) + arma * 200 * rows
    comparison = 0.3 * column("switches") + 1 if study.data else arma + 0.01
    python = 600_000 + 200 * steps
    contest = steps * fit + steps**2 / 2 * comparison + python
    parts = own, tables, contest, python
    return Costs(*(np.full(cells.shape, part * NANOSECOND) for part in parts))


def advice(study: Study) -> str | None:
    """Point to `pool` where long series with no limit on their experts take most of the time."""
    steps = study.data.rows if study.data else max(study.values("length"))
    if steps < 100_000 or 0 not in study.values("pool"):
        return None
    return "With no pool, time grows with the square of the length. With pool = 512 it is linear."
