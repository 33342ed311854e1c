"""95% intervals for a config's score, which count the variation between its training seeds.

`Scores` has a row for each seed and a column for each deal. Both are samples, and they are crossed.
"""

import math

import numpy as np
from numpy.typing import NDArray

from azul_env.arena.statistics import Sample, score_interval

Scores = NDArray[np.float64]


def mean_interval(scores: Scores) -> tuple[float, float]:
    by_deal = scores.mean(axis=0)
    low, high = _widened(score_interval(_sample(by_deal)), by_deal, [scores])
    return max(low, 0.0), min(high, 1.0)


def difference_interval(first: Scores, second: Scores) -> tuple[float, float]:
    """For `first` less `second`, on the same deals. A single row is taken as a fixed agent."""
    by_deal = first.mean(axis=0) - second.mean(axis=0)
    low, high = (2 * end - 1 for end in score_interval(_sample((by_deal + 1) / 2)))
    low, high = _widened((low, high), by_deal, [first, second])
    return max(low, -1.0), min(high, 1.0)


def _widened(
    for_these_seeds: tuple[float, float], by_deal: NDArray[np.float64], sides: list[Scores]
) -> tuple[float, float]:
    """Welch's interval over the seeds, but never less than the deals alone would give."""
    sweeps, deals = [scores for scores in sides if len(scores) > 1], len(by_deal)
    parts = [(each.mean(axis=1).var(ddof=1) / len(each), len(each) - 1) for each in sweeps]
    if deals > 1:  # the luck that all seeds share, which their spread cannot show
        shared = by_deal.var(ddof=1) - sum(_residual(each) / len(each) for each in sweeps)
        parts.append((max(shared, 0) / deals, deals - 1))
    variance = sum(part for part, _ in parts)
    if not sweeps or variance < 1e-20:
        return for_these_seeds
    freedom = variance**2 / sum(part**2 / degrees for part, degrees in parts)
    mean, reach = float(by_deal.mean()), student_t(freedom) * math.sqrt(variance)
    return min(for_these_seeds[0], mean - reach), max(for_these_seeds[1], mean + reach)


def _residual(scores: Scores) -> float:
    """The variance that is neither the seed's nor the deal's."""
    rest = scores - scores.mean(axis=0) - scores.mean(axis=1, keepdims=True) + scores.mean()
    return float((rest**2).sum() / ((scores.shape[0] - 1) * (scores.shape[1] - 1)))


def _sample(values: NDArray[np.float64]) -> Sample:
    return Sample(len(values), float(values.mean()), float(values.var() * len(values)))


def student_t(freedom: float) -> float:
    """95% of Student's distribution lies within this many standard errors.

    With t = sqrt(freedom) tan(angle), the angle's density is cos(angle) ** (freedom - 1).
    """
    freedom = min(freedom, 10_000)
    edges = np.linspace(0, math.pi / 2, 4001)
    mass = np.cumsum(np.cos((edges[1:] + edges[:-1]) / 2) ** (freedom - 1))
    return math.sqrt(freedom) * math.tan(np.interp(0.95 * mass[-1], mass, edges[1:]))
