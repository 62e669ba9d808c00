"""What a cell's names and formulas mean: its prior, its alphas, its scheme and its loss."""

import math

import numpy as np
from scipy.special import zeta


def split(label, default):
    """Split `name(number)`."""
    name, _, number = label.rstrip(")").partition("(")
    return name, float(number or default)


def evaluate(formula, **variable):
    """Evaluate one of the tests' own formulas in float64."""
    names = {"ln": np.log, "exp": np.exp, "sqrt": np.sqrt, "e": np.e}
    names |= {"sin": np.sin, "cos": np.cos, "abs": abs, "min": np.minimum, "max": np.maximum}
    with np.errstate(all="ignore"):
        value = eval(formula.replace("^", "**"), names | variable)
    return value * np.ones_like(*variable.values())


def infinite_sum(term, integral_from):
    """Add a smooth series: many terms directly, and the rest by the midpoint rule's integral."""
    return math.fsum(term(np.arange(1.0, 100_001))) + integral_from(100_000.5)


def default_term(i):
    return 1 / ((i + 1) * np.log(i + 1) ** 2)


def loglog_term(i):
    return 1 / ((i + 4) * np.log(i + 4) * np.log(np.log(i + 4)) ** 2)


DEFAULT_SUM = infinite_sum(default_term, lambda i: 1 / np.log(i + 1))
LOGLOG_SUM = infinite_sum(loglog_term, lambda i: 1 / np.log(np.log(i + 4)))


def prior(cell, horizon):
    """Return π_1 … π_horizon."""
    i = np.arange(1.0, horizon + 1)
    if cell.weight == "default":
        return default_term(i) / DEFAULT_SUM
    if cell.weight == "loglog":
        return loglog_term(i) / LOGLOG_SUM
    if cell.weight.startswith(("power", "constant")):
        _, p = split(cell.weight, 0)
        return i**-p / (zeta(p) if p > 1 else max(2 * cell.length, horizon))
    return evaluate(cell.weight, i=i)


def alphas(cell, steps):
    """Return α_t for each step. Mixing has no effect before step 2, where there is one expert."""
    t = np.arange(float(steps))
    return np.where(t < 2, 0.0, evaluate(cell.alpha, t=t))


def log_shares(cell, t):
    """Return the logarithms of the shares of v_0 … v_(t−1) in m_t."""
    q = np.arange(t)
    if not cell.scheme.startswith(("start", "uniform", "increasing", "decaying")):
        by_age = evaluate(cell.scheme, age=1.0 * (t - q))
        with np.errstate(divide="ignore"):
            return np.log(by_age) - np.log(by_age.sum()) if by_age.any() else np.log(1.0 * (q == 0))
    name, gamma = split(cell.scheme, 1)
    logs = {
        "start": np.where(q == 0, 0.0, -np.inf),
        "uniform_past": np.zeros(t),
        "increasing_past": gamma * np.log(t - q),
        "decaying_past": -gamma * np.log(t - q),
    }[name]
    return logs - np.logaddexp.reduce(logs)


def loss(cell, forecast, response):
    name, tau = split(cell.loss, 0)
    error = response - forecast
    pinball = np.where(error > 0, tau * error, (tau - 1) * error)
    return {"squared": error**2, "absolute": abs(error), "pinball": pinball}[name]


def slope(cell, forecast, response):
    name, tau = split(cell.loss, 0)
    error = forecast - response
    return {"squared": 2 * error, "absolute": np.sign(error), "pinball": (error > 0) - tau}[name]


def greatest_loss(cell, width):
    return width**2 if cell.loss == "squared" else width
