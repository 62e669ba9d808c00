"""Sets of forecasts to combine: simple models' forecasts of real series, and made-up ones."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from simulate.data import read_series

#: A set: its name, the experts' forecasts (NaN is asleep) and the target.
ExpertSet = tuple[str, np.ndarray, np.ndarray]


def simple_models(name: str, target: str, period: int) -> ExpertSet:
    """Six forecasts that a user might have of one of statsmodels' series."""
    y = pd.Series(read_series(f"statsmodels:{name}", target, []).responses).dropna()
    last = y.shift()
    models = [
        last,
        last + y.diff().shift(period - 1 if period > 1 else 1),
        last + y.diff().expanding().mean().shift(),
        last.ewm(alpha=0.5).mean(),
        last.rolling(4).mean(),
        y.shift(max(period, 2)),
    ]
    rows = slice(period + 4, None)
    return f"{name}: {target}", np.column_stack(models)[rows], y.to_numpy()[rows]


def made_up(seed: int, rows: int = 1000) -> Iterator[ExpertSet]:
    random = np.random.default_rng(seed)
    truth = 50 + random.normal(size=rows).cumsum()
    y, t = truth + random.normal(size=rows), np.arange(rows)[:, None]

    def experts(deviations: np.ndarray) -> np.ndarray:
        return truth[:, None] + random.normal(size=(rows, deviations.shape[-1])) * deviations

    yield "equally good", experts(np.full(8, 2.0)), y
    yield "one is best", experts(np.array([0.3, 3, 3, 4, 5])), y
    yield "fifty, of all qualities", experts(np.geomspace(1, 20, 50)), y
    yield "the best changes", experts(np.where(t // 150 % 5 == np.arange(5), 0.5, 3)), y
    yield "biased", experts(np.ones(6)) + random.normal(0, 3, 6), y
    yield "biases drift", experts(np.ones(6)) + random.normal(0, 0.15, (rows, 6)).cumsum(0), y
    yield "errors in common", experts(np.linspace(0.5, 2, 6)) + random.normal(0, 2, (rows, 1)), y
    sleepy = experts(np.linspace(0.5, 3, 6))
    sleepy[:, :5][random.random((rows, 5)) < 0.3], sleepy[: rows // 2, 0] = np.nan, np.nan
    yield "often asleep", sleepy, y
    yield "heavy tails", truth[:, None] + random.standard_t(2.5, (rows, 6)), y


def tuning_sets() -> Iterator[ExpertSet]:
    yield from made_up(0)
    yield simple_models("co2", "co2", 52)
    yield simple_models("sunspots", "SUNACTIVITY", 11)
    yield simple_models("macrodata", "infl", 4)


def held_out_sets() -> Iterator[ExpertSet]:
    yield from made_up(1)
    yield simple_models("elec_equip", "STS.M.I7.W.TOVT.NS0016.4.000", 12)
    yield simple_models("nile", "volume", 1)
    yield simple_models("macrodata", "unemp", 4)
    yield simple_models("macrodata", "realinv", 4)
