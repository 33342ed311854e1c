"""Filling the factories from the bag: at random, or with a deal that is given in advance."""

import functools

from azul_env.compiled.jit import compiled
from azul_env.compiled.machine import wide
from azul_env.rules.chance import DEALS, Stream, draw_below, open_stream
from azul_env.rules.heaps import ONE_OF_EACH, count_of, heap_of, letters_of, size_of
from azul_env.rules.setting import COLOURS, FACTORY_SIZE
from azul_env.rules.state import State, num_sources
from azul_env.support.errors import AzulError

Deal = tuple[int, ...]  # a heap for each factory
Script = tuple[Deal, ...]  # the coming deals

_TOP_BITS = 32 * ONE_OF_EACH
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
    in_bag = size_of(bag)
    for factory in range(1, num_sources(state)):
        for _ in range(FACTORY_SIZE):
            if in_bag == 0:
                bag, state["lid"] = wide(state["lid"]), 0
                in_bag = size_of(bag)
            if in_bag > 0:
                stream, place = draw_below(stream, in_bag)
                tile = heap_of(_colour_at(bag, place), 1)
                bag -= tile
                in_bag -= 1
                state["sources"][factory] += tile
                state["on_table"] += 1
    state["bag"], state["deal_stream"] = bag, stream


@compiled
def _colour_at(heap: int, place: int) -> int:
    """The colour of the tile at `place`, were the heap laid out by colour."""
    colours_passed = 0
    for colour in range(COLOURS - 1):
        place -= count_of(heap, colour)
        colours_passed += place >= 0
    return colours_passed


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
