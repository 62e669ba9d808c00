"""The variables of a study's result, and the axes that each lies on."""

from dataclasses import dataclass

import numpy as np

from simulate.study.parameters import PARAMETERS
from simulate.study.study import Study


@dataclass(frozen=True)
class Variable:
    """A metric. A `shared` one has one value for a whole group of cells."""

    long_name: str
    shared: bool = False
    along: str | None = None  # its own dimension, after the axes
    synthetic: bool = True
    own: bool = True
    #: Whether cells that were stored without it keep the fill value, and are not computed again.
    optional: bool = False

    @property
    def fill(self) -> np.generic:
        """Return the value that stands for none, which also has the variable's type."""
        return np.int32(-1) if self.along == "segment" else np.float64(np.nan)


_BASELINES = {
    "last_value": "the last value",
    "rolling": "one rolling regression",
    "expanding": "a regression on all the past",
}
_VARIABLES = {
    "master_loss": Variable("loss of the master"),
    "partition_loss": Variable("loss of the best partition", shared=True),
    "regret": Variable("regret against the best partition"),
    "excess_loss": Variable("loss in excess of the true generators'", own=False),
    "published_regret": Variable("regret as the 2024 study computed it", own=False),
    "regret_bound": Variable("guaranteed bound on the regret", own=False),
    **{
        f"{name}_loss": Variable(f"loss of {what}", shared=True, synthetic=False)
        for name, what in _BASELINES.items()
    },
    "master_curve": Variable("cumulative loss of the master", along="point"),
    "partition_curve": Variable("cumulative loss of the best partition", True, "point"),
    **{
        f"{name}_curve": Variable(f"cumulative loss of {what}", True, "point", False, optional=True)
        for name, what in _BASELINES.items()
    },
    "segment_start": Variable("scored steps before each segment", True, "segment"),
}
#: The parameters that move a synthetic series' switches.
_SEGMENT_AXES = ("seed", "length", "generators", "min_segment", "max_segment")


def variables(study: Study) -> dict[str, Variable]:
    """Return the variables of a study's result."""
    return {
        name: variable
        for name, variable in _VARIABLES.items()
        if (variable.own if study.data else variable.synthetic or study.has_own_process)
        and (variable.along != "point" or study.curve_points)
    }


def axes_of(variable: Variable, study: Study) -> list[str]:
    """Return the axes that a variable depends on."""
    if variable.along == "segment" and not (study.data or study.has_own_process):
        return [name for name in study.grid if name in _SEGMENT_AXES]
    return [n for n in study.grid if not (variable.shared and PARAMETERS[n].stage == "master")]
