"""Bradley-Terry ratings: the strengths that make a round robin's results most likely.

Agent `i` is expected to score `1 / (1 + exp(strength[j] - strength[i]))` against agent `j`.
`won[i, j]` is the number of deals that it took from `j`, fractions included.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from azul_env.arena.statistics import ELO_PER_LOG_ODDS, Sample, Z, dispersion

Doubles = NDArray[np.float64]

ANCHOR_RATING = 1000.0
_TINY = 1e-7  # of a win, given to all against all, so that the fit stays finite after a sweep


class Rating(NamedTuple):
    """An Elo rating and its 95% interval. What the results leave unbounded is None."""

    value: float | None
    low: float | None
    high: float | None


def rate(
    samples: Mapping[tuple[int, int], Sample], agents: int, anchor: int, scale: float | None = None
) -> list[Rating]:
    """Rate agents from `samples[i, j]`, the score of `i` against `j`. Pairs may be missing.

    An interval holds each rating that a likelihood-ratio test accepts, with the others refitted.
    `scale` is the dispersion to assume, by default that of the samples.
    """
    won = np.zeros((agents, agents))
    for (first, second), sample in samples.items():
        won[first, second] += sample.size * sample.mean
        won[second, first] += sample.size * (1 - sample.mean)
    has_floor, has_ceiling = _leading_to(anchor, won > 0), _leading_to(anchor, won.T > 0)
    won += _TINY
    best = _fit(won, np.zeros(agents), [anchor])
    limit = _loss(won, best) + (scale or dispersion(*samples.values())) * Z**2 / 2

    def rating(agent: int) -> Rating:
        if agent == anchor:
            return Rating(ANCHOR_RATING, ANCHOR_RATING, ANCHOR_RATING)
        floor, ceiling = has_floor[agent], has_ceiling[agent]
        return Rating(
            _to_elo(best[agent]) if floor and ceiling else None,
            _to_elo(_bound(won, best, agent, anchor, limit, -1)) if floor else None,
            _to_elo(_bound(won, best, agent, anchor, limit, +1)) if ceiling else None,
        )

    return [rating(agent) for agent in range(agents)]


def _to_elo(strength: float) -> float:
    return ANCHOR_RATING + ELO_PER_LOG_ODDS * float(strength)


def _leading_to(anchor: int, edges: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """The agents from which edges lead to the anchor."""
    reached = np.arange(len(edges)) == anchor
    for _ in edges:
        reached |= edges[:, reached].any(axis=1)
    return reached


def _log_losses(strengths: Doubles) -> Doubles:
    """Minus the log of the chance that the row's agent beats the column's."""
    return np.logaddexp(0, strengths - strengths[:, None])


def _loss(won: Doubles, strengths: Doubles) -> float:
    return float(np.vdot(won, _log_losses(strengths)))


def _fit(won: Doubles, start: Doubles, fixed: list[int]) -> Doubles:
    """The strengths of least loss, by Newton's method. Those in `fixed` keep their start."""
    strengths, played = start.copy(), won + won.T
    while True:
        expected = np.exp(-_log_losses(strengths))
        surplus = (won * expected.T - won.T * expected).sum(axis=1)
        weights = played * expected * expected.T
        curvature = np.diag(weights.sum(axis=1) + _TINY) - weights
        surplus[fixed] = curvature[fixed] = curvature[:, fixed] = 0
        curvature[fixed, fixed] = 1
        step = np.linalg.solve(curvature, surplus)
        if step @ surplus < _TINY:
            return strengths + step
        # The curvature changes by at most a factor of e for each unit that a gap moves,
        # so a step that is cut to this length always lowers the loss.
        stretch = np.ptp(step)
        strengths += step * np.log1p(stretch) / stretch


def _bound(won: Doubles, best: Doubles, agent: int, anchor: int, limit: float, side: int) -> float:
    """How far to one side an agent's strength can go before the loss passes `limit`."""
    strengths, step, bracketed = best, side / 4, False
    while abs(step) > 1e-4:
        trial = strengths.copy()
        trial[agent] += step
        trial = _fit(won, trial, [anchor, agent])
        if _loss(won, trial) <= limit:
            strengths = trial
        else:
            bracketed = True
        step *= 0.5 if bracketed else 2
    return strengths[agent] + step
