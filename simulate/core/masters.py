"""Masters: cells that run side by side, since they differ only in scheme, weight and alpha."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from simulate.core import alphas, priors
from simulate.core.formula import Formula
from simulate.core.parts import Choice
from simulate.core.schemes import Scheme
from simulate.core.series import Series


@dataclass(frozen=True)
class Masters:
    """`picks[j]` has master j's positions among the schemes, priors and alphas."""

    algorithm: Choice
    #: The labels of all the other parameters.
    settings: Mapping[str, Any]
    schemes: Sequence[Scheme]
    priors: Sequence[priors.Prior]
    alphas: Sequence[Formula]
    picks: np.ndarray

    def __len__(self) -> int:
        return len(self.picks)

    def only(self, masters: np.ndarray | slice) -> "Masters":
        """Return some of the masters, with no choices that they do not use."""
        columns = [np.unique(column, return_inverse=True) for column in self.picks[masters].T]
        (used_schemes, used_priors, used_alphas), picks = zip(*columns, strict=True)
        return replace(
            self,
            schemes=[self.schemes[k] for k in used_schemes],
            priors=[self.priors[k] for k in used_priors],
            alphas=[self.alphas[k] for k in used_alphas],
            picks=np.column_stack(picks),
        )

    @property
    def clip(self) -> bool:
        """Say whether the experts' forecasts are held to the bounds: always, but for `vovk`."""
        return not ("rule" in self.algorithm.part.keywords and self.settings["rule"] == "vovk")

    def arguments(self, series: Series) -> Iterator[dict[str, Any]]:
        """Yield each master's keyword arguments: labels, but a scheme and two arrays."""
        reads = self.algorithm.part.keywords
        for scheme, prior, alpha in self.picks.tolist():
            cell = {**self.settings, "scheme": self.schemes[scheme], "law": series.law}
            if "weight" in reads:
                cell["weight"] = priors.weights(self.priors[prior], series.horizon, series.length)
            if "alpha" in reads:
                cell["alpha"] = alphas.by_step(self.alphas[alpha], series.horizon)
            yield cell
