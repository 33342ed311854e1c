"""What `expert` asks of its two networks: `ppo`'s advice, and the value network's forecast.

Both are laid out as the `afterstate` policy is. Each works a position out from the last one that it
met, by the facts that differ. The arithmetic gives the same bits on any machine. Casts to float64
make uncompiled code round as compiled code does.
"""

import functools

import numpy as np

from azul_env.compiled.jit import compiled, inlined
from azul_env.compiled.machine import Floats, local_floats, wide
from azul_env.compiled.vectors import LANES, add_scaled, copy_vector, differing_places
from azul_env.encoding.afterstates import AFTERSTATE, Afterstate, describe, list_afterstates
from azul_env.encoding.facts import NOTHING, PLACES
from azul_env.networks.checkpoint import Checkpoint
from azul_env.networks.layers import (
    MARGIN_UNIT,
    ONE,
    OUTPUTS,
    ZEROS,
    add_board,
    apply_layer,
    apply_output,
    logit_of,
    replace_rows,
)
from azul_env.networks.packing import PackedNetwork, PackedNetworks, pack
from azul_env.rules.ending import lead_over_others, share_of_win, winners
from azul_env.rules.setting import MAX_ACTIONS, MAX_PLAYERS
from azul_env.rules.state import State, is_over, player_count, seat_after
from azul_env.support.errors import AzulError

_TABLE_GRAIN = 2.0**-12  # sums of whole grains are exact, in whatever order rows come and go

# A forecast has each seat's final margin over the mean of the others, then its chance of winning.
Forecast = Floats
CHANCES = MAX_PLAYERS

_LAST_MET = np.dtype(
    [
        ("facts", np.int16, (MAX_PLAYERS, PLACES)),
        ("sums", np.float32, (MAX_PLAYERS, 1, LANES)),
        ("parts", np.float32, (MAX_PLAYERS, 1, LANES)),  # what each sum adds to the hidden layer
        ("hidden", np.float32, (2, 1, LANES)),
    ]
)
LONGEST_LINE = 64  # no round has so many moves
FINDING = np.dtype(
    [
        ("forecast", np.float32, OUTPUTS),
        ("value", np.int32),  # for the player who searches
        ("line", np.int16, LONGEST_LINE),  # the move and the expected play after it, up to NO_MOVE
    ]
)
# The fields that both of the expert's searches have.
WORKSPACE = [
    ("last_met", _LAST_MET, 1 + MAX_PLAYERS),  # by the value network, for each chooser; by `ppo`
    ("afterstates", AFTERSTATE, MAX_ACTIONS),
    ("logits", np.float32, MAX_ACTIONS),
    ("nodes", np.int64),  # moves played
    ("budget", np.int64),  # in nodes; a timer sets it to 0
    ("wanted", np.int8, MAX_ACTIONS),  # the moves to compare; with none, it looks for the best
    ("count", np.int64),
    ("findings", FINDING, MAX_ACTIONS),
]
Workspace = np.void


@functools.lru_cache(16)
def pack_for_search(checkpoint: Checkpoint) -> PackedNetworks:
    """A value network, or a shipped `ppo`. A `Workspace` has room for networks of one size."""
    checkpoint.tensor("boards", None, LANES, LANES)
    networks = pack(checkpoint)
    if networks["depth"] > 2:
        raise AzulError("The checkpoint has more than two hidden layers.")
    networks["facts"] = (networks["facts"] / _TABLE_GRAIN).round() * _TABLE_GRAIN
    return networks


@compiled
def begin_search(work: Workspace) -> None:
    work["nodes"] = work["count"] = 0
    for last in work["last_met"]:
        for seat in range(MAX_PLAYERS):
            copy_vector(last["sums"][seat, 0], ZEROS, LANES)
            copy_vector(last["parts"][seat, 0], ZEROS, LANES)
            for place in range(PLACES):
                last["facts"][seat, place] = NOTHING


@compiled
def advise(work: Workspace, policy: PackedNetwork, state: State) -> int:
    """Fill `afterstates` and `logits`, of which the highest is 0. Returns how many there are."""
    count, logits = list_afterstates(state, work["afterstates"]), work["logits"]
    outputs, top = local_floats(OUTPUTS), -np.inf
    for move in range(count):
        after = work["afterstates"][move]
        _forward(policy, work["last_met"][MAX_PLAYERS], after, player_count(state), outputs)
        logits[move] = logit_of(after, outputs[0], policy["gain"])
        top = max(top, logits[move])
    for move in range(count):
        logits[move] -= top
    work["nodes"] += count
    return count


@compiled
def forecast(
    work: Workspace, network: PackedNetwork, after: State, chooser: int, out: Forecast
) -> None:
    """For the position after a move, before any deal. It is exact once the game is over."""
    if is_over(after):
        final_forecast(after, out)
        return
    players, seen, outputs = player_count(after), work["afterstates"][0], local_floats(OUTPUTS)
    describe(after, chooser, seen)
    _forward(network, work["last_met"][chooser], seen, players, outputs)

    copy_vector(out, ZEROS, OUTPUTS)
    mean, top, total = np.float64(0), outputs[CHANCES], np.float64(0)
    for seat in range(players):
        mean += np.float64(outputs[seat]) / players
        top = max(top, outputs[CHANCES + seat])
    for seat in range(players):
        outputs[CHANCES + seat] = exp_below_zero(outputs[CHANCES + seat] - top)
        total += outputs[CHANCES + seat]
    for seat in range(players):
        player = seat_after(after, chooser, seat)
        out[player] = seen["margins"][seat] + MARGIN_UNIT * (outputs[seat] - mean)
        out[CHANCES + player] = outputs[CHANCES + seat] / total


@compiled
def final_forecast(state: State, out: Forecast) -> None:
    players, won, total = player_count(state), winners(state), 0
    copy_vector(out, ZEROS, OUTPUTS)
    for player in range(players):
        total += wide(state["score"][player])
    for player in range(players):
        out[player] = lead_over_others(wide(state["score"][player]), total, players)
        out[CHANCES + player] = share_of_win(won, player)


@inlined
def exp_below_zero(power: float) -> float:
    """`exp` to three digits. The system's own differs between machines in its last bit."""
    step = max(np.float64(power), -60.0) / 256
    result = 1 + step + step * step / 2
    for _ in range(8):
        result *= result
    return result


@compiled
def _forward(
    network: PackedNetwork, last: np.void, after: Afterstate, players: int, outputs: Floats
) -> None:
    hidden = last["hidden"][0]
    copy_vector(hidden[0], network["biases"][0, 0], LANES)
    for seat in range(players):
        old, new, total = last["facts"][seat], after["facts"][seat], last["sums"][seat]
        changed = differing_places(old, new, PLACES)
        if changed:
            replace_rows(network["facts"], old, new, changed, total, total)
            apply_layer(network["boards"][seat], total, last["parts"][seat])
            copy_vector(old, new, PLACES)
        add_board(hidden, last["parts"][seat], network["margins"][seat], after["margins"][seat])
    if network["depth"] > 1:
        apply_layer(network["deeper"][0], hidden, last["hidden"][1])
        copy_vector(hidden[0], network["biases"][1, 0], LANES)
        add_scaled(hidden[0], last["hidden"][1, 0], ONE, LANES)
    apply_output(network["output"], hidden, outputs)
