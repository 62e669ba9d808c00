"""Setting up the masters of many cells, and running them over a stretch of a series."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from simulate.core.master.past import FOLDED, recall
from simulate.core.master.recurrence import RECENT, Recurrence, recurrence
from simulate.core.master.state import (
    CELL,
    ONE_SUM,
    RECURRENCE,
    RULES,
    START,
    TWO_SUMS,
    Masters,
    Panel,
    Steps,
)
from simulate.core.master.step import FLOOR, mix, step
from simulate.core.master.step_in_logs import lift, mix_logs, step_in_logs
from simulate.core.master.tables import tabulate
from simulate.core.schemes import Scheme
from simulate.jit import kernel
from simulate.jit.elementary import LOG_ZERO, exp
from simulate.jit.lanes import WIDTH, aligned, load, padded, store

#: A team's weights have about this many rows, so that they stay in the second-level cache.
TEAM_ROWS = 36
#: The tables are built this many steps at a time, but in no more than this many numbers.
PAGES, TABLE_SIZE = 128, 2_000_000

#: The schemes with loops of their own, by exponent: their memory, and the rows that it takes.
_SIMPLE: dict[float | None, tuple[int, int]] = {None: (START, 1), 0: (ONE_SUM, 1), 1: (TWO_SUMS, 2)}
_NO_RECURRENCE = Recurrence(
    0, np.zeros(RECENT), np.zeros((0, 4), np.int64), np.zeros(0, np.int64), np.zeros((0, 2))
)


class Choices(NamedTuple):
    """For each cell, its rate and its positions among the schemes, priors and alphas."""

    rate: np.ndarray
    scheme: np.ndarray
    prior: np.ndarray
    alpha: np.ndarray


@dataclass(frozen=True)
class Setting:
    """What cells must have in common to share tables. Only adaptive cells may differ in rate."""

    rule: str
    pool: int  # the most experts alive at once
    horizon: int
    schemes: Sequence[Scheme]
    expert_size: int
    filtering: bool


class Aggregator:
    """The masters of some cells, as they stand before step `t`."""

    def __init__(self, setting: Setting, choices: Choices, in_logs: bool = False) -> None:
        # An odd number of lanes, so that rows do not compete for the same places in the cache.
        stride = (padded(1 + setting.pool + FOLDED) // WIDTH | 1) * WIDTH
        self.t = 1
        self.masters = _masters(setting, choices, stride, in_logs)
        lone_team = len(self.masters.teams) == 2
        pages = 1 if lone_team else max(1, min(PAGES, TABLE_SIZE // (3 * stride)))
        self.panel = Panel(
            rule=RULES[setting.rule],
            rate=float(choices.rate[0]),
            pool=setting.pool,
            filtering=setting.filtering,
            in_logs=in_logs,
            bank=aligned(setting.expert_size, stride),
            forecasts=aligned(stride),
            tables=aligned(pages, 3, stride),
            shifts=np.zeros((pages, 3)),
            own_table=aligned(stride),
        )

    def advance(self, steps: Steps, stop: int) -> None:
        """Take the steps before `stop`, and write the masters' forecasts to `steps.forecasts`."""
        run = _advance_in_logs if self.panel.in_logs else _advance
        run(steps, self.panel, self.masters, self.t, stop)
        self.t = stop

    @property
    def doubtful(self) -> np.ndarray:
        """Say for each cell whether underflow may have mattered, so that it needs logarithms."""
        return self.masters.cells["doubtful"] > 0

    def weights(self, cell: int) -> np.ndarray:
        """Return a cell's v_(t−1) by slot."""
        weights = np.zeros(self.masters.weights.shape[1])
        _mixed(self.masters, cell, self.t - 1, self.panel.in_logs, weights)
        return weights[: 1 + self.panel.pool]


def rows_needed(scheme: Scheme, horizon: int) -> int:
    """Return how many rows of weights a cell with this scheme keeps."""
    if scheme.exponent in _SIMPLE:
        return 1 + _SIMPLE[scheme.exponent][1]
    return 1 + RECENT + recurrence(scheme.exponent, horizon).sums


def _masters(setting: Setting, choices: Choices, stride: int, in_logs: bool) -> Masters:
    schemes, horizon = setting.schemes, setting.horizon
    memories = [_SIMPLE.get(scheme.exponent, [RECURRENCE])[0] for scheme in schemes]
    plans = [
        recurrence(scheme.exponent, horizon) if memory == RECURRENCE else _NO_RECURRENCE
        for scheme, memory in zip(schemes, memories, strict=True)
    ]
    pair_edges = np.cumsum([0, *(len(plan.pairs) for plan in plans)])
    term_edges = np.cumsum([0, *(len(plan.sources) for plan in plans)])

    cells = np.zeros(len(choices.rate), CELL)
    for name, column in choices._asdict().items():
        cells[name] = column
    cells["memory"] = np.take(memories, choices.scheme)
    cells["rows"] = np.take([rows_needed(scheme, horizon) for scheme in schemes], choices.scheme)
    cells["row"] = np.cumsum(cells["rows"]) - cells["rows"]
    cells["past_row"] = cells["row"] + 1
    cells["first_pair"], cells["last_pair"] = pair_edges[[choices.scheme, choices.scheme + 1]]

    # All mass starts unborn, and the past of `start` is that same vector.
    weights = aligned(int(cells["rows"].sum()), stride)
    is_start = cells["memory"] == START
    if in_logs:
        weights[cells["row"], 1:] = LOG_ZERO
        cells["lift"] = np.take([lift(scheme.exponent) for scheme in schemes], choices.scheme)
        weights[cells["past_row"][is_start], 0] = np.exp(cells["lift"][is_start])
        cells["share"] = LOG_ZERO
        teams = np.arange(len(cells) + 1)
    else:
        weights[cells["row"], 0] = weights[cells["past_row"][is_start], 0] = 1.0
        cells["keep"], cells["debt"] = 1.0, 4 * WIDTH * FLOOR
        teams = _form_teams(cells)

    return Masters(
        cells=cells,
        teams=teams,
        weights=weights,
        sums=aligned(int(np.diff(teams).max()), 4, WIDTH),
        by_age=np.array([plan.by_age for plan in plans]),
        pairs=np.vstack(
            [
                p.pairs + np.array([0, 0, edge, edge])
                for p, edge in zip(plans, term_edges, strict=False)
            ]
        ),
        sources=np.concatenate([plan.sources for plan in plans]),
        factors=np.ascontiguousarray(np.vstack([plan.factors for plan in plans])),
    )


def _form_teams(cells: np.ndarray) -> np.ndarray:
    """Return the teams' edges. Teammates with `start` and one prior all read one copy of v_0."""
    middles = cells["row"] + cells["rows"] // 2
    leads = (np.diff(middles // TEAM_ROWS, prepend=-1) > 0) | (cells["rows"] > TEAM_ROWS // 2)
    prior = np.where(cells["memory"] == START, cells["prior"], -1 - np.arange(len(cells)))
    has_own = leads | (np.diff(prior, prepend=prior[0]) != 0)
    cells["past_row"] = np.maximum.accumulate(np.where(has_own, cells["past_row"], 0))
    return np.append(np.flatnonzero(leads), len(cells))


@kernel
def _advance(steps: Steps, panel: Panel, masters: Masters, first: int, stop: int) -> None:
    for begin in range(first, stop, len(panel.tables)):
        end = min(begin + len(panel.tables), stop)
        for t in range(begin, end):
            tabulate(steps, panel, t, t - begin)
        for team in range(len(masters.teams) - 1):
            for t in range(begin, end):
                step(steps, panel, masters, team, t, t - begin)


@kernel
def _advance_in_logs(steps: Steps, panel: Panel, masters: Masters, first: int, stop: int) -> None:
    for t in range(first, stop):
        page = t % len(panel.tables)
        tabulate(steps, panel, t, page)
        for c in range(len(masters.cells)):
            step_in_logs(steps, panel, masters, c, t, page)


@kernel
def _mixed(masters: Masters, c: int, t: int, in_logs: bool, out: np.ndarray) -> None:
    cell = masters.cells[c]
    for at in range(0, len(out), WIDTH):
        past = recall(masters, cell.memory, cell.scheme, cell.past_row * len(out) + at, t)
        updated = load(masters.weights[cell.row], at)
        if in_logs:
            store(out, at, exp(mix_logs(cell, updated, past)))
        else:
            store(out, at, mix(cell.keep, updated, cell.share, past))
