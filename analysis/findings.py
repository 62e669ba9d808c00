"""What a result shows, in sentences."""

from contextlib import suppress

import xarray as xr

from analysis import baselines, words
from analysis.errors import AnalysisError
from analysis.intervals import BEHIND, BEST, ERROR_RATE, margin, standings
from analysis.ranking import rank
from analysis.results import tunable, varied
from analysis.selection import fair_metric, select
from analysis.variance import HIGHER_TERMS, SEEDS, influence


def findings(results: xr.Dataset) -> list[str]:
    """The missing cells, the baselines, the axes that matter, the best setting and each axis."""
    sentences = select(results, varied(results), {}).gaps()
    sentences += baselines.verdict(results, {})
    # A grid may be too small or too unfinished for these. The report's sections then say why.
    with suppress(AnalysisError):
        sentences.append(_what_matters(results))
    with suppress(AnalysisError):
        conditions = select(results, tunable(results), {}).conditions()
        sentences.append(f"{rank(results).verdict} {conditions}".strip())
    sentences += [_best_value(results, axis) for axis in tunable(results)]
    if not tunable(results):
        sentences.append(_only_setting(results))
    return [sentence for sentence in sentences if sentence]


def _what_matters(results: xr.Dataset) -> str:
    table = influence(results)
    terms = table.drop([HIGHER_TERMS, SEEDS], errors="ignore")
    leaders = ", ".join(f"{term} ({words.share(part)})" for term, part in terms.share[:3].items())
    var, _ = fair_metric(results, None, varied(results))
    sentence = f"The largest shares of the variance of {var} belong to {leaders}."
    if SEEDS in table.index:
        sentence += f" Seeds account for {words.share(table.share[SEEDS])}."
        if unproven := [axis for axis in varied(results) if terms.p[axis] >= ERROR_RATE]:
            sentence += f" There is no clear average effect of {words.listing(unproven)}."
    return sentence


def _best_value(results: xr.Dataset, axis: str) -> str:
    cells = select(results, [axis], {})
    var, _ = fair_metric(results, None, [axis])
    labels, marks = cells.labels(axis), standings(cells.samples(var))
    if not (marks == BEST).any():
        return ""
    best, tied = labels[marks == BEST], labels[(marks != BEHIND) & (marks != BEST)]
    alone = ", varied alone" if cells.held else ""
    sentence = f"{axis}{alone}: the lowest {var} is with {words.listing(best, most=5)}"
    if len(tied):
        sentence += f", which cannot be told from {words.listing(tied, most=5)}"
    elif cells.seeds > 1 and len(best) < len(labels):
        sentence += ", clearly below the others"
    return " ".join([f"{sentence}.", cells.conditions(), *cells.gaps()]).strip()


def _only_setting(results: xr.Dataset) -> str:
    cells = select(results, [], {})
    var, _ = fair_metric(results, None, [])
    samples = cells.samples(var)
    score = words.estimate(samples.mean(), float(margin(samples)))
    return f"The only setting has {var} {score}. {cells.sampling()} {cells.conditions()}"
