"""Rank the settings, and score the winner on seeds that did not choose it."""

from typing import Any, ClassVar

import numpy as np
import pandas as pd

from analysis import words
from analysis.errors import AnalysisError
from analysis.formats import Sheet
from analysis.intervals import BEHIND, margin, standings
from analysis.means import entries
from analysis.results import Source, as_results, tunable
from analysis.selection import Selection, fair_metric, narrow, select
from analysis.tables import Table


class Ranking(Table):
    """One row for each setting, best first: its axes, `mean`, `margin` and `tied` with the best."""

    _metadata: ClassVar[list[str]] = [
        *Table._metadata,
        *("metric", "winner", "score", "score_margin", "verdict"),
    ]
    metric: str
    winner: dict[str, Any]  # The best setting on the first half of the seeds.
    score: float  # Its mean on the other half. NaN for one seed.
    score_margin: float
    verdict: str  # The same in a sentence.


def rank(results: Source, var: str | None = None, top: int = 10, **where: Any) -> Ranking:
    """Rank every combination of the axes that a forecaster can choose, and print the `top` ones.

    Axes of the series, such as noise, are not settings: they are chosen in `where` or held at their
    first value. Where experts differ, regret gives way to a metric that is fair across them.
    """
    results = as_results(results)
    axes = tunable(narrow(results, where))
    if not axes:
        raise AnalysisError("There is only one setting to rank.")
    cells = select(results, axes, where)
    var, reason = fair_metric(cells.results, var, axes)
    samples = cells.samples(var).reshape(-1, cells.seeds)
    means, margins, marks = samples.mean(axis=1), margin(samples), standings(samples)
    cells.require_some(means, f"mean {var}")

    order = np.argsort(means, kind="stable")
    ranks = pd.RangeIndex(1, len(order) + 1, name="rank")
    settings = pd.MultiIndex.from_product([cells.labels(axis) for axis in axes])
    ranked = settings[order].to_frame().set_index(ranks)
    numbers = ranked.assign(mean=means[order], margin=margins[order], tied=marks[order] != BEHIND)

    # The lowest of many means is partly luck, so fresh seeds score it. Two plain halves keep those
    # seeds independent of the choice, and the interval exact, as cross-validation would not.
    choosing, scoring = np.array_split(samples[order], 2, axis=1)
    place = int(np.where(np.isfinite(means[order]), choosing.mean(axis=1), np.inf).argmin())
    winner = ranked.iloc[[place]].to_dict("records")[0]
    verdict = _verdict(cells, var, winner, choosing[place], scoring[place])

    shown = order[:top]
    body = pd.DataFrame(
        {var: entries(means[shown], margins[shown], cells.status.reshape(samples.shape)[shown])},
        pd.MultiIndex.from_frame(ranked[:top].reset_index().map(words.label)),
    )
    notes = [cells.sampling(), *([f"Ranked by {var}, since {reason}."] if reason else [])]
    if cells.seeds > 1 and (tied := int(numbers.tied.sum())):
        notes.append(
            f"* The lowest. † Not distinguishable from it (paired by seed, 5% error over all "
            f"pairs): {words.count(tied - 1, 'other setting') if tied > 1 else 'none'}."
        )
        if tied > max(top, len(order) / 2):
            notes.append("It takes more seeds to tell so many settings apart.")
    caption = f"The best {len(shown):,} of {len(order):,} settings by {var}. {cells.conditions()}"
    return Ranking.of(
        numbers,
        Sheet(caption.strip(), body, (*notes, *cells.gaps(), verdict), marks[shown, None]),
        metric=var,
        winner=winner,
        score=float(scoring[place].mean()) if scoring.size else np.nan,
        score_margin=float(margin(scoring[place])),
        verdict=verdict,
    )


def _verdict(
    cells: Selection, var: str, winner: dict[str, Any], choosing: np.ndarray, scoring: np.ndarray
) -> str:
    chosen = f"is {words.setting(winner)}, with {var} {words.number(choosing.mean())}"
    if cells.seeds == 1:
        return f"The best setting {chosen}. Chosen and scored on one series, that is optimistic."
    return (
        f"The best setting on the first {words.count(choosing.size, 'seed')} {chosen}. On the "
        f"{words.count(scoring.size, 'seed')} that did not choose it, it scores "
        f"{words.estimate(scoring.mean(), float(margin(scoring)))}."
    )
