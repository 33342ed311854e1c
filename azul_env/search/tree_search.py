"""The search of `expert` with three or four players: a tree that `ppo` guides, grown by PUCT.

Every node holds a forecast for all seats, and each player chooses for their own. The tree stops at
the end of the round.
"""

import math

import numpy as np
from numpy.typing import NDArray

from azul_env.compiled.jit import compiled, inlined, kernel
from azul_env.compiled.machine import local_copy, local_floats, local_ints, wide
from azul_env.compiled.vectors import add_scaled, copy_vector
from azul_env.networks.layers import OUTPUTS, ZEROS
from azul_env.networks.packing import PackedNetwork
from azul_env.networks.value import (
    LONGEST_LINE,
    WORKSPACE,
    Workspace,
    advise,
    begin_search,
    exp_below_zero,
    forecast,
)
from azul_env.rules.setting import MAX_ACTIONS
from azul_env.rules.state import State, States, is_over, player_count
from azul_env.rules.turn import play_until_deal
from azul_env.search.move_order import ACTIONS, take_next
from azul_env.search.transposition import NO_MOVE
from azul_env.search.values import CERTAIN, POINT, value_for

_MOST_NODES = 1 << 21  # memory is only touched as the tree grows
_PRIOR_GRAINS = 1 << 21
_PRIOR_TEMPERATURE = 8  # `ppo` is too sure of itself to leave anything to search
_UNIFORM_PRIOR = 0.03
_EXPLORATION = 8 * POINT
_UNTRIED_LOSS = POINT
_BACKUP_TEMPERATURE = 6 * POINT

# SOLVED: searched to the end of the round. PROVED: to the end of the game.
_OPEN, _SOLVED, _PROVED = range(3)
_NODE = np.dtype(
    [
        ("forecast", np.float32, OUTPUTS),
        ("value", np.int32),  # for the player who chooses it
        ("prior", np.float32),
        ("visits", np.int32),
        ("first_child", np.int32),  # the children follow it, by falling prior
        ("best_child", np.int32),
        ("children", np.int16),
        ("tried", np.int16),  # the first so many children have been visited
        ("action", np.int16),
        ("chooser", np.int8),
        ("status", np.int8),
    ],
    align=True,
)
Node = np.void
TREE_SEARCH = np.dtype([*WORKSPACE, ("size", np.int64), ("tree", _NODE, _MOST_NODES)], align=True)


@kernel
def grow(
    searches: NDArray[np.void],
    policies: NDArray[np.void],
    networks: NDArray[np.void],
    states: States,
) -> None:
    """Search one state until the budget is spent. Wanted moves get equal parts of it."""
    search, policy, network, state = searches[0], policies[0], networks[0], states[0]
    begin_search(search)
    tree, root = search["tree"], search["tree"][0]
    _reset(root, NO_MOVE, wide(state["to_move"]), 1.0)
    search["size"] = root["visits"] = 1
    _expand(search, policy, state, root)
    starts, spent, count = local_ints(MAX_ACTIONS), local_ints(MAX_ACTIONS), 0
    for index in range(1, 1 + root["children"]):
        starts[count], spent[count] = index, 0
        count += search["wanted"][tree[index]["action"]]
    if count == 0:
        starts[0], count = 0, 1

    allowance, is_open = 0, True
    while is_open and (allowance == 0 or not _is_spent(search, state)):
        allowance, is_open = allowance + 1 + allowance // 16, False
        for index in range(count):
            while tree[starts[index]]["status"] == _OPEN and spent[index] < allowance:
                before = search["nodes"]
                _simulate(search, policy, network, state, wide(starts[index]))
                spent[index] += search["nodes"] - before
            is_open |= tree[starts[index]]["status"] == _OPEN

    search["count"] = count
    for index in range(count):
        node = tree[starts[index] or root["best_child"]]
        _report(search, node, search["findings"][index])


@compiled
def _simulate(
    search: Workspace, policy: PackedNetwork, network: PackedNetwork, root: State, start: int
) -> None:
    """Go down from the root or a child of it to a new node or a solved one, and back up."""
    tree, state, players = search["tree"], local_copy(root), player_count(root)
    path, length, index = local_ints(LONGEST_LINE), 0, start
    while True:
        node = tree[index]
        has_ended = index != 0 and (play_until_deal(state, wide(node["action"])) or is_over(state))
        node["visits"] += 1
        if node["visits"] == 1:
            node["status"] = _PROVED if is_over(state) else _SOLVED if has_ended else _OPEN
            forecast(search, network, state, wide(node["chooser"]), node["forecast"])
            _revalue(node, players)
        if node["visits"] == 1 or node["status"] != _OPEN:
            break
        if node["children"] == 0:
            _expand(search, policy, state, node)
        path[length], length = index, length + 1
        index = _select(search, node)
    search["nodes"] += 1 + length // 4
    for step in range(length - 1, -1, -1):
        _back_up(search, tree[path[step]])
        _revalue(tree[path[step]], players)


@compiled
def _expand(search: Workspace, policy: PackedNetwork, state: State, node: Node) -> None:
    count, total = advise(search, policy, state), 0.0
    weights, ranks = search["logits"], local_ints(MAX_ACTIONS)
    for move in range(count):
        weights[move] = exp_below_zero(weights[move] / _PRIOR_TEMPERATURE)
        ranks[move] = wide(weights[move] * _PRIOR_GRAINS) * ACTIONS + move
        total += weights[move]
    node["first_child"], node["children"] = search["size"], count
    for index in range(count):
        move = take_next(ranks, index, count)
        prior = (1 - _UNIFORM_PRIOR) * weights[move] / total + _UNIFORM_PRIOR / count
        action = wide(search["afterstates"][move]["action"])
        _reset(search["tree"][search["size"] + index], action, wide(state["to_move"]), prior)
    search["size"] += count


@inlined
def _select(search: Workspace, node: Node) -> int:
    """The open child with the top value plus bonus. An untried one is a bit below the best."""
    tree, first, tried = search["tree"], wide(node["first_child"]), wide(node["tried"])
    bonus = _EXPLORATION * math.sqrt(node["visits"] - 1)
    chosen, most = first + tried, -math.inf
    if 0 < tried < node["children"]:
        guess = max(tree[node["best_child"]]["value"], -CERTAIN // 2) - _UNTRIED_LOSS
        most = guess + bonus * tree[chosen]["prior"]
    for index in range(first, first + tried):
        child = tree[index]
        score = child["value"] + bonus * child["prior"] / (1 + child["visits"])
        if child["status"] == _OPEN and score > most:
            chosen, most = index, score
    node["tried"] += chosen == first + tried
    return chosen


@compiled
def _back_up(search: Workspace, node: Node) -> None:
    """A mean of the children's forecasts that leans to the best, or the best alone if solved."""
    tree, first = search["tree"], wide(node["first_child"])
    best, status = first, _PROVED if node["tried"] == node["children"] else _OPEN
    for index in range(first, first + node["tried"]):
        best = index if tree[index]["value"] > tree[best]["value"] else best
        status = min(status, wide(tree[index]["status"]))
    top = wide(tree[best]["value"])
    node["status"], node["best_child"] = _PROVED if top > CERTAIN // 2 else status, best
    if tree[best]["status"] != _OPEN:
        copy_vector(node["forecast"], tree[best]["forecast"], OUTPUTS)
        return

    mean, total, most = local_floats(OUTPUTS), 0.0, 0.0
    copy_vector(mean, ZEROS, OUTPUTS)
    for index in range(first, first + node["tried"]):
        child = tree[index]
        weight = child["visits"] * exp_below_zero((child["value"] - top) / _BACKUP_TEMPERATURE)
        add_scaled(mean, child["forecast"], np.float32(weight), OUTPUTS)
        total += weight
        if weight > most:
            node["best_child"], most = index, weight
    copy_vector(node["forecast"], ZEROS, OUTPUTS)
    add_scaled(node["forecast"], mean, np.float32(1 / total), OUTPUTS)


@inlined
def _revalue(node: Node, players: int) -> None:
    is_proved = node["status"] == _PROVED
    node["value"] = value_for(node["forecast"], wide(node["chooser"]), players, is_proved)


@inlined
def _reset(node: Node, action: int, chooser: int, prior: float) -> None:
    node["action"], node["chooser"], node["prior"], node["status"] = action, chooser, prior, _OPEN
    node["visits"] = node["children"] = node["tried"] = 0


@compiled
def _report(search: Workspace, node: Node, finding: np.void) -> None:
    copy_vector(finding["forecast"], node["forecast"], OUTPUTS)
    finding["value"], finding["line"][0], length = node["value"], node["action"], 1
    while node["tried"]:
        node = search["tree"][node["best_child"]]
        finding["line"][length], length = node["action"], length + 1
    finding["line"][length] = NO_MOVE


@inlined
def _is_spent(search: Workspace, state: State) -> bool:
    """A position takes longer with more boards, so it counts once for each."""
    is_full = search["size"] > _MOST_NODES * 3 // 4
    return is_full or search["nodes"] * player_count(state) > search["budget"]
