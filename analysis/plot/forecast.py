"""The figure of `gmpp forecast`, from the DataFrame that `simulate.forecast` returns."""

import math

import matplotlib.dates
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from analysis.errors import AnalysisError
from analysis.plot import canvas
from analysis.plot.cell import MOST_STEPS


def forecasts(
    table: pd.DataFrame, scored: pd.DataFrame | None = None, ax: Axes | None = None
) -> Axes:
    """The target with its forecasts, above the squared error that they save on each baseline.

    That saving is added up over `scored`, which is by default the whole table.
    """
    if not isinstance(table, pd.DataFrame) or list(table.columns[1:2]) != ["forecast"]:
        raise AnalysisError("This figure needs a table as `simulate.forecast` returns it.")
    target, _, *baselines = table.columns
    stride = math.ceil(len(table) / MOST_STEPS)
    shown = _thinned(table, stride)
    thin = 0.5 if len(shown) > 500 else 1.0
    ax = canvas.start(ax, width=8, height=3)
    (dots,) = ax.plot(shown[target], ".", color="black", markersize=3.5 * thin)
    (line,) = ax.plot(shown["forecast"], color=canvas.COLOURS[0], linewidth=thin)
    entries: list[tuple[Artist, object]] = [(dots, target), (line, "forecast")]
    if (unknown := shown[target].isna()).any():
        (rings,) = ax.plot(shown["forecast"][unknown], "o", color=canvas.COLOURS[3], mfc="none")
        entries.append((rings, "forecast of a missing target"))
    ax.set_ylabel(canvas.text(target))
    ax.tick_params(labelbottom=False)
    canvas.thousands(ax.yaxis)
    canvas.legend(ax, entries)

    rows = (table if scored is None else scored).dropna()
    losses = rows.sub(rows[target], axis=0) ** 2
    savings = losses[baselines].sub(losses["forecast"], axis=0).cumsum()
    _savings_below(ax, _thinned(savings, stride))
    thinned = f"One row in {stride:,} is shown." if stride > 1 else ""
    return canvas.finish(
        ax, "One-step-ahead forecasts. Below, a line rises while they beat that baseline.", thinned
    )


def _thinned(table: pd.DataFrame, stride: int) -> pd.DataFrame:
    """Every `stride`-th row back from the last, at times that matplotlib can place."""
    rows = table.iloc[::-stride].iloc[::-1]
    return rows.to_timestamp() if isinstance(rows.index, pd.PeriodIndex) else rows


def _savings_below(ax: Axes, savings: pd.DataFrame) -> None:
    strip = canvas.start(ax.inset_axes((0, -0.62, 1, 0.55), sharex=ax))
    entries: list[tuple[Artist, object]] = []
    for k, name in enumerate(savings, 1):
        (line,) = strip.plot(savings[name], **canvas.style(k, marker="", linewidth=1))
        entries.append((line, name))
    strip.axhline(0, color=canvas.GREY, linewidth=0.7)
    # The worst baselines leave the panel, since they would flatten the close ones.
    if (typical := savings.abs().max().median()) > 0:
        bottom, top = min(savings.min().min(), 0), min(max(savings.max().max(), 0), 2 * typical)
        strip.set_ylim(bottom - typical / 10, top + typical / 10)
    strip.set(xlabel=canvas.text(savings.index.name or "Row"), ylabel="Squared error\nsaved so far")
    if isinstance(savings.index, pd.DatetimeIndex):
        locator = strip.xaxis.get_major_locator()
        strip.xaxis.set_major_formatter(matplotlib.dates.ConciseDateFormatter(locator))
    canvas.thousands(strip.yaxis)
    canvas.legend(strip, entries)
