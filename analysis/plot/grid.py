"""Figures of a metric over the grid: along one axis, over two, and the influence of each."""

import math
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.patches import Patch

import analysis
from analysis import words
from analysis.intervals import margin
from analysis.plot import canvas
from analysis.results import FAILED, OK, Source, as_results, described, heading, varied
from analysis.selection import Selection, fair_metric, narrow, select, two_axes

MOST_LABELS = 60
MOST_HEAT_LABELS = 20


def metric(
    results: Source,
    x: str | None = None,
    by: str | None = None,
    var: str | None = None,
    ax: Axes | None = None,
    **where: Any,
) -> Axes:
    """The mean of a metric against the axis `x`, with 95% intervals, for each value of `by`.

    By default `x` is the first axis with several values. Numbers are joined by lines. Names and
    formulas have no order, so they are listed down the side, where long ones can be read.
    """
    results = as_results(results)
    x = x or next((axis for axis in varied(narrow(results, where)) if axis != by), "scheme")
    cells = select(results, [by, x] if by else [x], where)
    var, note = _metric_to_draw(cells, var)
    places = cells.labels(x)
    names = cells.labels(by) if by else [""]
    canvas.limit(by or "", names, canvas.MOST_LINES)
    samples = cells.samples(var).reshape(len(names), len(places), -1)
    means, margins = _finite(samples.mean(axis=-1)), margin(samples)
    cells.require_some(means, f"mean {var}")
    title, quantity = canvas.text(described(results, x), 60), canvas.text(var)
    least = canvas.LINE_HEIGHT * (len(names) + 2)

    if places.dtype.kind in "if" and x != "seed" and np.isfinite(places).all():
        ax = canvas.start(ax, height=max(3.6, least))
        handles = _lines(ax, places.to_numpy(), means, margins)
        ax.set(xlabel=title, ylabel=quantity)
    else:
        canvas.limit(x, places, MOST_LABELS)
        labels = [canvas.text(place) for place in places]
        height = max(1.2, least, canvas.height_for(labels), min(0.14 * means.size, 14))
        ax = canvas.start(ax, height=height)
        handles = dots(ax, labels, means, margins)
        ax.set(xlabel=quantity, ylabel=canvas.text(x))
    if by:
        canvas.legend(ax, list(zip(handles, names, strict=True)), by)
    subject = heading(results, var, cells.shown[::-1])
    return canvas.finish(ax, subject, cells.sampling(), cells.conditions(), note, *cells.gaps())


def _lines(ax: Axes, x: np.ndarray, means: np.ndarray, margins: np.ndarray) -> list[Artist]:
    order = np.argsort(x)
    x = x[order]
    handles: list[Any] = [
        ax.errorbar(x, mean, error, markersize=4, capsize=2, elinewidth=0.8, **canvas.style(line))
        for line, (mean, error) in enumerate(zip(means[:, order], margins[:, order], strict=True))
    ]
    # Rates and lengths are tried in multiples, and would crowd into one end of a linear axis.
    drawn = x[np.isfinite(means[:, order]).any(axis=0)]
    if drawn[0] > 0 and drawn[-1] > 8 * np.median(drawn):
        ax.set_xscale("log")
        ax.minorticks_off()
        steps = np.diff(np.log(drawn))
        if steps.min() > 0.1 * steps.sum():  # There is room to label every value.
            ax.set_xticks(drawn)
    canvas.thousands(ax.xaxis)
    canvas.thousands(ax.yaxis)
    if x.dtype.kind == "i" and ax.get_xscale() == "linear":
        ax.locator_params("x", integer=True, min_n_ticks=1, nbins=7)
    ax.grid(axis="y", alpha=0.3)
    return handles


def dots(
    ax: Axes, labels: list[str], means: np.ndarray, margins: np.ndarray | None = None
) -> list[Artist]:
    """List `labels` down the side, and draw each row of `means` across them in its own colour."""
    rows = np.arange(len(labels))
    handles: list[Any] = []
    for line, mean in enumerate(means):
        error = None if margins is None else margins[line]
        shift = 0.6 * ((line + 0.5) / len(means) - 0.5)
        look = canvas.style(line, linestyle="", markersize=4, elinewidth=1)
        handles.append(ax.errorbar(mean, rows + shift, xerr=error, **look))
    if len(means) > 1:  # Bands keep each label's dots together.
        for row in rows[::2]:
            ax.axhspan(row - 0.5, row + 0.5, color="#f3f3f3", zorder=0)
    _list_down(ax, labels)
    canvas.thousands(ax.xaxis)
    ax.locator_params("x", nbins=5)
    return handles


def _list_down(ax: Axes, labels: list[str]) -> None:
    ax.set_yticks(range(len(labels)), labels)
    ax.set_ylim(len(labels) - 0.5, -0.5)
    ax.grid(axis="x", alpha=0.3)


def heatmap(
    results: Source,
    rows: str | None = None,
    cols: str | None = None,
    var: str | None = None,
    ax: Axes | None = None,
    **where: Any,
) -> Axes:
    """The means of `analysis.table` as colours, and as numbers too where there is room."""
    results = as_results(results)
    changing = sorted(varied(narrow(results, where)), key=lambda axis: axis != "noise")
    rows, cols = two_axes(results, rows, cols, (*changing, "noise", "window"))
    cells = select(results, (rows, cols), where).in_order()
    var, note = _metric_to_draw(cells, var)
    means = cells.samples(var).mean(axis=-1)

    # Past MOST_HEAT_LABELS, only every so many values are labelled.
    down, across = (range(0, n, math.ceil(n / MOST_HEAT_LABELS)) for n in means.shape)
    sides = [canvas.text(label) for label in cells.labels(rows)[down]]
    feet = [canvas.text(label) for label in cells.labels(cols)[across]]
    upright = 0.09 * max(map(len, feet)) * len(feet)  # The inches that unslanted labels need.
    width = max(4.5, 0.7 * len(feet), 1.5 * canvas.height_for(feet), upright * (upright < 7))
    ax = canvas.start(ax, width, max(1.6, 1.15 * canvas.height_for(sides)))
    width = float(canvas.inches(ax)[0])
    image = ax.imshow(_finite(means), cmap="cividis", aspect="auto", interpolation="nearest")
    ax.set_yticks(down, sides)
    ax.set_xticks(across, feet)
    if upright > 1.01 * width:
        ax.set_xticks(across, feet, rotation=45, ha="right", rotation_mode="anchor")
    ax.set(xlabel=canvas.text(cols), ylabel=canvas.text(rows))
    if np.isfinite(means).sum() > 1:
        scale = ax.inset_axes((1 + 0.15 / width, 0, 0.15 / width, 1))
        canvas.thousands(ax.figure.colorbar(image, scale, label=canvas.text(var)).ax.yaxis)

    if max(means.shape) <= MOST_HEAT_LABELS:
        dark = np.ma.filled(image.norm(_finite(means)), 1) < 0.5
        for (row, col), mean in np.ndenumerate(means):
            status = cells.status[row, col]
            entry = "failed" if FAILED in status else "pending"
            entry = words.number(mean) if (status == OK).all() else entry
            colour = "white" if dark[row, col] and np.isfinite(mean) else "black"
            size = min(8.0, 105 * width / len(feet) / len(entry))
            ax.text(col, row, entry, ha="center", va="center", color=colour, fontsize=size)
    subject = heading(results, var, (rows, cols))
    sampling = f"Mean of {cells.seeds:,} seeds." if cells.seeds > 1 else ""
    return canvas.finish(ax, subject, sampling, cells.conditions(), note, *cells.gaps())


def influence(
    results: Source, var: str | None = None, ax: Axes | None = None, **where: Any
) -> Axes:
    """The shares of `analysis.influence` as bars. Pairs under 0.5% are added up in one."""
    table = analysis.influence(results, var, **where)
    grid = varied(as_results(results))
    pair = table.index.str.contains(" × ")
    small = pair & (table.share < 0.005)
    bars = [
        (term, share, "one axis" if term in grid else "a pair" if paired else "the rest")
        for term, share, paired in zip(
            table.index[~small], table.share[~small], pair[~small], strict=True
        )
    ]
    if small.any():
        bars.append((words.count(small.sum(), "small pair"), table.share[small].sum(), "the rest"))
    terms, shares, kinds = zip(*bars, strict=True)

    colours = {"one axis": canvas.COLOURS[0], "a pair": canvas.COLOURS[1], "the rest": canvas.GREY}
    labels = [canvas.text(term) for term in terms]
    ax = canvas.start(ax, height=max(1.0, canvas.height_for(labels)))
    drawn = ax.barh(range(len(bars)), shares, color=[colours[kind] for kind in kinds])
    ax.bar_label(drawn, [words.share(share) for share in shares], padding=3, fontsize=9)
    _list_down(ax, labels)
    ax.set(xlabel="Share of variance", xlim=(0, 1.15 * max(shares)), xticks=[])
    canvas.legend(ax, [(Patch(color=colours[kind]), kind) for kind in colours if kind in kinds])
    return canvas.finish(ax, table.sheet.caption, *table.sheet.notes[:-1])


def _metric_to_draw(cells: Selection, var: str | None) -> tuple[str, str]:
    """The metric asked for, or else a fair one, and a note where regret would mislead."""
    fair, reason = fair_metric(cells.results, var, cells.shown)
    return var or fair, words.choice_of_metric(var or fair, fair, reason)


def _finite(values: np.ndarray) -> np.ndarray:
    return np.where(np.isfinite(values), values, np.nan)
