"""The sequential probability ratio test between two Elo leads, on pairs of games."""

import math
import re
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from azul_env.arena.statistics import ELO_PER_LOG_ODDS
from azul_env.support.errors import AzulError, quote

ERROR_RATE = 0.05  # of either wrong decision
BOUND = math.log((1 - ERROR_RATE) / ERROR_RATE)
_MOST_ELO = 1000
_UNSEEN = 1e-3  # stands for a result that no deal has had, since a fit may need to allow it


class Sprt(NamedTuple):
    """H0 is that the agent leads by `elo0`, and H1 that it leads by `elo1`.

    `deals` counts the deals by their result, in even steps from both games lost to both won.
    """

    elo0: float
    elo1: float

    @classmethod
    def checked(cls, leads: Any) -> "Sprt":
        """From two numbers, or from text such as `0,20`."""
        words = re.split(r"[,\s]+", leads.strip("[]() ")) if isinstance(leads, str) else leads
        try:
            test = cls(*map(float, words))
        except (TypeError, ValueError):
            test = cls(math.nan, math.nan)
        if not -_MOST_ELO <= test.elo0 < test.elo1 <= _MOST_ELO:
            raise AzulError(
                f"The sequential test needs two Elo leads from {-_MOST_ELO} to {_MOST_ELO}, "
                f"the lower first, such as 0,20. It got {quote(leads)}."
            )
        return test

    def llr(self, deals: Sequence[int]) -> float:
        """The log of the likelihood ratio of H1 to H0, each at its best fit."""
        return _log_likelihood(deals, self.elo1) - _log_likelihood(deals, self.elo0)

    def accepted(self, deals: Sequence[int]) -> Literal["H0", "H1"] | None:
        llr = self.llr(deals)
        return "H1" if llr >= BOUND else "H0" if llr <= -BOUND else None


def _log_likelihood(deals: Sequence[int], elo: float) -> float:
    """Up to a constant, under the likeliest distribution of results that has this lead's score.

    That one divides each result's frequency by `1 + tilt * gap`, for the tilt that evens the gaps.
    """
    score = 1 / (1 + math.exp(-elo / ELO_PER_LOG_ODDS))
    gaps = [(count or _UNSEEN, step / (len(deals) - 1) - score) for step, count in enumerate(deals)]
    low, high = -1 / (1 - score), 1 / score  # between these, every probability stays positive
    for _ in range(45):
        tilt = (low + high) / 2
        is_too_low = sum(count * gap / (1 + tilt * gap) for count, gap in gaps) > 0
        low, high = (tilt, high) if is_too_low else (low, tilt)
    return -sum(count * math.log1p(tilt * gap) for count, gap in gaps)
