"""Deals that are given in advance instead of drawn."""

from collections.abc import Iterable

from azul_env.rules.errors import AzulError, quote
from azul_env.rules.heaps import count_of, letters_of, size_of
from azul_env.rules.setting import COLOURS, FACTORY_SIZE, Setting
from azul_env.rules.state import State
from azul_env.rules.tiles import read_heap, read_list

Deal = tuple[int, ...]  # a heap for each factory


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
    for number, tiles in enumerate(deal, 1):
        problem = f"The deal for round {state['round']} is impossible: factory {number}"
        due = min(FACTORY_SIZE, size_of(bag + lid))
        if size_of(tiles) != due:
            raise AzulError(f"{problem} must get {due} tiles, not {size_of(tiles)}.")
        if size_of(bag) < due and not _contains(tiles, bag):
            raise AzulError(f"{problem} must get the last tiles in the bag, {letters_of(bag)}.")
        if size_of(bag) < due:
            bag, lid = bag + lid, 0
        if not _contains(bag, tiles):
            raise AzulError(f"{problem} cannot get {letters_of(tiles)} from {letters_of(bag)}.")
        bag -= tiles
    state["bag"], state["lid"] = bag, lid
    state["sources"][1 : len(deal) + 1] = deal
    state["on_table"] = sum(map(size_of, deal))


def _contains(heap: int, part: int) -> bool:
    return all(count_of(heap, colour) >= count_of(part, colour) for colour in range(COLOURS))
