"""A fast estimator of ARMA(1, 1) errors: u_t = φ u_(t−1) + e_t + θ e_(t−1)."""

import math

import numpy as np

from simulate.jit import compiled

#: |φ| and |θ| stay within this, so every expert is stable and invertible.
LIMIT = 0.98
#: θ is sought among this many evenly spaced values, and then ever more finely around the best.
CANDIDATES, REFINEMENTS = 15, 3


@compiled
def estimate(errors: np.ndarray, count: int) -> tuple[float, float]:
    """Return the φ and θ with the least conditional sum of squared innovations.

    For a given θ, the errors filtered by 1/(1 + θB) are autoregressive, so φ has a closed form.
    """
    best, best_phi, best_theta = np.inf, 0.0, 0.0
    reach = LIMIT
    for _ in range(REFINEMENTS):
        centre, spacing = best_theta, reach / (CANDIDATES // 2)
        for candidate in range(CANDIDATES):
            theta = min(max(centre + (candidate - CANDIDATES // 2) * spacing, -LIMIT), LIMIT)
            before, earlier, cross, later = errors[0], 0.0, 0.0, 0.0
            for t in range(1, count):
                now = errors[t] - theta * before
                earlier += before * before
                cross += before * now
                later += now * now
                before = now
            phi = min(max(cross / earlier, -LIMIT), LIMIT)
            squares = later - 2 * phi * cross + phi * phi * earlier
            if squares < best:
                best, best_phi, best_theta = squares, phi, theta
        reach = spacing
    return best_phi, best_theta


@compiled
def whiten(vectors: np.ndarray, last: np.ndarray, count: int, phi: float, theta: float) -> None:
    """Filter each vector so that such errors become independent (the innovations algorithm).

    `last` is room for two numbers a vector.
    """
    variance = (1 + 2 * phi * theta + theta * theta) / (1 - phi * phi)
    for j in range(len(vectors)):
        last[j, 0] = last[j, 1] = 0.0
    feedback = 0.0
    for t in range(count):
        scale = 1 / math.sqrt(variance)
        for j in range(len(vectors)):
            innovation = vectors[j, t] - phi * last[j, 0] - feedback * last[j, 1]
            last[j, 0], last[j, 1] = vectors[j, t], innovation
            vectors[j, t] = innovation * scale
        feedback = theta / variance
        variance = 1 + theta * theta - theta * feedback
