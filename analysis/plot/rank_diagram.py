"""The critical-difference diagram of many algorithms over many series, worlds or seeds.

J. Demšar, "Statistical comparisons of classifiers over multiple data sets", JMLR 7, 2006.
"""

import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from analysis import captions, tuning, typeset, words
from analysis.errors import AnalysisError
from analysis.fairness import fair_metric, plain_metric
from analysis.intervals import ERROR_RATE
from analysis.plot import canvas
from analysis.results import Source, as_results, is_setting, repeats, tunable, varied
from analysis.where import narrow, require_axis


def ranks(
    results: Source,
    by: str | None = None,
    over: str | None = None,
    var: str | None = None,
    ax: Axes | None = None,
    *,
    tuned: bool = False,
    names: typeset.Names | None = None,
    **where: Any,
) -> Axes:
    """The mean rank of each value of `by`, with bars that join those that cannot be told apart.

    By default algorithms are ranked, `over` the series, else the worlds, else the seeds. Over an
    axis such as `world`, the means over seeds are ranked.
    """
    results = as_results(results)
    by, over = _axes(narrow(results, where), by, over)
    shown = [by] if over == repeats(results) else [by, over]
    cells, var, choice = tuning.entries(results, shown, where, var, tuned)
    var, _ = fair_metric(cells, var or plain_metric(cells), [by])
    scores = cells.scores(var)
    blocks = scores.mean[:, cells.rivals([over], var)[0]] if over in shown else scores.values
    if cells.idle(by, var).all():
        raise AnalysisError(f"{by} has no effect on {var} here.")
    competing = cells.rivals([by], var).reshape(len(blocks), -1).all(axis=1)
    whole = np.isfinite(blocks).all(axis=1)
    labels, blocks = cells.labels(by), blocks[competing & whole]
    if min(blocks.shape) < 2:
        problem = f"Ranks need a {var} for at least two values of {by} and two of {over}."
        raise AnalysisError(words.sentences(problem, *captions.gaps(cells)))
    canvas.limit(by, blocks, canvas.MOST_LINES)

    means, critical, p = friedman_nemenyi(blocks)
    order = np.argsort(means, kind="stable")
    spelt = [canvas.text(words.value(by, v), 30, names) for v in labels[competing & whole][order]]
    groups = _groups(means[order], critical if p < ERROR_RATE else math.inf)
    ax = _draw(ax, means[order], spelt, groups, critical)
    count = f"{blocks.shape[1]:,} {words.plural(over) if over != 'noise' else 'noise levels'}"
    lacking = labels[competing & ~whole]
    return canvas.finish(
        ax,
        f"Mean rank by {words.name(var)} of each {words.name(by)} over {count}"
        f"{captions.tuned(cells)}. Rank 1 is best.",
        f"A bar joins those that Nemenyi's test cannot tell apart at 5% (critical difference "
        f"{critical:.2f}; Friedman's {words.p_is(p)}).",
        captions.sampling(cells, var, interval=False) if over in shown else "",
        captions.conditions(cells, var),
        choice,
        *captions.limits(cells),
        f"Left out for lack of some values: {words.values(by, lacking)}." if len(lacking) else "",
        span=1.5,
        names=names,
    )


def friedman_nemenyi(blocks: np.ndarray) -> tuple[np.ndarray, float, float]:
    """The mean ranks of the rows, their critical difference, and the p of their all being equal."""
    from scipy import stats  # Slow to import, and no other figure needs it.

    rivals, count = blocks.shape
    ranked = stats.rankdata(blocks, axis=0)
    means = ranked.mean(axis=1)
    # Friedman's statistic in the form that allows for ties. scipy's own refuses two rivals.
    statistic = count * (rivals - 1) * means.var() / ranked.var() if ranked.var() else 0.0
    quantile = stats.studentized_range.ppf(1 - ERROR_RATE, rivals, np.inf)
    critical = quantile * math.sqrt(rivals * (rivals + 1) / (12 * count))
    return means, float(critical), float(stats.chi2.sf(statistic, rivals - 1))


def _axes(results: Any, by: str | None, over: str | None) -> tuple[str, str]:
    by = by or next(iter(tunable(results)), None)
    worlds = "world" in varied(results) and repeats(results) != "series"
    over = over or ("world" if worlds else repeats(results))
    if by is None or over is None:
        raise AnalysisError(
            "Ranks need a setting with several values, and several series or seeds."
        )
    require_axis(results, by)
    require_axis(results, over)
    if not is_setting(results, by) or is_setting(results, over):
        raise AnalysisError("Rank by a setting, such as algorithm, over series, worlds or seeds.")
    return by, over


def _groups(means: np.ndarray, critical: float) -> list[tuple[int, int]]:
    """The longest runs of rising means that lie within the critical difference.

    >>> _groups(np.array([1.0, 1.5, 2.2, 4.0]), 1.0)
    [(0, 1), (1, 2)]
    """
    ends = np.searchsorted(means, means + critical) - 1
    new = np.diff(ends, prepend=-1) > 0
    return [(first, int(last)) for first, last in enumerate(ends) if new[first] and last > first]


def _draw(
    ax: Axes | None,
    means: np.ndarray,
    labels: list[str],
    groups: list[tuple[int, int]],
    critical: float,
) -> Axes:
    """The scale on top, the bars under it, and a line from each rank down to its name."""
    count, pitch = len(means), 1 + max(label.count("\n") for label in labels)
    levels = 1 + 0.4 * len(groups) + pitch * np.arange(count)
    depth = levels[-1] + pitch / 2
    ax = canvas.start(ax, width=4.5, height=1.05 * canvas.LINE_HEIGHT * (depth + 2.4))
    ax.set(xlim=(1, count), ylim=(depth, -2.4), yticks=[])
    ax.spines[["left", "bottom"]].set_visible(False)
    ax.spines["top"].set(visible=True, position=("data", 0))
    ax.xaxis.tick_top()
    ax.set_xticks(range(1, count + 1, math.ceil(count / 12)))
    hair = 0.012 * (count - 1)
    beside: dict[str, Any] = {"textcoords": "offset points", "va": "center"}
    for mean, level, label in zip(means, levels, labels, strict=True):
        path = [mean, mean, mean - 2 * hair], [0, level, level]
        ax.plot(*path, color="#444444", linewidth=0.8, clip_on=False)
        place = (mean - 2 * hair, level)
        ax.annotate(
            f"{label} {mean:.1f}", place, (-2, 0), ha="right", annotation_clip=False, **beside
        )
    for row, (first, last) in enumerate(groups):
        bar: dict[str, Any] = {"linewidth": 2.5, "zorder": 3, "clip_on": False}
        ax.hlines(
            0.5 + 0.4 * row, means[first] - hair, means[last] + hair, canvas.COLOURS[0], **bar
        )
    if critical < count - 1:
        ax.plot([1, 1 + critical], [-2, -2], "|-", color="black", linewidth=1, clip_on=False)
        ax.annotate("CD", (1 + critical, -2), (4, 0), **beside)
    return ax
