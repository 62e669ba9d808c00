"""The master, with every weight a logarithm and every past vector kept."""

import math
from types import SimpleNamespace

import numpy as np

from tests.naive import labels

log_sum = np.logaddexp.reduce


@np.errstate(divide="ignore")  # the logarithm of a zero weight is −∞
def aggregate(cell, series, expert_forecasts):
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
    for t in range(1, steps):
        oldest = max(1, t + 1 - cell.pool) if cell.pool else 1
        if oldest > 1:  # the newborn inherits from the expert that is dropped
            v[:, t] = np.logaddexp(v[:, t], v[:, oldest - 1])
            v[:, oldest - 1] = -np.inf
        alive, (a, b) = slice(oldest, t + 1), series.bounds[t]
        w, f = v[t - 1], expert_forecasts[t, alive]
        eta = learning_rate(cell, b - a, (p[1:t] - y[1:t]) ** 2)
        weights[t] = np.exp(w)

        born = normalised(w[alive])
        if cell.rule == "vovk" and a < b:
            ratio = log_sum(born - eta * (b - f) ** 2) - log_sum(born - eta * (a - f) ** 2)
            p[t] = (a + b) / 2 + ratio / (2 * eta * (b - a))
        else:
            f = np.clip(f, a, b)
            centre = f[born.argmax()]  # so that the mean of equal forecasts is exact
            p[t] = centre + np.average(f - centre, weights=np.exp(born))

        losses = np.full(steps, (p[t] - y[t]) ** 2)
        losses[alive] = (f - y[t]) ** 2
        losses -= losses[np.argmax(w - eta * losses)]  # so that the leader keeps its digits
        updated = normalised(w - eta * losses)

        shares = labels.log_shares(cell, t)
        q = np.flatnonzero(shares > -np.inf)
        m = log_sum(v[q] + shares[q, None], axis=0)
        v[t] = np.logaddexp(np.log1p(-alphas[t]) + updated, np.log(alphas[t]) + m)
    return SimpleNamespace(forecasts=p, losses=(p - y) ** 2, weights=weights)


def normalised(logs):
    logs = logs - logs.max()
    return logs - log_sum(logs)


def learning_rate(cell, width, past_losses):
    if width == 0:
        return 0.0
    if cell.rule != "adaptive" or len(past_losses) == 0:
        return cell.rate * 2 / width**2
    recent = np.average(past_losses[::-1], weights=0.95 ** np.arange(len(past_losses)))
    return cell.rate * 0.75 / max(recent, 1e-12 * width**2)
