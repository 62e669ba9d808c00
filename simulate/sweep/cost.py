"""A model of the seconds that cells take on one core, for the estimate and the plan.

`python -m benchmarks.estimates` sets it against the clock.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from simulate.core.parts import Cost, Part
from simulate.study import names
from simulate.study.parameters import MIXING
from simulate.study.study import Data, Study

NANOSECOND = 1e-9
#: For each step of a user's part: its own code, which is a guess, and for each expert at each step.
_PLUGINS = {"process": Cost(1000), "expert": Cost(200_000, 5), "algorithm": Cost(20_000, 5)}


class Costs(NamedTuple):
    """For each cell: its own seconds, and those that it shares with its neighbours."""

    own: np.ndarray
    tables: np.ndarray  # shared by the cells that differ only in scheme, weight and alpha
    experts: np.ndarray  # the series and its fits, which the whole group shares
    partition: np.ndarray  # the same for the best partition
    python: np.ndarray  # the part of the group's seconds that holds the GIL
    own_python: np.ndarray  # and of the cell's own


def costs(study: Study, cells: np.ndarray) -> Costs:
    """Estimate the cost of some cells."""

    def column(name: str, meaning: Callable[[Any], Any] = float) -> Any:
        labels = study.values(name)
        if len(labels) == 1:
            return np.array(meaning(labels[0]), float)
        used, positions = np.unique(study.positions(name, cells), return_inverse=True)
        return np.array([meaning(labels[k]) for k in used.tolist()], float)[positions].T

    def of_part(kind: str, meaning: Callable[[Part], Any]) -> Any:
        return column(kind, lambda label: meaning(study.choice(kind, label).part))

    def declared(kind: str, expert_steps: Any) -> Any:
        cost = Cost(*of_part(kind, lambda part: part.cost if part.built_in else _PLUGINS[kind]))
        square = (features + 2) ** 2
        each = cost.expert_step + cost.squared_expert_step * square
        return steps * (cost.step + cost.squared_step * square) + expert_steps * each

    if study.data:
        steps, features, given = column("series", lambda label: _extent(study.data_of(label)))
        by_switches = 1.0
    else:
        segment = (column("min_segment") + column("max_segment")) / 2
        by_switches = of_part("process", lambda part: not part.built_in)
        steps = column("length") + (1 - by_switches) * column("generators") * segment
        features, given = column("dimension"), 0
    features = features + column("lags")
    born = np.where(given, given, steps)
    alive = np.minimum(born, column("pool", lambda pool: pool or np.inf))
    expert_steps, all_expert_steps = alive * (steps - alive / 2), born * (steps - born / 2)

    # The experts, and the best partition.
    kind = of_part(
        "expert", lambda part: [part.name == name for name in ("arma", "ridge", "growing")]
    )
    arma, ridge, growing = kind
    windowed = of_part("expert", lambda part: part.built_in and "window" in part.keywords)
    plugged = of_part("expert", lambda part: not part.built_in)
    rows = np.minimum(column("window"), steps / 2)
    rank = np.minimum(rows, features)
    fit = 500 + (1 + 2 * arma) * _fit(rows, features, rank, ridge) + arma * 170 * rows
    fits = steps * fit * np.maximum(windowed, by_switches)
    fits += by_switches * steps * _fit(features, features, features, 0) + declared("expert", 0)
    forecast = 0.1 + 0.035 * (1 - growing) * (1 - plugged) * (features + 4) * _beyond_cache(
        features, alive
    )
    forecast += (declared("expert", 1) - declared("expert", 0)) * _beyond_cache(
        features**2 / 2, alive
    )
    if study.data or study.has_own_process:
        search = 0.4 + 0.25 * column("switches") + forecast
    else:
        search = 0.0
    if not study.data:
        plain = (
            (1 - arma)
            * (1 - growing)
            * (1 - plugged)
            * column("loss", lambda loss: loss == "squared")
        )
        compressed = (0.3 + 0.03 * features) * np.minimum(features + 2, segment) / segment / 4
        shortcut = np.where(plain, compressed, (0.2 + forecast) * np.where(arma + growing, 1, 0.25))
        search = np.where(by_switches, search, shortcut)
    python = 700_000 + steps * (30 + 25 * features + plugged * _PLUGINS["expert"].step)
    if not study.data:
        python += steps / segment * 45_000 + steps * 25 * features * np.sqrt(features / 10)

    # The masters.
    aggregates = of_part("algorithm", lambda part: part.weighs_experts)
    gmpp, in_python = of_part("algorithm", lambda part: [part.name == "gmpp", not part.built_in])
    exponential = of_part("algorithm", lambda part: "rule" in part.keywords)
    adaptive = column("rule", lambda rule: rule == "adaptive")
    by_scheme = column("scheme", _per_expert_step)
    formula = np.isnan(by_scheme)
    fast = gmpp * (1 - formula) * (1 - plugged)
    own = (
        declared("algorithm", expert_steps)
        + 150_000
        + gmpp * formula * expert_steps * steps * 0.017
    )
    own = np.where(fast, expert_steps * np.nan_to_num(by_scheme) + 50 * steps + 1000, own)
    own += exponential * adaptive * 0.35 * expert_steps
    tables = aggregates * (expert_steps * (forecast + 0.9 * exponential) + 300 * steps) + 150_000
    parts = own, tables, fits + python, all_expert_steps * search, python, own * in_python
    return Costs(*(np.full(cells.shape, part * NANOSECOND) for part in parts))


def _extent(data: Data) -> tuple[int, int, int]:
    return data.rows, len(data.features), len(data.experts)


def _fit(rows: Any, features: Any, rank: Any, ridge: Any) -> Any:
    """Return the nanoseconds of one least-squares fit. A penalty adds `rank` to the longer side."""
    longer = np.maximum(rows, features) + ridge * rank
    return 2.5 * rows * (features + 2) + rank * (features + rank) * (6 + 0.07 * longer)


def _beyond_cache(rows: Any, alive: Any) -> Any:
    return np.where(rows * alive > 100_000, 2.0, 1.0)


def _per_expert_step(label: str) -> float:
    scheme = names.scheme(label)[1]
    if scheme.exponent is None:
        return np.nan if scheme.formula else 0.14
    if scheme.exponent in (0, 1):
        return 0.18 + 0.06 * scheme.exponent
    whole = scheme.exponent > 0 and scheme.exponent.is_integer()
    return (0.7 if whole else 1.7) + 0.15 * max(scheme.exponent - 2, 0)


def tables_size(study: Study) -> int:
    """Return how many neighbouring cells share their tables."""
    return study.span(MIXING)


def charges(study: Study, cells: np.ndarray, cost: Costs) -> np.ndarray:
    """Return each cell's seconds, with shared work charged to the first cell that needs it."""
    computed = np.zeros(len(cells), bool)
    computed[np.unique(study.first_alike(cells), return_index=True)[1]] = True
    new_tables = np.zeros_like(computed)
    new_tables[computed] = np.diff(cells[computed] // tables_size(study), prepend=-1) > 0
    new_group = np.diff(cells // study.group_size, prepend=-1) > 0
    masters = np.where(computed, cost.own, 1e-6) + new_tables * cost.tables
    return masters + new_group * (cost.experts + cost.partition)


def advice(study: Study) -> str | None:
    """Point to `pool` where long series with no limit on their experts take most of the time."""
    steps = max([len(rows.responses) for rows in study.rows.values()] or study.values("length"))
    if steps < 100_000 or 0 not in study.values("pool"):
        return None
    if all("pool" in study.ignored_by("algorithm", label) for label in study.values("algorithm")):
        return None
    return "With no pool, time grows with the square of the length. With pool = 512 it is linear."
