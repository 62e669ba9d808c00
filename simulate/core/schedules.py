"""A cache for schedules: the arrays with a row for each step, which many cells have in common."""

import threading
from collections.abc import Callable
from typing import Any

import cachetools
import numpy as np

_BYTES = 64_000_000


def schedule(function: Callable[..., np.ndarray]) -> Callable[..., np.ndarray]:
    """Keep a function's latest results: hundreds for short series, and a few for long ones."""
    cache: Any = cachetools.LRUCache(_BYTES, getsizeof=lambda array: array.nbytes + 1000)
    return cachetools.cached(cache, lock=threading.Lock())(function)
