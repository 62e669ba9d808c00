"""Checks that the tests make on a sample, and benchmarks/accuracy.py in full."""

import numpy as np
import pandas as pd

import simulate
from simulate.core import contest
from simulate.sweep.compute import contest_of, entrants_of


def published_differences(path, client):
    """Return how far `published_regret` is from each of the study's runs in a CSV file."""
    rows = pd.read_csv(path, comment="#")
    published = rows.pop("published_regret")
    results = [simulate.run({"fixed": row}, client=client) for row in rows.to_dict("records")]
    return np.abs([result.published_regret.item() for result in results] - published.to_numpy())


def scaled_normalisers(study, cells):
    """Return Z e^(ηh) at each step of some cells that differ only in scheme, weight and alpha.

    It is computed from the weights and forecasts of the product's own aggregator.
    """
    cell, entrants = study.settings(int(cells[0])), entrants_of(study, cells)
    aggregator, steps = contest.begin(contest_of(study, cell), entrants)
    a, b = cell["lower"], cell["upper"]
    eta, ratios = cell["rate"] * 2 / (b - a) ** 2, []
    for t, y in enumerate(steps.responses[1:], start=1):
        weights = np.array([aggregator.weights(c)[:t] for c in range(len(cells))])
        aggregator.advance(steps, t + 1)
        f = aggregator.panel.forecasts[1 : t + 1]
        factors = np.exp(-eta * ((f if cell["rule"] == "vovk" else f.clip(a, b)) - y) ** 2)
        taken, left, _ = steps.births[entrants.picks[:, 1], t].T
        born = weights[:, 1:] @ factors[:-1] + weights[:, 0] * taken * factors[-1]
        ratios.append(born * np.exp(eta * (steps.forecasts[:, t] - y) ** 2) + weights[:, 0] * left)
    return np.array(ratios)
