"""The `value` architecture: a small network that predicts the final lead of one of two players.

Each board's facts sum to a vector, through one shared table. The mover's vector and the other's
pass through one hidden layer, whose output corrects the projected lead.
"""

import numpy as np

from azul_env.compiled.jit import compiled, inlined, version_of
from azul_env.compiled.machine import Floats, local_floats, local_ints, lowest_bit, wide
from azul_env.compiled.vectors import add_scaled, positive_places
from azul_env.legacy.value.facts import MOST_FACTS, NUM_FACTS, LeadFacts, list_facts
from azul_env.rules.state import State, is_over
from azul_env.search.values import POINT, evaluate, final_value

BOARD_WIDTH, HIDDEN_WIDTH = 64, 32
OUTPUT_POINTS = 10  # the points that an output of 1 stands for
_MOST_CORRECTION = 1000.0

# Fixed sizes let the compiler keep a whole layer in vector registers.
LEAD_WEIGHTS = np.dtype(
    [
        ("facts", np.float32, (NUM_FACTS, BOARD_WIDTH)),
        ("hidden", np.float32, (2 * BOARD_WIDTH, HIDDEN_WIDTH)),
        ("hidden_bias", np.float32, HIDDEN_WIDTH),
        ("output", np.float32, HIDDEN_WIDTH),
    ]
)
LeadWeights = np.void  # one record of LEAD_WEIGHTS


@version_of(evaluate, LEAD_WEIGHTS)
@compiled
def predict(network: LeadWeights, state: State, me: int) -> int:
    """A player's expected `final_lead`. The next deal may still be due."""
    if is_over(state):
        return final_value(state, me)
    movers, others = local_ints(MOST_FACTS), local_ints(MOST_FACTS)
    movers_count, others_count, lead = list_facts(state, movers, others)
    hidden = local_floats(HIDDEN_WIDTH)
    for unit in range(HIDDEN_WIDTH):
        hidden[unit] = network["hidden_bias"][unit]
    _add_board(network, movers, movers_count, 0, hidden)
    _add_board(network, others, others_count, BOARD_WIDTH, hidden)

    output = np.float32(0)
    for unit in range(HIDDEN_WIDTH):
        output += max(hidden[unit], np.float32(0)) * network["output"][unit]
    correction = max(-_MOST_CORRECTION, min(OUTPUT_POINTS * float(output), _MOST_CORRECTION))
    value = POINT * lead + wide(POINT * correction)
    return value if state["to_move"] == me else -value


@inlined
def _add_board(
    network: LeadWeights, facts: LeadFacts, count: int, first: int, hidden: Floats
) -> None:
    board = local_floats(BOARD_WIDTH)
    for unit in range(BOARD_WIDTH):
        board[unit] = 0
    for index in range(count):
        add_scaled(board, network["facts"][np.uint32(facts[index])], np.float32(1), BOARD_WIDTH)
    active = positive_places(board, BOARD_WIDTH)  # the other units add nothing
    while active:
        unit = lowest_bit(active)
        active &= active - 1
        add_scaled(hidden, network["hidden"][first + unit], board[unit], HIDDEN_WIDTH)
