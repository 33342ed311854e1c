"""Filling the factories from the bag: at random or as given, at once or tile by tile."""

import functools

from azul_env.compiled.jit import compiled
from azul_env.compiled.machine import count_bits, wide
from azul_env.rules.heaps import ONE_OF_EACH, count_of, heap_of, letters_of, size_of
from azul_env.rules.rng import DEALS, Stream, draw_below, open_stream
from azul_env.rules.setting import COLOURS, FACTORY_SIZE
from azul_env.rules.state import State, awaits_deal, num_sources
from azul_env.support.errors import AzulError

Deal = tuple[int, ...]  # a heap for each factory
Script = tuple[Deal, ...]  # the coming deals

_TOP_BITS = 32 * ONE_OF_EACH
_EVERY_TOTAL, _ALL_TOTALS = 0x0101010101, 0xFFFFFFFFFF  # see `_running_totals`
_factory_size = functools.cache(size_of)  # a factory can be filled in only 126 ways


@compiled
def start_game(state: State, seed: Stream) -> None:
    """Make the first deal on an empty table. The seed decides it, and all later deals."""
    seed_deals(state, seed)
    deal(state)


@compiled
def seed_deals(state: State, seed: Stream) -> None:
    """Decide the coming deals, for a game whose factories are filled in some other way."""
    state["deal_stream"] = open_stream(seed, DEALS)


@compiled
def deal(state: State) -> None:
    """Fill the factories in order. If bag and lid run out, the rest stay short."""
    bag, stream = wide(state["bag"]), state["deal_stream"]
    totals = _running_totals(bag)
    for factory in range(1, num_sources(state)):
        tiles = 0
        for _ in range(FACTORY_SIZE):
            if totals == 0:
                bag, state["lid"] = bag + wide(state["lid"]), 0
                totals = _running_totals(bag - tiles)
            if totals:
                stream, place = draw_below(stream, totals >> 8 * (COLOURS - 1))
                colour = _colour_at(totals, place)
                totals -= _EVERY_TOTAL << 8 * colour & _ALL_TOTALS
                tiles += heap_of(colour, 1)
                state["on_table"] += 1
        state["sources"][factory] += tiles
        bag -= tiles
    state["bag"], state["deal_stream"] = bag, stream


@compiled
def _running_totals(heap: int) -> int:
    """A byte for each colour: the heap's tiles of that colour and of those before it."""
    totals = total = 0
    for colour in range(COLOURS):
        total += count_of(heap, colour)
        totals |= total << 8 * colour
    return totals


@compiled
def _colour_at(totals: int, place: int) -> int:
    """The colour of the tile at `place`, were the tiles laid out by colour.

    `128 + place - total` keeps its byte's top bit for each colour that `place` is past.
    """
    return count_bits((128 + place) * _EVERY_TOTAL - totals & 128 * _EVERY_TOTAL)


@compiled
def tile_supply(state: State) -> int:
    """The heap that the next tile comes from: the bag or, if that is empty, the lid."""
    return wide(state["bag"] if state["bag"] else state["lid"])


@compiled
def may_come_next(state: State, colour: int) -> bool:
    return 0 <= colour < COLOURS and count_of(tile_supply(state), colour) > 0


@compiled
def deal_tile(state: State, colour: int) -> None:
    """Deal one tile, which `may_come_next`. The last of a deal opens the drafting."""
    if not state["bag"]:
        state["bag"], state["lid"] = state["lid"], 0
    dealt = 0
    for factory in range(1, num_sources(state)):
        dealt += size_of(state["sources"][factory])
    state["bag"] -= heap_of(colour, 1)
    state["sources"][1 + dealt // FACTORY_SIZE] += heap_of(colour, 1)
    if dealt + 1 == (num_sources(state) - 1) * FACTORY_SIZE or not tile_supply(state):
        state["on_table"] = dealt + 1


@compiled
def finish_deal(state: State) -> None:
    """Draw the tiles that are still due, if any. A whole deal comes out as from `deal`."""
    while awaits_deal(state):
        supply = tile_supply(state)
        state["deal_stream"], place = draw_below(state["deal_stream"], size_of(supply))
        deal_tile(state, _colour_at(_running_totals(supply), place))


def deal_scripted(state: State, deal: Deal) -> None:
    """Fill the factories as given, or refuse, unchanged, if bag and lid could not have."""
    if state["sources"][1]:
        raise AzulError("Some tiles of this deal are out. Deal the rest one by one, or draw them.")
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
