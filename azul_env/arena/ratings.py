"""Ratings: the strengths that make a tournament's results most likely.

In a contest among some agents, each comes first with a probability in proportion to
`exp(strength)`. With two that is the Bradley-Terry model. A game of three or four is a contest for
first place, then one among the rest for second, and so on: the Plackett-Luce model.
"""

import functools
import itertools
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from azul_env.arena.statistics import ELO_PER_LOG_ODDS, Sample, Z

Doubles = NDArray[np.float64]
Places = NDArray[np.int8]  # (deals, games, agents at the table): how many finished ahead of each
Wins = Mapping[tuple[int, ...], Doubles]  # for some agents, the deals that each took from the rest

ANCHOR_RATING = 1000.0
_TINY = 1e-7  # of a win, given to all against all, so that the fit stays finite after a sweep


class Rating(NamedTuple):
    """An Elo rating and its 95% interval. What the results leave unbounded is None."""

    value: float | None
    low: float | None
    high: float | None


def wins_in_pairs(samples: Mapping[tuple[int, int], Sample]) -> Wins:
    """From `samples[i, j]`, the score of `i` against `j`."""
    return {pair: size * np.array([mean, 1 - mean]) for pair, (size, mean, _) in samples.items()}


def wins_at_tables(tables: Mapping[tuple[int, ...], Places]) -> Wins:
    wins: dict[tuple[int, ...], Doubles] = {}
    for lineup, places in tables.items():
        for rivals, won in _wins_by_deal(places).items():
            agents = np.array(lineup)[list(rivals)]
            key = tuple(sorted(agents.tolist()))
            wins[key] = wins.get(key, 0) + won.sum(axis=0)[agents.argsort()]
    return wins


class Ratings:
    """The best fit to some results, in which any agents may be missing."""

    def __init__(self, wins: Wins, agents: int) -> None:
        beats = np.eye(agents, dtype=bool)
        for rivals, won in wins.items():
            beats[np.ix_(np.array(rivals)[won > 0], np.array(rivals))] = True
        for between in range(agents):
            beats |= beats[:, [between]] & beats[between]
        self._beats = beats  # the row's agent took something from the column's, perhaps by a chain

        by_size = defaultdict(list)
        everyone = {pair: np.full(2, _TINY) for pair in itertools.combinations(range(agents), 2)}
        for rivals, won in [*wins.items(), *everyone.items()]:
            by_size[len(rivals)].append((rivals, won))
        # For each size: (contests, size) agents, and what each won.
        self._contests = [
            tuple(map(np.array, zip(*each, strict=True))) for each in by_size.values()
        ]
        self._best = self._fit(np.zeros(agents), [0])

    def groups(self) -> list[list[int]]:
        """Agents that can be rated against each other, since no sweep parts them."""
        linked = self._beats & self._beats.T
        return [np.flatnonzero(row).tolist() for at, row in enumerate(linked) if row.argmax() == at]

    def strongest(self, agents: Iterable[int]) -> int:
        return max(agents, key=lambda agent: round(float(self._best[agent]), 4))

    def rating(self, agent: int, anchor: int, dispersion: float) -> Rating:
        """Its interval holds what a likelihood-ratio test accepts, with the others refitted."""
        if agent == anchor:
            return Rating(ANCHOR_RATING, ANCHOR_RATING, ANCHOR_RATING)
        best = self._best - self._best[anchor]
        limit = self._loss(best) + dispersion * Z**2 / 2
        has_floor, has_ceiling = self._beats[agent, anchor], self._beats[anchor, agent]
        return Rating(
            _to_elo(best[agent]) if has_floor and has_ceiling else None,
            _to_elo(self._bound(best, agent, anchor, limit, -1)) if has_floor else None,
            _to_elo(self._bound(best, agent, anchor, limit, +1)) if has_ceiling else None,
        )

    def dispersion(self, tables: Mapping[tuple[int, ...], Places]) -> float:
        """How far deals stray from the fit, as a fraction of what single games would.

        A table may have only one deal, so the spread within each cannot tell. The ones draw it
        towards the worst case, as in `statistics.dispersion`.
        """
        squares = variance = observations = 0.0
        for lineup, places in tables.items():
            surplus = np.zeros((len(places), len(lineup)))
            for rivals, won in _wins_by_deal(places).items():
                probs = np.exp(_log_probs(self._best[np.array(lineup)[list(rivals)]]))
                surplus[:, rivals] += won - won.sum(axis=1, keepdims=True) * probs
                variance += won.sum() * (probs * (1 - probs)).sum()
            squares += (surplus**2).sum()
            observations += surplus.size - len(places)
        unfitted = max(0, 1 - (len(self._best) - 1) / max(observations, 1))
        return (squares + 1) / (variance * unfitted + 1)

    def _loss(self, strengths: Doubles) -> float:
        return -sum(np.vdot(won, _log_probs(strengths[rivals])) for rivals, won in self._contests)

    def _fit(self, start: Doubles, fixed: list[int]) -> Doubles:
        """The strengths of least loss, by Newton's method. Those in `fixed` keep their start."""
        strengths, size = start.copy(), len(start)
        while True:
            surplus, weights = np.zeros(size), np.zeros((size, size))
            for rivals, won in self._contests:
                probs = np.exp(_log_probs(strengths[rivals]))
                taken = won[:, :, None] * probs[:, None]  # (contests, winner, loser)
                pairs = (rivals[:, :, None] * size + rivals[:, None]).ravel()
                net = (taken - taken.swapaxes(1, 2)).sum(axis=2)
                surplus += np.bincount(rivals.ravel(), net.ravel(), size)
                links = probs[:, :, None] * taken.sum(axis=1, keepdims=True)
                weights += np.bincount(pairs, links.ravel(), size * size).reshape(size, size)
            np.fill_diagonal(weights, 0)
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

    def _bound(self, best: Doubles, agent: int, anchor: int, limit: float, side: int) -> float:
        """How far to one side an agent's strength can go before the loss passes `limit`."""
        strengths, step, bracketed = best, side / 4, False
        while abs(step) > 1e-4:
            trial = strengths.copy()
            trial[agent] += step
            trial = self._fit(trial, [anchor, agent])
            if self._loss(trial) <= limit:
                strengths = trial
            else:
                bracketed = True
            step *= 0.5 if bracketed else 2
        return strengths[agent] + step


def _to_elo(strength: float) -> float:
    return ANCHOR_RATING + ELO_PER_LOG_ODDS * float(strength)


def _log_probs(strengths: Doubles) -> Doubles:
    """Of coming first among those on the last axis."""
    return strengths - np.logaddexp.reduce(strengths, axis=-1, keepdims=True)


def _wins_by_deal(places: Places) -> dict[tuple[int, ...], Doubles]:
    """For each contest among a table's agents: (deals, rivals), how much of each deal each won."""
    wins: dict[tuple[int, ...], Doubles] = {}
    for deal, games in enumerate(places.tolist()):
        for rivals, winner, weight in itertools.chain(*(_contests(*each) for each in games)):
            if rivals not in wins:
                wins[rivals] = np.zeros((len(places), len(rivals)))
            wins[rivals][deal, rivals.index(winner)] += weight / len(games)
    return wins


@functools.cache
def _contests(*places: int) -> Sequence[tuple[tuple[int, ...], int, float]]:
    """One game's rivals, winner and weight for each contest. A tie is broken in every way."""
    orders = [
        order
        for order in itertools.permutations(range(len(places)))
        if [places[each] for each in order] == sorted(places)
    ]
    return [
        (tuple(sorted(order[stage:])), order[stage], 1 / len(orders))
        for order in orders
        for stage in range(len(places) - 1)
    ]
