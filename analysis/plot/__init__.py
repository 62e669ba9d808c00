"""Figures. Each function returns its matplotlib axes, and draws on yours if you pass `ax`."""

from analysis.plot.canvas import save
from analysis.plot.cell import series, weights
from analysis.plot.curves import loss
from analysis.plot.forecast import forecasts
from analysis.plot.grid import heatmap, influence, metric

__all__ = ["forecasts", "heatmap", "influence", "loss", "metric", "save", "series", "weights"]
