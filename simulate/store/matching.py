"""Finding the cells of one study in another."""

import numpy as np

from simulate.study.parameters import PARAMETERS
from simulate.study.study import Study


class Matcher:
    """Renumbers stored cells for `study`."""

    def __init__(self, study: Study) -> None:
        self.study = study
        self._stored: Study | None = None
        self._moves: dict[str, np.ndarray] = {}

    def renumber(self, stored: Study, cells: np.ndarray) -> np.ndarray:
        """Return the study's numbers for cells of `stored`, or −1 where it lacks them."""
        if stored == self.study:
            return cells
        numbers, found = np.zeros_like(cells), np.full(len(cells), not self._clash(stored))
        for name, moves in self._moves_from(stored).items():
            positions = moves[stored.positions(name, cells)]
            numbers += positions * self.study.strides.get(name, 0)
            found &= positions >= 0
        return np.where(found, numbers, -1)

    def difference(self, stored: Study, lost: np.ndarray) -> str:
        """Say why the study lacks these cells of `stored`."""
        if clash := self._clash(stored):
            return clash
        differences = []
        for name, moves in self._moves_from(stored).items():
            used = np.unique(stored.positions(name, lost))
            gone = [repr(stored.values(name)[k]) for k in used[moves[used] < 0][:5]]
            if gone and len(stored.values(name)) == len(self.study.values(name)) == 1:
                now = self.study.values(name)[0]
                differences.append(f"{name} is {gone[0]} there and {now!r} in this study")
            elif gone:
                differences.append(f"this study lacks {name} = {', '.join(gone)}")
        return "; ".join(differences).replace("None", "not set")

    def _clash(self, stored: Study) -> str | None:
        """Name a difference that leaves the two studies no cell in common."""
        old, new = stored.data, self.study.data
        if bool(old) != bool(new):
            return "only one of the two has [data]"
        pairs = [(key, stored, self.study) for key in ("method_version", "curve_points")]
        for key, there, here in pairs + [
            (key, old, new) for key in ("target", "features", "time", "sha256") if old
        ]:
            if getattr(there, key) != getattr(here, key):
                name = "the data's sha256" if key == "sha256" else key
                return f"{name} is {getattr(there, key)!r} there and {getattr(here, key)!r} here"
        unknown = (stored.grid.keys() | stored.fixed.keys()) - PARAMETERS.keys()
        return f"it sets {min(unknown)}, which this version does not know" if unknown else None

    def _moves_from(self, stored: Study) -> dict[str, np.ndarray]:
        """Return, for each parameter, the study's position of each stored value, or −1."""
        if stored is not self._stored:
            self._stored, self._moves = stored, {}
            for name in PARAMETERS:
                position = {value: k for k, value in enumerate(self.study.values(name))}
                self._moves[name] = np.array([position.get(v, -1) for v in stored.values(name)])
        return self._moves
