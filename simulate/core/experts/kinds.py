"""The kinds of expert: the parameter `expert`."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ExpertKind:
    """A regression with a ridge penalty on its slopes, and with or without ARMA(1, 1) errors."""

    ridge: float = 0.0
    arma: bool = False
