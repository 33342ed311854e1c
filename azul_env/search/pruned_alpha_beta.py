"""The search of `expert` with two players: alpha-beta that prunes by the network's value.

A position whose value is far outside the window is not searched. How far grows with the depth, and
deepening goes on until no line is cut short, so a round can still be solved.
"""

import numpy as np
from numpy.typing import NDArray

from azul_env.compiled.jit import compiled, inlined, kernel
from azul_env.compiled.machine import local_copy, local_floats, local_ints, wide
from azul_env.compiled.vectors import copy_vector
from azul_env.networks.layers import OUTPUTS
from azul_env.networks.packing import PackedNetwork
from azul_env.networks.value import (
    FINDING,
    LONGEST_LINE,
    WORKSPACE,
    begin_search,
)
from azul_env.rules.rng import Stream
from azul_env.rules.setting import MAX_ACTIONS
from azul_env.rules.state import State, States, is_over, player_count
from azul_env.rules.turn import play_until_deal
from azul_env.search import transposition
from azul_env.search.move_order import list_candidates, note_cut, take_next
from azul_env.search.sampled_deals import look_past_deal
from azul_env.search.transposition import AT_LEAST, AT_MOST, EXACT, NO_MOVE, SOLVED, Search
from azul_env.search.values import CERTAIN, POINT, value_for

_INFINITY = 1 << 28
_SLACK = POINT  # for each ply, by which searching may change the network's value
_CACHE_SIZE = 1 << 16

_KNOWN = np.dtype([("key", np.uint64), ("value", np.int32)])
PRUNED_SEARCH = np.dtype(
    [
        *WORKSPACE,
        *transposition.RECALL,
        ("cache", _KNOWN, _CACHE_SIZE),  # of the network's values
        ("lines", np.int16, (LONGEST_LINE, LONGEST_LINE)),  # the best from each ply on
        ("trial", FINDING, MAX_ACTIONS),  # the findings of the depth that is being searched
    ],
    align=True,
)


@kernel
def search_pruned(searches: NDArray[np.void], networks: NDArray[np.void], states: States) -> None:
    """Search one state until the budget is spent or the round is solved."""
    search, network, state = searches[0], networks[0], states[0]
    begin_search(search)
    transposition.forget(search)
    search["me"] = state["to_move"]
    actions, count = local_ints(MAX_ACTIONS), 0
    for action in range(MAX_ACTIONS):
        actions[count] = action
        count += search["wanted"][action]
    if count == 0:
        actions[0], count = NO_MOVE, 1

    for depth in range(1, SOLVED):
        horizons = search["horizons"]
        for index in range(count):
            action, trial = wide(actions[index]), search["trial"][index]
            trial["value"] = _value_after(
                search, network, state, action, depth - (action != NO_MOVE),
                wide(0), wide(-_INFINITY), wide(_INFINITY),
            )  # fmt: skip
            if _is_spent(search) and (action != NO_MOVE or search["lines"][0, 0] == NO_MOVE):
                return
            _complete(search, network, state, action, trial)
        search["count"] = count
        for index in range(count):
            search["findings"][index] = search["trial"][index]
        search["depth"] = depth
        if search["horizons"] == horizons or _is_spent(search):
            return


@compiled
def _complete(
    search: Search, network: PackedNetwork, root: State, first: int, finding: np.void
) -> None:
    """Give a finding the line that was just searched, and the forecast at its end."""
    state, chooser = local_copy(root), wide(root["to_move"])
    if first == NO_MOVE:
        copy_vector(finding["line"], search["lines"][0], LONGEST_LINE)
    else:
        _prepend(first, search["lines"][0], finding["line"])
    for action in finding["line"]:
        if action == NO_MOVE:
            break
        chooser = wide(state["to_move"])
        play_until_deal(state, wide(action))
    look_past_deal(search, network, state, chooser, finding["forecast"])


@kernel
def _value_after(
    search: Search,
    network: PackedNetwork,
    before: State,
    played: int,
    depth: int,
    ply: int,
    low: int,
    high: int,
) -> int:
    """The value of an action, or with NO_MOVE of the best, for the player who plays it.

    One at or beyond `low` or `high` is only a bound. When the budget ends, it is the best so far.
    """
    state, chooser = local_copy(before), wide(before["to_move"])
    search["lines"][ply, 0] = NO_MOVE
    search["nodes"] += 1
    if played != NO_MOVE and (play_until_deal(state, played) or is_over(state)):
        return _evaluate(search, network, state, chooser)
    key, is_main_line = transposition.position_key(state), high - low > 1
    if depth <= 0 or (not is_main_line and abs(low) < CERTAIN // 2):
        value = _recall_or_evaluate(search, network, state, chooser, key)
        slack = _SLACK * (1 + depth) if depth > 0 else 0
        if depth <= 0 or value - slack >= high or value + slack <= low:
            search["horizons"] += 1
            return value - slack if value > low else value + slack

    sign = 1 if state["to_move"] == chooser else -1
    low, high = (low, high) if sign > 0 else (-high, -low)
    entry, best_action = transposition.entry_for(search, key), wide(NO_MOVE)
    if entry["key"] == key + search["salt"]:
        if not is_main_line and transposition.answers(entry, depth, low, high):
            search["horizons"] += entry["depth"] != SOLVED
            return sign * wide(entry["value"])
        best_action = wide(entry["move"])

    candidates, horizons = local_ints(MAX_ACTIONS), search["horizons"]
    count = list_candidates(search["history"], state, best_action, candidates)
    best, floor = -_INFINITY, low
    for index in range(count):
        action = take_next(candidates, index, count)
        ceiling = floor + 1 if index else high  # first ask only whether it beats the best so far
        value = _value_after(search, network, state, action, depth - 1, ply + 1, floor, ceiling)
        if ceiling <= value < high and not _is_spent(search):
            value = _value_after(search, network, state, action, depth - 1, ply + 1, floor, high)
        if _is_spent(search):
            return sign * best
        if value > best:
            best, best_action, floor = value, action, max(floor, value)
            if is_main_line:
                _prepend(action, search["lines"][ply + 1], search["lines"][ply])
        if floor >= high:
            note_cut(search, state, action, depth)
            break

    entry["key"], entry["value"], entry["move"] = key + search["salt"], best, best_action
    entry["depth"] = SOLVED if search["horizons"] == horizons else depth
    entry["bound"] = AT_MOST if best <= low else AT_LEAST if best >= high else EXACT
    return sign * best


@compiled
def _recall_or_evaluate(
    search: Search, network: PackedNetwork, state: State, chooser: int, key: Stream
) -> int:
    known = search["cache"][key & np.uint64(_CACHE_SIZE - 1)]
    stamp = key + search["salt"] + np.uint64(chooser)
    if known["key"] != stamp:
        known["key"], known["value"] = stamp, _evaluate(search, network, state, chooser)
    return wide(known["value"])


@compiled
def _evaluate(search: Search, network: PackedNetwork, state: State, chooser: int) -> int:
    """For the chooser. Both players' values come from one side's, so that they cancel exactly."""
    seen = local_floats(OUTPUTS)
    look_past_deal(search, network, state, chooser, seen)
    value = value_for(seen, wide(search["me"]), player_count(state), is_over(state))
    return value if chooser == search["me"] else -value


@inlined
def _prepend(action: int, rest: NDArray[np.int16], line: NDArray[np.int16]) -> None:
    line[0] = action
    for index in range(1, LONGEST_LINE):
        line[index] = rest[index - 1]
        if line[index] == NO_MOVE:
            break


@inlined
def _is_spent(search: Search) -> bool:
    return search["nodes"] > search["budget"] and search["depth"] > 0
