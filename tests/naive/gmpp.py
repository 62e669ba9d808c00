"""GMPP, with every weight a logarithm and every past vector kept."""

import math
from types import SimpleNamespace

import numpy as np

from tests.naive import labels
from tests.naive.rules import forecast, learning_rate, log_sum, normalised, pool, seen


@np.errstate(divide="ignore")  # the logarithm of a zero weight is −∞
def gmpp(cell, series, expert_forecasts):
    """Return the master's forecasts and losses, and the weights that each step began with.

    Entry i ≥ 1 of a vector is expert i. Entry 0 is all the experts that the series never reaches.
    """
    y, steps = series.responses, len(series.responses)
    prior, alphas = labels.prior(cell, series.horizon), labels.alphas(cell, steps)
    beyond = math.fsum([1, *-prior])
    never_born = prior[steps - 1 :].sum() + (beyond if beyond > 1e-15 else 0)

    v = np.full((steps, steps), -np.inf)
    v[0] = np.log([never_born, *prior[: steps - 1]])
    p, weights = np.full(steps, np.nan), np.full((steps, steps), np.nan)
    for t, alive, evicted, heir in pool(cell, steps):
        if evicted:
            v[:, heir] = np.logaddexp(v[:, heir], v[:, evicted])
            v[:, evicted] = -np.inf
        (a, b), w = series.bounds[t], v[t - 1]
        awake, f = seen(series, t, alive, expert_forecasts, clip=cell.rule != "vovk")
        eta = learning_rate(cell, b - a, labels.loss(cell, p[1:t], y[1:t]))
        weights[t] = np.exp(w)
        p[t] = forecast(cell, w[awake], f, a, b, eta)

        losses = np.full(steps, labels.loss(cell, p[t], y[t]))
        losses[awake] = labels.loss(cell, f, y[t])
        losses -= losses[np.argmax(w - eta * losses)]  # so that the leader keeps its digits
        updated = normalised(w - eta * losses)

        shares = labels.log_shares(cell, t)
        q = np.flatnonzero(shares > -np.inf)
        m = log_sum(v[q] + shares[q, None], axis=0)
        v[t] = np.logaddexp(np.log1p(-alphas[t]) + updated, np.log(alphas[t]) + m)
    return SimpleNamespace(forecasts=p, losses=labels.loss(cell, p, y), weights=weights)
