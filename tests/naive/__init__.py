"""The method of docs/method.md in plain NumPy: slow, direct, and sharing no code with `simulate`.

A *cell* is a namespace with the parameters of a study file.
"""

from types import SimpleNamespace

from tests.naive.experts import expert_forecasts
from tests.naive.master import aggregate
from tests.naive.series import generate, own_series

DEFAULTS = {
    "noise": 1.0,
    "seed": 101,
    "length": 2000,
    "generators": 5,
    "dimension": 10,
    "min_segment": 50,
    "max_segment": 299,
    "lower": -40.0,
    "upper": 40.0,
    "process": "linear",
    "ar_order": 1,
    "ma_order": 1,
    "window": 10,
    "expert": "linear",
    "lags": 0,
    "scheme": "start",
    "weight": "default",
    "alpha": "1/(t+1)",
    "rule": "vovk",
    "rate": 1.0,
    "pool": 0,
    "curve_points": 100,
}
OWN_DEFAULTS = {"lower": None, "upper": None, "length": 0, "warmup": 50, "switches": 10}


def run(settings, table=None):
    """Run one cell on its synthetic series, or on a `table` of signals and responses."""
    cell = SimpleNamespace(**DEFAULTS | (OWN_DEFAULTS if table else {}) | settings)
    series = own_series(cell, *table) if table else generate(cell)
    forecasts = expert_forecasts(cell, series)
    return SimpleNamespace(
        cell=cell,
        series=series,
        expert_losses=(forecasts - series.responses[:, None]) ** 2,
        expert_forecasts=forecasts,
        master=aggregate(cell, series, forecasts),
    )
