"""The rules: how fast a master learns, and how it turns weighted sums into a forecast."""

from typing import Any

from numba.extending import register_jitable

from simulate.core.master.state import ADAPTIVE
from simulate.jit import inlined

#: The adaptive rule's η is `rate` × BOLDNESS / the master's recent mean squared error.
BOLDNESS = 0.75
#: In that mean, each step counts this much less than the next.
FADING = 0.95
#: That mean is taken to be at least this share of (b − a)², so that η stays finite.
LEAST_ERROR = 1e-12
#: η while a user's series has been constant, when (a, b) is a point and there is nothing to learn.
IDLE = 1e-200


@register_jitable
def fixed_eta(rate: float, width: float) -> float:
    """Return η = rate × 2/(b − a)²."""
    return rate * 2 / width**2 if width > 0 else IDLE


@inlined
def learning_rate(cell: Any, rule: int, width: float) -> float:
    """Return the η of a cell's next step. It depends on the past alone."""
    if rule != ADAPTIVE or width == 0 or cell.recent_steps == 0:
        return fixed_eta(cell.rate, width)
    error = max(cell.recent_loss / cell.recent_steps, LEAST_ERROR * width**2)
    return cell.rate * BOLDNESS / error


@inlined
def note_loss(cell: Any, loss: float) -> None:
    """Add the master's newest loss to its recent ones."""
    cell.recent_loss = FADING * cell.recent_loss + loss
    cell.recent_steps = FADING * cell.recent_steps + 1


@inlined
def substitute(lower: float, upper: float, eta: float, log_ratio: float, shift: float) -> float:
    """Return Vovk's forecast, (a + b)/2 + ln(Σ w e^(−η(b−f)²) / Σ w e^(−η(a−f)²)) / (2η(b − a)).

    `log_ratio` is that logarithm from shifted tables, and `shift` is a's shift less b's.
    """
    return (lower + upper) / 2 + (log_ratio + eta * shift) / (2 * eta * (upper - lower))
