"""The switching series, and a user's own."""

from dataclasses import dataclass

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class Series:
    signals: np.ndarray
    responses: np.ndarray
    bounds: list  # (a, b) at each step
    horizon: int
    edges: list | None = None  # of the scored segments. A user's own series has none
    truth: np.ndarray | None = None  # the true generators' forecasts


def generate(cell):
    random = np.random.RandomState(cell.seed)
    owners, sizes = draw_segments(random, cell)
    slopes = [random.randint(-10, 10, size=cell.dimension) for _ in range(cell.generators)]
    draw = {"linear": linear_rows, "arma": arma_rows}[cell.process]
    rows = list(draw(random, cell, owners, sizes, slopes))
    signals, responses, truth = map(np.array, zip(*rows, strict=True))
    edges = [sum(sizes[:k]) for k in range(cell.generators, len(sizes) + 1)]
    horizon = cell.generators * cell.max_segment + cell.length
    return Series(signals, responses, [(cell.lower, cell.upper)] * len(rows), horizon, edges, truth)


def draw_segments(random, cell):
    """Return each segment's generator and size, priming included."""
    k = cell.generators
    owners = list(range(k))
    sizes = list(random.randint(cell.min_segment, cell.max_segment + 1, size=k))
    while (missing := cell.length - sum(sizes[k:])) > 0:
        owner = random.randint(k)
        while k > 1 and owner == owners[-1]:
            owner = random.randint(k)
        owners.append(owner)
        sizes.append(min(missing, random.randint(cell.min_segment, cell.max_segment + 1)))
    return owners, sizes


def linear_rows(random, cell, owners, sizes, slopes):
    for owner, size in zip(owners, sizes, strict=True):
        kept = []
        while len(kept) < size:
            signals = random.normal(0, 1, (size, cell.dimension))
            for signal, error in zip(signals, random.normal(0, cell.noise, size), strict=True):
                truth = signal @ slopes[owner]
                if cell.lower < truth + error < cell.upper:
                    kept.append((signal, truth + error, truth))
        yield from kept[:size]


def draw_coefficients(random, order):
    """Turn uniform partial autocorrelations into AR coefficients (Durbin–Levinson)."""
    phi = []
    for r in random.uniform(-0.9, 0.9, order):
        phi = [a - r * b for a, b in zip(phi, reversed(phi), strict=True)] + [r]
    return np.array(phi)


def draw_models(random, cell):
    """Return each generator's φ and θ."""
    return [
        (draw_coefficients(random, cell.ar_order), -draw_coefficients(random, cell.ma_order))
        for _ in range(cell.generators)
    ]


def arma_rows(random, cell, owners, sizes, slopes):
    owner, models = np.repeat(owners, sizes), draw_models(random, cell)
    innovations = random.normal(0, cell.noise, len(owner))
    errors = np.zeros(len(owner))
    for t, (phi, theta) in enumerate(models[k] for k in owner):
        earlier = np.flatnonzero(owner[:t] == owner[t])[::-1]  # this generator's own steps
        errors[t] = (
            innovations[t]
            + sum(a * errors[s] for a, s in zip(phi, earlier, strict=False))
            + sum(b * innovations[s] for b, s in zip(theta, earlier, strict=False))
        )

    signals, responses = np.zeros((len(owner), cell.dimension)), np.full(len(owner), np.inf)
    for _ in range(101):
        for t in np.flatnonzero((responses <= cell.lower) | (responses >= cell.upper)):
            signals[t] = random.normal(0, 1, cell.dimension)
            responses[t] = signals[t] @ slopes[owner[t]] + errors[t]
    inside = np.clip(responses, np.nextafter(cell.lower, np.inf), np.nextafter(cell.upper, -np.inf))
    return zip(signals, inside, responses - innovations, strict=True)


def own_series(cell, signals, responses):
    """A missing feature repeats its last value, and rows with no target are dropped."""
    known = ~np.isnan(responses)
    signals = pd.DataFrame(signals).ffill().bfill().to_numpy()[known]
    responses, bounds = responses[known], []
    for t in range(len(responses)):
        past = responses[: max(t, 1)]
        widened = past.min() - np.ptp(past) / 4, past.max() + np.ptp(past) / 4
        bounds.append(widened if cell.lower is None else (cell.lower, cell.upper))
    return Series(signals, responses, bounds, horizon=len(responses))
