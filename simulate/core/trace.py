"""One master's weights and its experts' forecasts at every step."""

import numpy as np

from simulate.core.algorithms import Algorithm, if_awake
from simulate.core.experts.living import Living
from simulate.core.game import Game
from simulate.core.masters import Masters
from simulate.core.play import Players


class _Recorder(Algorithm):
    """An algorithm that notes its weights. Each column adds up `width` neighbouring experts."""

    def __init__(self, players: Players, width: int, has_unborn: bool) -> None:
        (self.algorithm,), self.living, self.step = players.algorithms, players.living, players.step
        self.width, self.has_unborn, steps = width, has_unborn, self.step.steps
        self.weights = np.zeros((steps, -(-self.living.experts.born_by(steps - 1) // width)))
        self.unborn = np.ones(steps)

    def admit(self) -> None:
        self.algorithm.admit()

    def evict(self, position: int, heir: int) -> None:
        self.algorithm.evict(position, heir)

    def predict(self, forecasts: np.ndarray) -> float:
        forecast, t = self.algorithm.predict(forecasts), self.step.t
        for i in range(len(forecasts)):
            weight = self.algorithm.weight_of(i)
            column = (self.living.births[i] - 1) // self.width
            self.weights[t, column] += weight if self.has_unborn else if_awake(forecasts[i], weight)
        if self.has_unborn:
            self.unborn[t] = self.algorithm.weight_of(len(forecasts))
        return forecast

    def update(self, response: float) -> None:
        self.algorithm.update(response)


def weights(game: Game, master: Masters, width: int) -> tuple[np.ndarray, np.ndarray | None]:
    """Return the weights behind each forecast, and for GMPP the rest, which the unborn hold."""
    has_unborn = master.algorithm.part.name == "gmpp"
    for in_logs in (False, True):
        players = Players(game, master, in_logs)
        recorder = _Recorder(players, width, has_unborn)
        players.algorithms = [recorder]
        players.play()
        if not recorder.algorithm.underflowed():
            break
    if has_unborn:
        return recorder.weights, recorder.unborn
    recorder.weights[1:] /= recorder.weights[1:].sum(axis=1, keepdims=True)
    return recorder.weights, None


def expert_forecasts(game: Game, master: Masters) -> np.ndarray:
    """Return each expert's unclipped forecast at each step, or NaN while it is not alive."""
    pool, keep, steps = master.settings["pool"], master.settings["keep"], len(game.series.responses)
    living = Living(game.series, game.experts, pool, keep, clip=False)
    living.lower, living.upper = np.full(steps, -np.inf), np.full(steps, np.inf)
    table = np.full((steps, game.experts.born_by(steps - 1)), np.nan)
    for t in range(1, steps):
        (row,) = living.table(t, t + 1)
        table[t, living.births[: len(row)] - 1] = row
    return table
