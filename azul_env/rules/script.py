"""Deals that are given in advance instead of drawn."""

import functools
from collections.abc import Iterable

from azul_env.rules.heaps import ONE_OF_EACH, letters_of, size_of
from azul_env.rules.setting import FACTORY_SIZE, Setting
from azul_env.rules.state import State
from azul_env.rules.tiles import read_heap, read_list
from azul_env.support.errors import AzulError, quote

Deal = tuple[int, ...]  # a heap for each factory

_TOP_BITS = 32 * ONE_OF_EACH
_factory_size = functools.cache(size_of)  # a factory can be filled in only 126 ways


def read_deals(deals: object, setting: Setting) -> tuple[Deal, ...]:
    if isinstance(deals, str) or not isinstance(deals, Iterable):
        raise AzulError(f"deals must be a list of lists of factories, not {quote(deals)}.")
    return tuple(
        read_factories(f"Deal {number}", factories, setting)
        for number, factories in enumerate(deals, 1)
    )


def read_factories(name: str, factories: object, setting: Setting) -> Deal:
    return tuple(
        read_heap(f"{name}: factory {number}", letters, FACTORY_SIZE)
        for number, letters in enumerate(read_list(name, factories, setting.factories), 1)
    )


def deal_scripted(state: State, deal: Deal) -> None:
    """Fill the factories as given, or refuse, unchanged, if bag and lid could not have."""
    bag, lid = int(state["bag"]), int(state["lid"])
    in_bag, in_lid = size_of(bag), size_of(lid)

    def impossible(problem: str) -> AzulError:
        return AzulError(f"The deal for round {state['round']} is impossible: factory {problem}.")

    for number, tiles in enumerate(deal, 1):
        due = min(FACTORY_SIZE, in_bag + in_lid)
        if _factory_size(tiles) != due:
            raise impossible(f"{number} must get {due} tiles, not {size_of(tiles)}")
        if in_bag < due:
            if not _contains(tiles, bag):
                raise impossible(f"{number} must get the last tiles in the bag, {letters_of(bag)}")
            bag, lid, in_bag, in_lid = bag + lid, 0, in_bag + in_lid, 0
        if not _contains(bag, tiles):
            raise impossible(f"{number} cannot get {letters_of(tiles)} from {letters_of(bag)}")
        bag, in_bag = bag - tiles, in_bag - due
    state["bag"], state["lid"] = bag, lid
    state["sources"][1 : len(deal) + 1] = deal
    state["on_table"] = sum(map(_factory_size, deal))


def _contains(heap: int, part: int) -> bool:
    """A count that is too small borrows from the top bit that was set over it."""
    return (heap + _TOP_BITS - part) & _TOP_BITS == _TOP_BITS
