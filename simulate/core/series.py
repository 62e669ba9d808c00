"""A series, as every part of a cell sees it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Series:
    """Signals and responses, with the bounds (a, b) that hold at each step."""

    signals: np.ndarray
    responses: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    first_scored: int
    #: The most steps that the settings allow, and the `length` from which a prior may take C.
    horizon: int
    length: int
    #: The first step of each scored segment, and then the end. None where they are unknown.
    edges: np.ndarray | None = None
    #: The true generators' one-step forecasts, where they are known.
    truth: np.ndarray | None = None
    #: The same for the quantile at a level.
    true_quantile: Callable[[float], np.ndarray] | None = None
    #: What the process tells of itself, for an algorithm that names `law`.
    law: Any = None
    #: What was taken off the responses and bounds.
    offset: float = 0.0
