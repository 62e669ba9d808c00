"""The share α_t that is mixed in at step t: the parameter `alpha`."""

import numpy as np

from simulate.core.formula import Formula
from simulate.core.schedules import schedule
from simulate.errors import InputError


def checked(alpha: Formula, steps: np.ndarray) -> np.ndarray:
    """Return α_t at these steps, or refuse the formula."""
    values = alpha(steps)
    for k in np.flatnonzero(~((values >= 0) & (values <= 1)))[:1]:
        raise InputError(
            f"alpha = {alpha.label!r} is {values[k]:g} at t = {steps[k]:.0f}, outside [0, 1]."
        )
    return values


@schedule
def by_step(alpha: Formula, horizon: int) -> np.ndarray:
    """Return α_t for each step. With one expert mixing changes nothing, so α_1 is 0."""
    return np.append([0.0, 0.0], checked(alpha, np.arange(2.0, horizon)))
