"""Set the estimate of a run's time against the clock, over the parameters' ranges.

python -m benchmarks.estimates
"""

import logging
import time
from typing import Any

import numpy as np

from benchmarks.measuring import show
from simulate.core import parts
from simulate.study.read import read_study
from simulate.sweep import plan
from simulate.sweep.compute import compute

ALPHAS = [f"1/(t+{k})" for k in range(1, 49)]
SHORT = {"length": 100, "generators": 2, "min_segment": 10, "max_segment": 30}
CO2 = {"path": "statsmodels:co2", "target": "co2"}

#: Each is a study's parameters. A list is an axis.
CASES: list[dict[str, Any]] = [
    {},
    SHORT,
    SHORT | {"alpha": ALPHAS},
    SHORT | {"alpha": ALPHAS, "algorithm": "fixed_share"},
    {"dimension": 0},
    {"noise": 30},
    {"noise": 1000},
    {"generators": 100},
    {"min_segment": 1, "max_segment": 3},
    {"length": 40_000},
    {"length": 200_000, "pool": 256},
    {"length": 100_000, "pool": 8000},
    {"length": 20_000, "pool": 64, "rule": "mean", "loss": "absolute"},
    {"window": 1000},
    {"window": 100_000},
    {"lags": 200, "window": 50},
    {"dimension": 100, "window": 200},
    {"dimension": 500},
    {"dimension": 500, "expert": "ridge(1)"},
    {"dimension": 200, "expert": "ridge(1)", "window": 100},
    {"dimension": 300, "window": 400, "length": 1, "generators": 3},
    {"process": "arma", "expert": "arma", "window": 50},
    {"process": "arma", "expert": "arma", "window": 500, "ar_order": 20, "length": 10_000},
    {"expert": "growing"},
    {"expert": "growing", "dimension": 40},
    {"expert": "run"},
    {"world": "strong_drift"},
    {"world": "strong_curvature"},
    *({"scheme": scheme, "alpha": ALPHAS} for scheme in ("start", "increasing_past(2)")),
    *(
        {"scheme": f"{name}_past({γ})", "alpha": ALPHAS}
        for name in ("decaying", "increasing")
        for γ in (0.5, 31.5)
    ),
    *({"scheme": f"decaying_past({γ})"} for γ in (8, 12)),
    {"scheme": "exp(-age/200)"},
    {"scheme": "1/age", "length": 10_000, "pool": 100},
    {"rule": "adaptive", "alpha": ALPHAS},
    {"rule": "mean", "rate": 1024, "alpha": "0"},
    {"algorithm": "fixed_share", "alpha": "0"},
    {"algorithm": "sleeping_share", "alpha": ALPHAS},
    {"algorithm": "fixed_share", "alpha": ALPHAS, "rule": "adaptive"},
    *(
        {"algorithm": name, "length": 10_000, "rule": "adaptive"}
        for name in parts.known("algorithm")
    ),
    {"algorithm": "auto", "dimension": 0},
    {"algorithm": "auto", "dimension": 60},
    {"data": CO2, "lags": 4},
    {"data": CO2, "lags": 100, "switches": 0},
    {"data": CO2, "lags": 4, "switches": 1000},
]


def ratio(case: dict[str, Any]) -> tuple[float, float]:
    """Return the estimate over the time, and the time."""
    grid = {name: values for name, values in case.items() if isinstance(values, list)}
    fixed = {name: value for name, value in case.items() if name not in (*grid, "data")}
    series = {"data": case["data"]} if "data" in case else {"grid": grid | {"seed": [7001, 7002]}}
    study = read_study({"grid": grid, "fixed": fixed} | series)
    times: list[float] = []
    while len(times) < 2 or (len(times) < 5 and times[-1] < 0.2):  # the first may compile
        start = time.process_time()
        assert not compute(study, np.arange(study.cells))[0].reasons, case
        times.append(time.process_time() - start)
    estimate = sum(block.seconds for block in plan.blocks(study, np.ones(study.cells, bool)))
    return estimate / min(times), min(times)


def main() -> None:
    logging.disable(logging.WARNING)
    factors = []
    for case in CASES:
        named = ", ".join(f"{k}={v}" for k, v in case.items() if isinstance(v, str | int | float))
        factor, seconds = ratio(case)
        factors.append(factor)
        show(
            f"{seconds:6.3f} s {'48 × ' * (case.get('alpha') == ALPHAS)}{named}"[:66],
            factor,
            "× the time",
        )
    show("the median", float(np.median(factors)), "×")
    show(f"the worst of {len(CASES)}", max(*factors, 1 / min(factors)), "×", 2)


if __name__ == "__main__":
    main()
