"""Filling the factories from the bag."""

from azul_env.compiled.jit import compiled
from azul_env.compiled.machine import wide
from azul_env.rules.chance import DEALS, Stream, draw_below, open_stream
from azul_env.rules.heaps import count_of, heap_of, size_of
from azul_env.rules.setting import COLOURS, FACTORY_SIZE
from azul_env.rules.state import State, num_sources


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
