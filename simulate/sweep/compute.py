"""What a worker does: from a block's cells to their metrics."""

from collections.abc import Callable, Iterator
from itertools import pairwise

import numpy as np

from simulate.core import contest, metrics, own_series
from simulate.core.contest import Contest, Entrants
from simulate.core.processes import draw
from simulate.errors import reason_for
from simulate.store.layout import Index, Values
from simulate.study import names
from simulate.study.parameters import Label
from simulate.study.study import METHOD_VERSION, Study
from simulate.study.variables import variables
from simulate.sweep.plan import tables_size


def compute(
    study: Study, cells: np.ndarray, report: Callable[[float], None] | None = None
) -> tuple[Index, Values]:
    """Compute some cells. One that fails is marked with its reason, and the rest go on."""
    if study.method_version != METHOD_VERSION:
        raise RuntimeError("a worker runs another version of gmpp, with another method")
    wanted, groups = variables(study), list(_runs(cells // study.group_size))
    values = {
        name: np.full(
            (
                len(groups if variable.shared else cells),
                *[study.curve_points] * bool(variable.along),
            ),
            np.nan,
        )
        for name, variable in wanted.items()
        if variable.along != "segment"
    }
    failure, reasons = np.full(len(cells), -1, np.int32), dict[str, int]()
    segments: list[np.ndarray] = []

    for row, group in enumerate(groups):
        try:
            shared, own = _compute_group(study, cells[group])
        except Exception as error:
            failure[group] = reasons.setdefault(reason_for(error), len(reasons))
            segments.append(np.zeros(0))
            continue
        segments.append(shared.pop("segment_start"))
        for name in values:
            values[name][row if wanted[name].shared else group] = (shared | own)[name]
    for cell in np.flatnonzero((failure < 0) & ~np.isfinite(values["regret"])):
        failure[cell] = reasons.setdefault("the losses overflow float64", len(reasons))

    width = max(map(len, segments))
    values["segment_start"] = np.full((len(groups), width), -1, np.int32)
    for row, starts in enumerate(segments):
        values["segment_start"][row, : len(starts)] = starts
    return Index(study, cells, failure, list(reasons), width), values


def contest_of(study: Study, settings: dict[str, Label]) -> Contest:
    """Return the series, experts and best partition of a cell."""
    if study.table:
        bounds = (settings["lower"], settings["upper"]) if "lower" in settings else None
        length = settings.get("length", 0)
        series = own_series.as_series(*study.table, settings["warmup"], bounds, length)
    else:
        series = draw(settings)
    kind, switches = names.expert(settings["expert"])[1], settings.get("switches", 0)
    return contest.prepare(series, settings["window"], kind, settings["lags"], switches)


def entrants_of(study: Study, cells: np.ndarray) -> Entrants:
    """Return the masters of some cells that share their tables."""
    settings = study.settings(int(cells[0]))
    return Entrants(
        rule=settings["rule"],
        pool=settings["pool"],
        rate=settings["rate"],
        schemes=[names.scheme(label)[1] for label in study.grid["scheme"]],
        priors=[names.weight(label)[1] for label in study.grid["weight"]],
        alphas=[names.alpha(label)[1] for label in study.grid["alpha"]],
        picks=np.column_stack([study.positions(n, cells) for n in ("scheme", "weight", "alpha")]),
    ).only(slice(None))


def _compute_group(study: Study, cells: np.ndarray) -> tuple[Values, Values]:
    """Return the shared metrics of cells of one group, and their own."""
    settings = study.settings(int(cells[0]))
    shared, points = contest_of(study, settings), study.curve_steps(settings)
    batches = [
        metrics.of_masters(shared, entrants, steps, points)
        for run in _runs(cells // tables_size(study))
        for entrants, steps in contest.run(shared, entrants_of(study, cells[run]))
    ]
    own = {name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]}
    return metrics.of_contest(shared, points), own


def _runs(keys: np.ndarray) -> Iterator[slice]:
    """Yield the runs of equal keys."""
    edges = np.flatnonzero(np.diff(keys, prepend=-1, append=-1)).tolist()
    return (slice(start, stop) for start, stop in pairwise(edges))
