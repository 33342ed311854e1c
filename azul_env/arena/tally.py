"""The totals of a match. All but the times are integers, so the order of adding is immaterial."""

import operator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from azul_env.arena.statistics import Sample, score_interval

Totals = NDArray[np.int64]

SOURCES_OF_POINTS = ("wall", "floor", "rows", "columns", "colours")
SOLE_WIN = 12  # in twelfths, a win splits evenly among up to four winners
AGENT, OPPONENT = range(2)


class Tally(NamedTuple):
    """Totals over whole deals, seen from the agent. The sides are AGENT, OPPONENT and any more."""

    deals: int
    wins: int
    draws: int  # wins that were shared
    repeats: int  # games that were, move for move, an earlier game on their deal
    forfeits: int  # games with a fault
    shares: Totals  # (players,): the agent's shares of the win, by its seat
    deals_by_share: Totals  # (SOLE_WIN * players + 1,): how many deals had each sum of shares
    points: Totals  # (2, SOURCES_OF_POINTS); the agent's, and the sum of the other seats'
    moves: Totals  # (sides,)
    seconds: NDArray[np.float64]  # (sides,): spent choosing those moves
    cpu_seconds: NDArray[np.float64]  # (sides,): the same, in processor time

    @classmethod
    def empty(cls, players: int, sides: int = 2) -> "Tally":
        shares, points = np.zeros(players, int), np.zeros((2, len(SOURCES_OF_POINTS)), int)
        by_share, moves = np.zeros(SOLE_WIN * players + 1, int), np.zeros(sides, int)
        return cls(0, 0, 0, 0, 0, shares, by_share, points, moves, *np.zeros((2, sides)))

    def plus(self, other: "Tally") -> "Tally":
        return Tally._make(map(operator.add, self, other))

    @property
    def players(self) -> int:
        return len(self.shares)

    @property
    def games(self) -> int:
        return self.deals * self.players

    @property
    def losses(self) -> int:
        return self.games - self.wins - self.draws

    @property
    def score(self) -> float:
        """The agent's mean share of the win."""
        return int(self.shares.sum()) / (SOLE_WIN * self.games)

    @property
    def score_ci(self) -> tuple[float, float]:
        return score_interval(self.sample)

    @property
    def score_by_seat(self) -> list[float]:
        return (self.shares / (SOLE_WIN * self.deals)).tolist()

    @property
    def sample(self) -> Sample:
        squares = int(self.deals_by_share @ np.arange(len(self.deals_by_share)) ** 2)
        spread = squares - int(self.shares.sum()) ** 2 / self.deals
        return Sample(self.deals, self.score, spread / (SOLE_WIN * self.players) ** 2)

    @property
    def pairs(self) -> list[int]:
        """With two players: the deals on which the agent won 0, 0.5, 1, 1.5 and 2 games."""
        return self.deals_by_share[:: SOLE_WIN // 2].tolist()

    @property
    def mean_points(self) -> float:
        return int(self.points[AGENT].sum()) / self.games

    @property
    def mean_margin(self) -> float:
        """The agent's points less the mean of the others'."""
        ours, theirs = self.points.sum(axis=1).tolist()
        others = self.players - 1
        return (ours * others - theirs) / (self.games * others)

    def points_from(self, side: int) -> dict[str, float]:
        """One seat's mean points from each source. They sum to its mean score."""
        seats = 1 if side == AGENT else self.players - 1
        means = self.points[side] / (self.games * seats)
        return dict(zip(SOURCES_OF_POINTS, means.tolist(), strict=True))

    def ms_per_move(self, side: int) -> float:
        return float(1000 * self.seconds[side] / max(self.moves[side], 1))

    def cpu_ms_per_move(self, side: int) -> float:
        return float(1000 * self.cpu_seconds[side] / max(self.moves[side], 1))
