"""Compare the values of one axis in pairs, with seeds as the blocks."""

import math
from typing import Any

import numpy as np
import pandas as pd
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.weightstats import DescrStatsW

from analysis import words
from analysis.errors import AnalysisError
from analysis.formats import Sheet
from analysis.intervals import ERROR_RATE
from analysis.results import Source, as_results
from analysis.selection import fair_metric, positions, select
from analysis.tables import Table

MOST_PAIRS = 5000


def compare(
    results: Source, axis: str, var: str | None = None, against: object = None, **where: Any
) -> Table:
    """Test every pair of an axis's values, or every value `against` one of them.

    Cells with one seed share their series, so each difference is taken seed by seed, which removes
    most of the spread in a table's intervals. The result is indexed by the two values. It has the
    mean `difference` (first minus second), its interval from `low` to `high`, and `p`. With
    Bonferroni's correction, the intervals hold all at once, and exclude 0 just when p < 0.05.
    """
    cells = select(as_results(results), [axis], where)
    labels = cells.labels(axis)
    if axis == "seed" or len(labels) < 2:
        raise AnalysisError("A comparison needs an axis with several values, other than seed.")
    if against is not None:
        first = np.delete(np.arange(len(labels)), at := positions(cells.results, axis, [against]))
        second = np.repeat(at, len(first))
    elif math.comb(len(labels), 2) <= MOST_PAIRS:
        second, first = np.triu_indices(len(labels), k=1)
    else:
        raise AnalysisError(f"{axis} has over {MOST_PAIRS:,} pairs. Compare `against` one value.")

    var, reason = fair_metric(cells.results, var, [axis])
    samples = cells.samples(var)
    with np.errstate(invalid="ignore", divide="ignore"):
        numbers = _paired_tests(samples[first] - samples[second])
    numbers.index = pd.MultiIndex.from_arrays(
        [labels[first], labels[second]], names=[axis, "against"]
    )

    notes = [words.choice_of_metric(var, var, reason)] if reason else []
    if cells.seeds == 1:
        notes.append(cells.sampling())
    else:
        notes.append(
            f"Paired over {cells.seeds:,} seeds. The 95% intervals and p are corrected for "
            f"{words.count(len(numbers), 'comparison')} (Bonferroni)."
        )
    sheet = Sheet(
        f"Differences in {var} between values of {axis}. {cells.conditions()}".strip(),
        numbers.map(words.number).assign(p=numbers.p.map(words.chance)).rename(index=words.label),
        (*notes, *cells.gaps()),
    )
    return Table.of(numbers, sheet)


def _paired_tests(gaps: np.ndarray) -> pd.DataFrame:
    """Student's test for each row of differences."""
    numbers = pd.DataFrame({"difference": gaps.mean(axis=1)})
    if gaps.shape[1] == 1:
        return numbers.assign(low=np.nan, high=np.nan, p=np.nan)
    statistics = DescrStatsW(gaps.T)
    low, high = statistics.tconfint_mean(ERROR_RATE / len(gaps))
    # Settings that agree on every seed have t = 0/0, and no evidence of a difference.
    p = np.where(gaps.any(axis=1), statistics.ttest_mean()[1], 1.0)
    return numbers.assign(low=low, high=high, p=multipletests(p, method="bonferroni")[1])
