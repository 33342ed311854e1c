"""A deal as somebody types it from a real table."""

import contextlib
import re
from collections.abc import Iterator
from itertools import combinations

from azul_env.rules.game import Game, states_of
from azul_env.rules.heaps import count_of, letters_of, size_of
from azul_env.rules.position import read_heap
from azul_env.rules.setting import COLOUR_NAMES, FACTORY_SIZE
from azul_env.rules.state import setting_of
from azul_env.support.errors import AzulError
from azul_env.support.printing import counted

_EARLIER = "If you typed it right, an earlier deal or move was wrong."


def read_typed_deal(line: str, game: Game) -> tuple[list[str], bool]:
    """The factories for a game that awaits them, and whether they are in the order typed.

    The rules fill factories in order, so those that emptied the bag must come first. A real
    table's have no order, so where the bag runs out we look for one.
    """
    words = re.findall(r"[^\s,/;]+", line)
    if len(words) == 1:
        words = re.findall(f".{{1,{FACTORY_SIZE}}}", words[0])
    heaps = [
        read_heap(f"Factory {number}", word.strip("-"), FACTORY_SIZE)
        for number, word in enumerate(words, 1)
    ]
    undealt = states_of(game)[0]
    factories = setting_of(undealt).factories
    _check_amounts(heaps, factories, int(undealt["bag"]), int(undealt["lid"]))
    heaps += [0] * (factories - len(heaps))
    for order in _orders(heaps, size_of(undealt["bag"]) // FACTORY_SIZE):
        with contextlib.suppress(AzulError):
            game.copy().deal(deal := list(map(letters_of, order)))
            return deal, order == heaps
    raise AzulError(
        f"The bag runs out in this deal, so some factories must hold just its last tiles, "
        f"{letters_of(undealt['bag'])}, and none do. {_EARLIER}"
    )


def _check_amounts(heaps: list[int], factories: int, bag: int, lid: int) -> None:
    room = factories * FACTORY_SIZE
    supply, holder = (
        (bag, "the bag holds") if size_of(bag) >= room else (bag + lid, "bag and lid hold")
    )
    due = min(room, size_of(supply))
    if len(heaps) > factories or (due == room and len(heaps) < factories):
        raise AzulError(f"Type {factories} factories, not {len(heaps)}.")
    for number, heap in enumerate(heaps if due == room else (), 1):
        if size_of(heap) < FACTORY_SIZE:
            raise AzulError(f"Factory {number} has {counted(size_of(heap), 'tile')}, not 4.")
    for colour, name in enumerate(COLOUR_NAMES):
        if (typed := count_of(sum(heaps), colour)) > (left := count_of(supply, colour)):
            problem = f"That is {counted(typed, f'{name} tile')}, but {holder} {left}."
            raise AzulError(f"{problem} {_EARLIER}")
    if size_of(sum(heaps)) < due:
        raise AzulError(f"All that {holder} must be dealt: {letters_of(supply)}.")


def _orders(heaps: list[int], from_bag: int) -> Iterator[list[int]]:
    """The order given; then each choice of factories to be all from the bag, and one to be next."""
    yield heaps
    places = sorted(range(len(heaps)), key=lambda place: -size_of(heaps[place]))
    for first in combinations(places, from_bag):
        rest = [place for place in places if place not in first]
        for mixed in rest:
            order = [*first, mixed, *(place for place in rest if place != mixed)]
            yield [heaps[place] for place in order]
