"""Taking tiles from a factory or the centre."""

from azul_env.compiled.jit import compiled, inlined
from azul_env.compiled.machine import wide
from azul_env.rules.board import add_to_floor, add_to_line, room_on_line, take_marker
from azul_env.rules.heaps import colours_in, count_of, heap_of
from azul_env.rules.setting import CENTRE, DESTINATIONS, DRAFTS_PER_SOURCE, FLOOR
from azul_env.rules.state import NOBODY, State

_EVERY_DESTINATION = (1 << DESTINATIONS) - 1


@compiled
def legal_drafts(state: State, player: int, source: int) -> int:
    """The drafts from one source, as bits `colour * 6 + line`."""
    on_offer = colours_in(state["sources"][source]) * _EVERY_DESTINATION
    return on_offer & wide(state["allowed"][player])


@compiled
def split_draft(action: int) -> tuple[int, int, int]:
    """A draft's source, colour and line."""
    source, rest = action // DRAFTS_PER_SOURCE, action % DRAFTS_PER_SOURCE
    return source, rest // DESTINATIONS, rest % DESTINATIONS


@compiled
def takes_marker(state: State, source: int) -> bool:
    return source == CENTRE and state["marker"] == NOBODY


@inlined
def draft(state: State, player: int, source: int, colour: int, line: int) -> None:
    count = count_of(state["sources"][source], colour)
    others = state["sources"][source] - heap_of(colour, count)
    state["sources"][source] = 0
    state["sources"][CENTRE] += others
    state["on_table"] -= count
    if takes_marker(state, source):
        take_marker(state, player)

    fitting = min(count, room_on_line(state, player, line))
    if line != FLOOR:
        add_to_line(state, player, line, colour, fitting)
    add_to_floor(state, player, colour, count - fitting)
