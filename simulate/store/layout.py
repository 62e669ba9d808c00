"""The variables of a result, and the pieces in which their values travel."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from simulate.study.parameters import PARAMETERS
from simulate.study.study import Study

PENDING, OK, FAILED = 0, 1, 2


@dataclass(frozen=True)
class Variable:
    """A metric. A `shared` one has one value for a whole group of cells."""

    long_name: str
    shared: bool = False
    along: str | None = None  # its own dimension, after the axes
    synthetic: bool = True
    own: bool = True

    @property
    def fill(self) -> np.generic:
        """Return the value that stands for none, which also has the variable's type."""
        return np.int32(-1) if self.along == "segment" else np.float64(np.nan)


_VARIABLES = {
    "master_loss": Variable("loss of the master"),
    "partition_loss": Variable("loss of the best partition", shared=True),
    "regret": Variable("regret against the best partition"),
    "excess_loss": Variable("loss in excess of the true generators'", own=False),
    "published_regret": Variable("regret as the 2024 study computed it", own=False),
    "regret_bound": Variable("guaranteed bound on the regret", own=False),
    "last_value_loss": Variable("loss of the last value", shared=True, synthetic=False),
    "rolling_loss": Variable("loss of one rolling regression", shared=True, synthetic=False),
    "expanding_loss": Variable("loss of a regression on all the past", True, synthetic=False),
    "master_curve": Variable("cumulative loss of the master", along="point"),
    "partition_curve": Variable("cumulative loss of the best partition", True, "point"),
    "segment_start": Variable("scored steps before each segment", True, "segment"),
}
#: The parameters that move a synthetic series' switches.
_SEGMENT_AXES = ("seed", "length", "generators", "min_segment", "max_segment")


def variables(study: Study) -> dict[str, Variable]:
    """Return the variables of a study's result."""
    return {
        name: variable
        for name, variable in _VARIABLES.items()
        if (variable.own if study.data else variable.synthetic)
        and (variable.along != "point" or study.curve_points)
    }


def axes_of(variable: Variable, study: Study) -> list[str]:
    """Return the axes that a variable depends on."""
    if variable.along == "segment" and not study.data:
        return [name for name in study.grid if name in _SEGMENT_AXES]
    return [n for n in study.grid if not (variable.shared and PARAMETERS[n].stage == "master")]


def file_size(study: Study) -> int:
    """Estimate the bytes of a study's result."""
    sizes = (
        study.span(axes_of(variable, study)) * (study.curve_points if variable.along else 1)
        for variable in variables(study).values()
        if variable.along != "segment"
    )
    return 8 * sum(sizes) + study.cells + 80_000


def piece_size(study: Study) -> int:
    """Return how many cells are handled at a time: about 4 MB of results."""
    return math.ceil(500_000 / (study.curve_points + 8))


@dataclass(frozen=True)
class Index:
    """Which cells of a study a piece holds, and how they ended."""

    study: Study
    cells: np.ndarray  # ascending
    failure: np.ndarray  # for each cell its position in `reasons`, or −1
    reasons: list[str]
    segments: int  # the width of `segment_start`

    @property
    def groups(self) -> np.ndarray:
        """Return for each cell its row in the shared variables."""
        return np.unique(self.cells // self.study.group_size, return_inverse=True)[1]


#: For each variable, a row for each cell of an index, or for each of its groups.
Values = dict[str, np.ndarray]


@dataclass(frozen=True)
class Piece:
    """Stored cells: a checkpoint, or a slab of a result file. Reading may raise `Damaged`."""

    name: str
    index: Callable[[], Index]
    values: Callable[[], Values]


class Damaged(Exception):
    """A piece cannot be read. The argument is its name."""
