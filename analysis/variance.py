"""Which axes matter: an analysis of variance over the whole grid.

The grid is balanced, so each sum of squares follows from marginal means. That takes a second for a
million cells, where a design matrix would not fit in memory. The tests hold it to statsmodels.
"""

from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import fdtrc
from statsmodels.stats.multitest import multipletests

from analysis import words
from analysis.errors import AnalysisError
from analysis.formats import Sheet
from analysis.results import Source, as_results, varied
from analysis.selection import Selection, fair_metric, narrow, select
from analysis.tables import Table

HIGHER_TERMS = "three or more axes"
SEEDS = "seed"


def influence(results: Source, var: str | None = None, **where: Any) -> Table:
    """The `share` of a metric's variance that each axis and each pair of axes explains, with `p`.

    Every axis with several values takes part, unless `where` narrows it to one. Two last rows hold
    the rest, so that the shares add up to 1: the joint effects of three or more axes, and all the
    variation between seeds. By default the metric is one that is fair across those axes.
    """
    results = narrow(as_results(results), where)
    factors = varied(results)
    if not factors:
        raise AnalysisError("Influence needs an axis with several values, other than seed.")
    cells = select(results, factors, {})
    fair, reason = fair_metric(results, var, factors)
    var = var or fair
    values, notes = _whole_seeds(cells, var)
    if not np.ptp(values):
        raise AnalysisError(f"{var} is the same in all these cells.")
    numbers = _decompose(values, factors)

    if reason:
        notes.append(words.choice_of_metric(var, fair, reason))
    notes.append("A share depends on the values that the grid tries.")
    body = numbers.share.map(words.share).to_frame()
    if values.shape[-1] > 1:
        body["p"] = numbers.p.map(words.chance)
        notes.append(f"p is from F tests on {values.shape[-1]:,} seeds as blocks (Bonferroni).")
    else:
        notes.append("One series gives no test.")
    caption = f"Share of the variance of {var} over {words.count(values.size, 'cell')}."
    return Table.of(numbers, Sheet(f"{caption} {cells.conditions()}".strip(), body, tuple(notes)))


def _whole_seeds(cells: Selection, var: str) -> tuple[np.ndarray, list[str]]:
    """The seeds that have a value in every cell, since a gap would unbalance the grid."""
    values = cells.samples(var)
    whole = np.isfinite(values).reshape(-1, cells.seeds).all(axis=0)
    if not whole.any():
        advice = "Narrow the axes to cells that have one."
        problem = f"Influence needs a finite {var} in every cell of at least one seed."
        raise AnalysisError(" ".join([problem, *cells.gaps(), advice]))
    left_out = f"Left out for lack of some values: {(~whole).sum():,} of {cells.seeds:,} seeds."
    return values[..., whole], [] if whole.all() else [left_out]


def _decompose(values: np.ndarray, factors: list[str]) -> pd.DataFrame:
    """Split the variance of `values`, which have one dimension for each factor, then the seeds."""
    total = values.var()
    dimensions = range(len(factors))
    terms = {}
    for term in (*combinations(dimensions, 1), *combinations(dimensions, 2)):
        effect = values.mean(axis=tuple(d for d in dimensions if d not in term))
        for dimension in range(len(term)):
            effect = effect - effect.mean(axis=dimension, keepdims=True)
        share = np.mean(effect.mean(axis=-1) ** 2) / total
        # An axis that the metric ignores leaves only round-off, which is not to be tested.
        terms[" × ".join(factors[d] for d in term)] = share, _f_test(effect * (share > 1e-24))
    numbers = pd.DataFrame.from_dict(terms, orient="index", columns=["share", "p"])
    numbers = numbers.sort_values("share", ascending=False, kind="stable").rename_axis("term")
    if len(factors) > 2:
        rest = values.mean(axis=-1).var() / total - numbers.share.sum()
        numbers.loc[HIGHER_TERMS] = max(rest, 0.0), np.nan
    if values.shape[-1] > 1:
        numbers.loc[SEEDS] = values.var(axis=-1).mean() / total, np.nan
        tested = numbers.p.notna()
        numbers.loc[tested, "p"] = multipletests(numbers.p[tested], method="bonferroni")[1]
    return numbers


def _f_test(effect: np.ndarray) -> float:
    """The repeated-measures test of an effect against its own variation from seed to seed."""
    *levels, seeds = effect.shape
    if seeds == 1:
        return np.nan
    effect = effect.reshape(-1, seeds)
    mean = effect.mean(axis=1, keepdims=True)
    error = effect - mean
    if not error.any():
        return 0.0 if mean.any() else 1.0
    ratio = seeds * (seeds - 1) * np.sum(mean**2) / np.sum(error**2)
    # Neighbouring settings vary together, so there are fewer degrees of freedom than levels.
    # This is Greenhouse and Geisser's estimate of them, from the smaller of the two Gram matrices.
    gram = error.T @ error if seeds < np.prod(levels) else error @ error.T
    freedom = np.trace(gram) ** 2 / np.sum(gram**2)
    return float(fdtrc(freedom, freedom * (seeds - 1), ratio))
