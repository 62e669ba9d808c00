"""Compare the 90% intervals with those of SAOCP (Bhatnagar et al. 2023) on the same errors.

pip install --no-deps online-conformal
python -m benchmarks.intervals --bike day.csv --brent brent.csv
"""

import sys
from collections.abc import Iterator
from unittest.mock import MagicMock

import numpy as np
import pandas as pd

from analysis.forecasts import WARMUP
from benchmarks.forecast import Case, all_series, forecasts_of, parser

COVERAGE = 0.9
#: In the made-up series, the noise triples for so many rows at the end.
TRIPLED = 500


def tripling() -> Iterator[Case]:
    random, t = np.random.default_rng(100), np.arange(1500)
    size, none = np.where(t < len(t) - TRIPLED, 1, 3), np.zeros((len(t), 0))
    x = random.normal(size=(len(t), 3))
    yield "tripling: regression", x, x @ [3, -2, 1] + size * random.normal(size=len(t))
    yield "tripling: random walk", none, np.cumsum(size * random.normal(size=len(t)))
    yield "tripling: season", none, 9 * np.sin(t * np.pi / 6) + size * random.normal(size=len(t))
    yield "tripling: heavy tails", none, size * random.standard_t(3, len(t))


def saocp_radii(errors: np.ndarray) -> np.ndarray:
    """Its scale is set as the package sets it from calibration errors, here the warm-up's last."""
    # The package imports Merlion's models, which SAOCP on given errors never calls.
    for name in ("", ".models", ".models.forecast", ".models.forecast.base", ".utils"):
        sys.modules.setdefault(f"merlion{name}", MagicMock())
    sys.modules.setdefault("tqdm", MagicMock())
    sys.modules.setdefault("online_conformal.enbpi", MagicMock(EnbMixIn=type("Unused", (), {})))
    from online_conformal.saocp import SAOCP

    rival = SAOCP(None, None, coverage=COVERAGE, max_scale=errors[10:WARMUP].max() * np.sqrt(3))
    radii = np.zeros(len(errors))
    for t in range(1, len(errors)):
        radii[t] = rival.predict(1)[1]
        rival.update(pd.Series([errors[t]]), pd.Series([0.0]), 1)
    return radii


def judged(lower: np.ndarray, upper: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, float]:
    """Return which targets are covered, and Winkler's interval score."""
    outside = np.maximum(np.maximum(lower - y, y - upper), 0)[WARMUP:]
    return outside == 0, np.mean((upper - lower)[WARMUP:] + 2 / (1 - COVERAGE) * outside)


def main() -> None:
    args = parser(__doc__).parse_args()
    print("| Series | Rows | Covered | After tripling | SAOCP covered | Score ÷ SAOCP's | Misses |")
    print(f"|:--{'|--:' * 5}|:--|")
    for name, x, y in [*all_series(args.bike, args.brent), *tripling()]:
        if len(y) < 500:
            continue
        table = forecasts_of(x, y, interval=100 * COVERAGE)
        forecast, lower, upper = table.iloc[:, :3].to_numpy().T
        radii = saocp_radii(np.abs(forecast - y))
        covered, score = judged(lower, upper, y)
        rival_covered, rival_score = judged(forecast - radii, forecast + radii, y)
        shares = [covered.mean(), *[covered[-TRIPLED:].mean()] * name.startswith("tripling")]
        goals = {"coverage": all(0.88 <= s <= 0.92 for s in shares), "score": score <= rival_score}
        cells = [name, f"{len(y):,}", *[*(f"{share:.1%}" for share in shares), ""][:2]]
        cells += [f"{rival_covered.mean():.1%}", f"{score / rival_score:.3f}"]
        misses = ", ".join(goal for goal, met in goals.items() if not met) or "none"
        print(f"| {' | '.join(cells)} | {misses} |", flush=True)


if __name__ == "__main__":
    main()
