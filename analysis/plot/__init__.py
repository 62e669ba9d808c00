"""Figures. Each function returns its matplotlib axes, and draws on yours if you pass `ax`."""

from analysis.plot.cell import series, weights
from analysis.plot.curves import loss
from analysis.plot.forecast import forecasts
from analysis.plot.grid import heatmap, influence, metric
from analysis.plot.paper import fit, save
from analysis.plot.rank_diagram import ranks

__all__ = [
    "fit",
    "forecasts",
    "heatmap",
    "influence",
    "loss",
    "metric",
    "ranks",
    "save",
    "series",
    "weights",
]
