"""What the algorithms share: the pool, the forecasts that they see, and the rules."""

from fractions import Fraction

import numpy as np

from tests.naive import labels

log_sum = np.logaddexp.reduce


def pool(cell, steps):
    """Yield each step with its living experts, and the one just evicted with its heir, or zeros."""
    alive = []
    for t in range(1, steps):
        evicted = heir = 0
        if cell.pool and len(alive) == cell.pool:
            evicted, heir = alive[0], t
            if cell.keep == "spread" and cell.pool >= 3:
                trios = zip(alive, alive[1:], alive[2:], strict=False)
                _, evicted, heir = min(
                    trios, key=lambda b: Fraction((b[2] - b[0]) ** 8, (t - b[1]) ** 3)
                )
            alive.remove(evicted)
        alive.append(t)
        yield t, np.array(alive), evicted, heir


def seen(series, t, alive, expert_forecasts, clip):
    """Return the experts who are awake, and their forecasts. If none is, the newest stands in."""
    f, (a, b) = expert_forecasts[t, alive], series.bounds[t]
    f = np.clip(f, a, b) if clip or a == b else f
    if np.isnan(f).all():
        f[-1] = series.responses[t - 1]
    return alive[~np.isnan(f)], f[~np.isnan(f)]


def mean(weights, f):
    centre = f[np.argmax(weights)]  # so that the mean of equal forecasts is exact
    return centre + np.average(f - centre, weights=weights)


def forecast(cell, log_weights, f, a, b, eta):
    born = normalised(log_weights)
    if cell.rule != "vovk" or a == b:
        return mean(np.exp(born), f)
    ratio = log_sum(born - eta * (b - f) ** 2) - log_sum(born - eta * (a - f) ** 2)
    return (a + b) / 2 + ratio / (2 * eta * (b - a))


def normalised(logs):
    logs = logs - logs.max()
    return logs - log_sum(logs)


def learning_rate(cell, width, past_losses):
    if width == 0:
        return 0.0
    greatest = labels.greatest_loss(cell, width)
    if cell.rule != "adaptive" or len(past_losses) == 0:
        return cell.rate * 2 / greatest
    recent = np.average(past_losses[::-1], weights=0.95 ** np.arange(len(past_losses)))
    return cell.rate * 0.75 / max(recent, 1e-12 * greatest)
