"""Alpha-beta to the end of the round, deepened step by step.

Values are the searcher's lead. Every other player is taken to play against the searcher.
"""

import numpy as np
from numpy.typing import NDArray

from azul_env.compiled.jit import compiled, inlined, kernel
from azul_env.compiled.machine import local_copy, local_ints, wide
from azul_env.rules.setting import MAX_ACTIONS
from azul_env.rules.state import State, States, is_over
from azul_env.rules.turn import play_until_deal
from azul_env.search import transposition
from azul_env.search.move_order import list_candidates, note_cut, take_next
from azul_env.search.transposition import AT_LEAST, AT_MOST, EXACT, NO_MOVE, SOLVED, Search
from azul_env.search.values import Weights, evaluate

_INFINITY = 1 << 28


@kernel
def search_alpha_beta(
    searches: NDArray[np.void], weights: NDArray[np.void], states: States, every_move: bool
) -> None:
    """Search one state until the budget is spent or the round is solved. Depth 1 always finishes.

    Only the first action's value is exact, unless `every_move` is asked for.
    """
    search, state = searches[0], states[0]
    transposition.forget(search)
    search["me"] = state["to_move"]
    actions = search["actions"]
    count = list_candidates(search["history"], state, NO_MOVE, actions)
    for index in range(count):
        actions[index] = take_next(actions, index, count)
    search["count"] = count

    for depth in range(1, SOLVED):
        horizons = search["horizons"]
        if not _search_root(search, weights[0], state, depth, every_move):
            return
        search["depth"] = SOLVED if search["horizons"] == horizons else depth
        if search["depth"] == SOLVED:
            return


@compiled
def _search_root(
    search: Search, weights: Weights, state: State, depth: int, every_move: bool
) -> bool:
    """Search each action in turn, and keep them sorted. False if the budget ran out."""
    actions, values = search["actions"], search["values"]
    for index in range(search["count"]):
        action, low = wide(actions[index]), wide(-_INFINITY)
        worth_a_look = True
        if index and not every_move:  # first ask only whether it beats the best so far
            low = wide(values[0])
            value = _value_after(search, weights, state, action, depth - 1, low, low + 1)
            worth_a_look = value > low
        if worth_a_look:
            value = _value_after(search, weights, state, action, depth - 1, low, wide(_INFINITY))
        if _is_spent(search):
            return False
        place = index
        while place and values[place - 1] < value:
            actions[place], values[place] = actions[place - 1], values[place - 1]
            place -= 1
        actions[place], values[place] = action, value
    return True


@kernel
def _value_after(
    search: Search,
    weights: Weights,
    before: State,
    played: int,
    depth: int,
    low: int,
    high: int,
) -> int:
    """The value of playing an action. One at or beyond `low` or `high` is only a bound."""
    state = local_copy(before)
    search["nodes"] += 1
    if play_until_deal(state, played) or is_over(state):
        return evaluate(weights, state, wide(search["me"]))
    if depth == 0:
        search["horizons"] += 1
        return evaluate(weights, state, wide(search["me"]))

    key = transposition.position_key(state)
    entry, first = transposition.entry_for(search, key), wide(NO_MOVE)
    if entry["key"] == key + search["salt"]:
        if transposition.answers(entry, depth, low, high):
            search["horizons"] += entry["depth"] != SOLVED
            return wide(entry["value"])
        first = wide(entry["move"])

    candidates, horizons = local_ints(MAX_ACTIONS), search["horizons"]
    count = list_candidates(search["history"], state, first, candidates)
    mine = state["to_move"] == search["me"]
    best, best_action, floor, ceiling = -_INFINITY if mine else _INFINITY, first, low, high
    for index in range(count):
        action = take_next(candidates, index, count)
        value = _value_after(search, weights, state, action, depth - 1, floor, ceiling)
        if _is_spent(search):
            return 0
        if value > best if mine else value < best:
            best, best_action = value, action
        floor, ceiling = (max(floor, best), ceiling) if mine else (floor, min(ceiling, best))
        if floor >= ceiling:
            note_cut(search, state, action, depth)
            break

    entry["key"], entry["value"], entry["move"] = key + search["salt"], best, best_action
    entry["depth"] = SOLVED if search["horizons"] == horizons else depth
    entry["bound"] = AT_MOST if best <= low else AT_LEAST if best >= high else EXACT
    return best


@inlined
def _is_spent(search: Search) -> bool:
    return search["nodes"] > search["budget"] and search["depth"] > 0
