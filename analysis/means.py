"""The table of a metric's means over seeds, for two axes."""

from typing import Any, ClassVar

import numpy as np
import pandas as pd

from analysis import baselines, words
from analysis.formats import Sheet
from analysis.intervals import BEHIND, BEST, TIED, margin, standings
from analysis.results import FAILED, OK, Source, as_results, heading, main_metric
from analysis.selection import Selection, fair_metric, select, two_axes
from analysis.tables import Table


class Means(Table):
    """A DataFrame of means, with more DataFrames of the same shape as attributes."""

    _metadata: ClassVar[list[str]] = [*Table._metadata, "margin", "seeds", "best", "tied"]
    margin: pd.DataFrame  # Half the width of the 95% interval.
    seeds: pd.DataFrame  # How many seeds are ok.
    best: pd.DataFrame  # True for the best of its row.
    tied: pd.DataFrame  # True for the best, and for those that cannot be told from it.


def table(
    results: Source,
    rows: str | None = None,
    cols: str | None = None,
    var: str | None = None,
    **where: Any,
) -> Means:
    """Tabulate the mean of `var` over seeds, with its interval and the best of each row.

    The default is regret by noise and scheme, or for your own series the master's loss by window
    and scheme. `where` chooses a value of any other axis, or a list of seeds, rows or columns. An
    axis that is neither shown nor chosen is held at its first value. A mean is NaN unless all of
    its cells are ok.
    """
    results = as_results(results)
    rows, cols = two_axes(results, rows, cols)
    var = var or main_metric(results)
    cells = select(results, (rows, cols), where)
    samples = cells.samples(var)
    means, margins = samples.mean(axis=-1), margin(samples)
    marks, legend = _mark_rows(cells, var)

    def frame(values: np.ndarray) -> pd.DataFrame:
        return pd.DataFrame(values, cells.labels(rows), cells.labels(cols))

    notes = [cells.sampling(), *legend, *cells.gaps()]
    if (np.isnan(means) & (cells.status == OK).all(axis=-1)).any():
        notes.append(f"n/a: {var} does not apply.")
    if np.isinf(means).any():
        notes.append(f"inf: {var} is infinite.")
    sheet = Sheet(
        f"{heading(results, var, (rows, cols))} {cells.conditions()}".strip(),
        frame(entries(means, margins, cells.status)).rename(index=words.label, columns=words.label),
        (*notes, *baselines.notes(cells), *baselines.verdict(results, where)),
        marks,
    )
    return Means.of(
        frame(means),
        sheet,
        margin=frame(margins),
        seeds=frame((cells.status == OK).sum(axis=-1)),
        best=frame(marks == BEST),
        tied=frame(marks != BEHIND),
    )


def entries(means: np.ndarray, margins: np.ndarray, status: np.ndarray) -> np.ndarray:
    """Write each mean with its margin, or else how many of its seeds are missing."""
    seeds = status.shape[-1]
    failed, missing = (status == FAILED).sum(axis=-1), (status != OK).sum(axis=-1)
    texts = np.empty(means.shape, dtype=object)
    for at in np.ndindex(means.shape):
        if missing[at]:
            state, amount = ("failed", failed[at]) if failed[at] else ("pending", missing[at])
            texts[at] = state if seeds == 1 else f"{amount} of {seeds} {state}"
        else:
            texts[at] = words.estimate(means.item(at), margins.item(at))
    return texts


def _mark_rows(cells: Selection, var: str) -> tuple[np.ndarray, list[str]]:
    """The standing of each entry in its row, and the notes that explain the marks."""
    cols = cells.shown[1]
    judge, reason = fair_metric(cells.results, var, [cols])
    marks = standings(cells.samples(judge))
    if cols == "seed":  # Seeds are not rivals.
        marks[:] = BEHIND
    legend = []
    if (marks == BEST).any():
        legend.append(
            f"* The lowest {judge} in its row" + (f", since {reason}." if reason else ".")
        )
    if (marks == TIED).any():
        legend.append("† Not distinguishable from it (paired by seed, 5% error over the row).")
    elif legend and cells.seeds > 1:
        legend.append("The others differ from it (paired by seed, 5% error over the row).")
    if reason := fair_metric(cells.results, var, cells.shown[:1])[1]:
        legend.append(f"Do not compare the rows: {reason}.")
    return marks, legend
