"""The study's own figure: cumulative loss, for each value of one axis."""

from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from analysis import words
from analysis.errors import AnalysisError
from analysis.plot import canvas
from analysis.results import OK, PENDING, Source, as_results, stage
from analysis.selection import Selection, select_one_seed


def loss(results: Source, by: str = "scheme", ax: Axes | None = None, **where: Any) -> Axes:
    """Cumulative loss for each value of `by`, with the best partition, the switches and the bound.

    Each seed has its own switches, so this shows one seed: the first, unless `where` names another.
    """
    results = as_results(results)
    if "master_curve" not in results or "point" not in results.dims:
        raise AnalysisError("There are no loss curves. A study with curve_points = 0 keeps none.")
    cells = select_one_seed(results, [by], where)
    labels = cells.labels(by)
    canvas.limit(by, labels, canvas.MOST_LINES)
    steps, masters, partitions = (
        cells.curves(var) for var in ("step", "master_curve", "partition_curve")
    )
    cells.require_some(masters, "loss")
    shared = len(labels) == 1 or stage(results, by) == "master"
    ax = canvas.start(ax, height=max(3.6, canvas.LINE_HEIGHT * (len(labels) + 5)))

    entries: list[tuple[Artist, object]] = []
    for line, (label, status) in enumerate(zip(labels, cells.status[:, 0], strict=True)):
        look = canvas.style(line, marker="")
        state = "" if status == OK else " (pending)" if status == PENDING else " (failed)"
        (curve,) = ax.plot(np.r_[0, steps[line]], np.r_[0, masters[line]], **look)
        entries.append((curve, words.label(label) + state))
        if line == 0 or not shared:
            colour = "black" if shared else look["color"]
            ax.plot(np.r_[0, steps[line]], np.r_[0, partitions[line]], ":", color=colour)
    entries += [(ax.plot([], ":", color="black")[0], "best partition")]
    starts = cells.results.segment_start
    if by not in starts.dims or len(labels) == 1:
        entries += mark_switches(ax, starts.to_numpy())

    ax.set(xlabel="Scored steps", ylabel="Cumulative squared error", xlim=(0, steps.max()))
    ax.set_ylim(bottom=0)
    canvas.thousands(ax.xaxis)
    canvas.thousands(ax.yaxis)
    bounds = _draw_bounds(ax, cells)
    canvas.legend(ax, entries + bounds, by, left=1.42 if bounds else 1.02)
    return canvas.finish(ax, f"Cumulative loss by {by}.", cells.conditions())


def mark_switches(ax: Axes, starts: np.ndarray) -> list[tuple[Artist, object]]:
    """Rule a line where each later segment starts, or just a tick if lines would fill the plot."""
    switches = starts[starts > 0]
    if not switches.size:
        return []
    top = 1 if switches.size <= 40 else 0.03
    look: dict[str, Any] = {"color": canvas.GREY, "linewidth": 0.6, "alpha": 0.6}
    ax.vlines(switches, 0, top, transform=ax.get_xaxis_transform(), zorder=1.5, **look)
    return [(ax.plot([], **look)[0], "switch")]


def _draw_bounds(ax: Axes, cells: Selection) -> list[tuple[Artist, object]]:
    """Show each total under its guarantee, in a side panel: one scale would flatten the curves."""
    if "regret_bound" not in cells.results:
        return []
    ceilings = (cells.samples("partition_loss") + cells.samples("regret_bound"))[:, 0]
    bounded = np.isfinite(ceilings)
    if not bounded.any():
        return []
    panel = canvas.start(ax.inset_axes((1.2, 0, 0.19, 1)))
    lines = np.arange(len(ceilings))
    colours = [canvas.style(line)["color"] for line in range(len(lines))]
    panel.bar(lines, cells.samples("master_loss")[:, 0], color=colours)
    panel.vlines(lines[bounded], 0, ceilings[bounded], np.array(colours)[bounded], linewidth=0.8)
    (caps,) = panel.plot(lines[bounded], ceilings[bounded], "v", color="black", markersize=4)
    panel.set(xticks=[], xlabel="Total loss\nand its bound", xlim=(-1, len(lines)))
    panel.tick_params(labelsize=8)
    canvas.thousands(panel.yaxis)
    return [(caps, "best partition + regret_bound" + ("" if bounded.all() else ", where finite"))]
