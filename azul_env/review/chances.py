"""Chances of winning. A review keeps them in whole percents, so that what it shows adds up."""

from collections.abc import Mapping
from itertools import accumulate, pairwise

from azul_env.rules.move import Move

Chances = tuple[float, ...]  # by seat
_TRACE = 1e-9  # so that seats which had no chance at all get equal parts


def with_chance(chances: Chances, seat: int, chance: float) -> Chances:
    """One seat gets `chance`, and the others divide the rest in the proportion that they had."""
    weights = [(each + _TRACE) * (other != seat) for other, each in enumerate(chances)]
    rest = 100 * (1 - chance) / sum(weights)
    edges = [round(total * rest) for total in accumulate(weights, initial=0.0)]
    parts = [(high - low) / 100 for low, high in pairwise(edges)]
    return (*parts[:seat], chance, *parts[seat + 1 :])


def levelled(values: Mapping[Move, float], top: float) -> dict[Move, float]:
    """The mover's chances, all shifted alike so that the best is `top`."""
    shift = top - max(values.values())
    return {move: max(0.0, round(value + shift, 2)) for move, value in values.items()}
