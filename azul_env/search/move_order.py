"""The moves that a search tries, likeliest first."""

from azul_env.compiled.jit import compiled, inlined
from azul_env.compiled.machine import Ints, lowest_bit, wide
from azul_env.encoding.outlook import first_alike
from azul_env.rules.board import room_on_line
from azul_env.rules.heaps import count_of
from azul_env.rules.setting import DESTINATIONS, DRAFTS_PER_SOURCE
from azul_env.rules.state import State, num_sources
from azul_env.rules.turn import legal_block
from azul_env.search.transposition import GROUP_SIZES, Search

# A candidate is one integer, `priority * ACTIONS + action`, so that the largest comes first.
ACTIONS = 512
FIRST = 1 << 21
_MOST_HISTORY = 1 << 20


@compiled
def list_candidates(history: Ints, state: State, first: int, candidates: Ints) -> int:
    """The legal actions, less those from a factory that is the same as an earlier one."""
    player, count = wide(state["to_move"]), 0
    for block in range(num_sources(state) + 1):
        legal = legal_block(state, block)
        if legal and first_alike(state, block) != block:
            continue
        while legal:
            place = lowest_bit(legal)
            legal &= legal - 1
            action, priority = block * DRAFTS_PER_SOURCE + place, 0
            if state["on_table"]:
                taken = count_of(state["sources"][block], place // DESTINATIONS)
                priority = _base_priority(taken, room_on_line(state, player, place % DESTINATIONS))
                priority += history[player, min(taken, GROUP_SIZES - 1), place]
            candidates[count] = (FIRST if action == first else priority) * ACTIONS + action
            count += 1
    return count


@inlined
def _base_priority(taken: int, room: int) -> int:
    """Tiles on a line are good, a full line is better, and tiles on the floor are bad."""
    fitting = min(taken, room)
    return 64 + 2 * fitting + (4 if 0 < room <= taken else 0) - 3 * (taken - fitting)


@inlined
def take_next(candidates: Ints, index: int, count: int) -> int:
    """Bring the best of the untried candidates to `index`. A cut spares sorting the rest."""
    best = candidates[index]
    for later in range(index + 1, count):
        best, candidates[later] = max(best, candidates[later]), min(best, candidates[later])
    candidates[index] = best
    return wide(best) & ACTIONS - 1


@compiled
def note_cut(search: Search, state: State, action: int, depth: int) -> None:
    """The same tiles on the same line are likely to cut in other positions too."""
    if state["on_table"]:
        source, place = action // DRAFTS_PER_SOURCE, action % DRAFTS_PER_SOURCE
        size = min(count_of(state["sources"][source], place // DESTINATIONS), GROUP_SIZES - 1)
        history = search["history"][state["to_move"], size]
        history[place] = min(history[place] + depth * depth, _MOST_HISTORY)
