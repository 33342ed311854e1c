"""A match score's 95% interval, and Elo.

The sample is a deal: the mean share of the win over that deal's games, one from each seat.
Games on one deal are not independent, but deals are.
"""

import math
from typing import NamedTuple

Z = 1.959964  # 95% of a normal distribution lies within this many standard deviations
ELO_PER_LOG_ODDS = 400 / math.log(10)


class Sample(NamedTuple):
    """Values from 0 to 1, one for each deal."""

    size: int
    mean: float
    squares: float  # the sum of squared distances from the mean


def dispersion(*samples: Sample) -> float:
    """The deals' variance, as a fraction of the most that their mean allows.

    The ones draw it towards that worst case, by about the weight of four even deals.
    So a sample that happens not to vary, such as a clean sweep, does not pass for certainty.
    """
    squares = sum(sample.squares for sample in samples)
    most = sum(size * mean * (1 - mean) for size, mean, _ in samples)  # if no deal were split
    return (squares + 1) / (most + 1)


def score_interval(sample: Sample) -> tuple[float, float]:
    """Wilson's interval, for the number of coin tosses that would tell as much as these deals."""
    pull = Z**2 * dispersion(sample) / sample.size
    half_a_game = 0.25 / sample.size  # corrects for continuity, which matters next to a sweep
    low = _wilson_low(sample.mean - half_a_game, pull)
    return low, 1 - _wilson_low(1 - sample.mean - half_a_game, pull)


def _wilson_low(mean: float, pull: float) -> float:
    if mean <= 0:
        return 0.0
    return (mean + pull / 2 - math.sqrt(pull * mean * (1 - mean) + pull**2 / 4)) / (1 + pull)


def elo(score: float) -> float | None:
    """The Elo lead that gives this score with two players, or None if it is unbounded."""
    return ELO_PER_LOG_ODDS * math.log(score / (1 - score)) if 0 < score < 1 else None
