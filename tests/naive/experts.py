"""The experts: one regression for each step."""

import numpy as np
from scipy.linalg import toeplitz
from scipy.signal import lfilter

from tests.naive.labels import split


def expert_forecasts(cell, series):
    """Return f[t, i], expert i's forecast at step t. It is NaN unless 1 ≤ i ≤ t."""
    x, y = with_lags(series, cell.lags), series.responses
    own = series.edges is None
    tolerance, (kind, ridge) = 1e-7 if own else 1e-10, split(cell.expert, 0)
    forecasts = np.full((len(y), len(y)), np.nan)
    for i in range(1, len(y)):
        if kind == "growing":
            signals = (standardised(x, i) if own else x)[i - 1 :]
            fits = (
                regression(signals, y[i - 1 :], n, ridge or 1, 1e-14)
                for n in range(1, len(signals))
            )
            forecasts[i:, i] = [fitted[n] for n, fitted in enumerate(fits, 1)]
            continue
        first = max(0, i - cell.window)
        signals, responses = (standardised(x, i) if own else x)[first:], y[first:]
        fit = arma_regression if kind == "arma" else regression
        forecasts[i:, i] = fit(signals, responses, i - first, ridge, tolerance)[i - first :]
    return forecasts


def with_lags(series, lags):
    y = series.responses
    earlier = [[y[max(t - lag, 0)] for lag in range(1, lags + 1)] for t in range(len(y))]
    return np.hstack([series.signals, earlier])


def standardised(x, t):
    """Standardise every row by the rows before t. A column that was constant there is dropped."""
    varies = np.ptp(x[:t], axis=0) > 0
    return (x - x[:t].mean(axis=0)) / np.where(varies, x[:t].std(axis=0), np.inf)


def regression(x, y, rows, ridge, tolerance, covariance=None):
    """Fit the first `rows` by generalised least squares, and return the forecasts of all rows."""
    root = np.eye(rows) if covariance is None else np.linalg.inv(np.linalg.cholesky(covariance))
    averaging = root.sum(axis=1) @ root
    averaging /= averaging.sum()
    x, change = x - x[0], y[:rows] - y[0]  # so that a constant column is centred to exactly zero
    x_mean, y_mean = averaging @ x[:rows], averaging @ change
    left = np.vstack([root @ (x[:rows] - x_mean), np.sqrt(ridge) * np.eye(x.shape[1])])
    right = np.append(root @ (change - y_mean), np.zeros(x.shape[1]))
    return y[0] + y_mean + (x - x_mean) @ np.linalg.lstsq(left, right, rcond=tolerance)[0]


def arma_regression(x, y, rows, ridge, tolerance):
    fitted = regression(x, y, rows, ridge, tolerance)
    exact = np.linalg.norm((y - fitted)[:rows]) <= tolerance * np.linalg.norm(y[:rows] - y[0])
    if rows < 2 * x.shape[1] + 12 or exact:
        return fitted
    for _ in range(2):
        phi, theta = estimate_arma((y - fitted)[:rows])
        fitted = regression(x, y, rows, ridge, tolerance, arma_covariance(phi, theta, rows))
    expected = [0.0]  # of each error, given those before it
    for error in (y - fitted)[:-1]:
        expected.append(phi * error + theta * (error - expected[-1]))
    return fitted + expected


def estimate_arma(errors):
    """Minimise the conditional sum of squares, on three ever finer grids of θ."""

    def attempt(theta):
        z = lfilter([1], [1, theta], errors)
        phi = np.clip(z[1:] @ z[:-1] / (z[:-1] @ z[:-1]), -0.98, 0.98)
        return np.sum((z[1:] - phi * z[:-1]) ** 2), phi, theta

    theta = 0.0
    for reach in 0.98 / 7.0 ** np.arange(3):
        grid = np.clip(theta + np.linspace(-reach, reach, 15), -0.98, 0.98)
        _, phi, theta = min(map(attempt, grid))
    return phi, theta


def arma_covariance(phi, theta, size):
    variance = (1 + 2 * phi * theta + theta**2) / (1 - phi**2)
    return toeplitz(np.append(variance, (phi * variance + theta) * phi ** np.arange(size - 1)))
