"""A second opinion before a deal that may open the last round, where the network errs most."""

import numpy as np

from azul_env.compiled.jit import compiled
from azul_env.compiled.machine import local_copy, local_floats, local_ints, wide
from azul_env.compiled.vectors import add_scaled, copy_vector
from azul_env.networks.layers import OUTPUTS, ZEROS
from azul_env.networks.packing import PackedNetwork
from azul_env.networks.value import Forecast, Workspace, forecast
from azul_env.rules.dealing import deal
from azul_env.rules.ending import NO_LINE, line_to_place
from azul_env.rules.setting import COLOURS, MAX_ACTIONS
from azul_env.rules.state import State, is_over, player_count
from azul_env.rules.turn import play_until_deal
from azul_env.search.move_order import list_candidates, take_next
from azul_env.search.transposition import NO_MOVE, SEARCH
from azul_env.search.values import value_for

_SOONEST_LAST_ROUND = COLOURS  # a row gains one tile a round
_DEALS, _OPENINGS = 4, 8
_NO_HISTORY = np.zeros(SEARCH["history"].shape, np.int32)


@compiled
def look_past_deal(
    work: Workspace, network: PackedNetwork, after: State, chooser: int, out: Forecast
) -> None:
    """The network's forecast. Before such a deal, half of it is the mean over some made-up deals.

    In each, the first player takes the best of the likeliest openings.
    """
    forecast(work, network, after, chooser, out)
    if after["round"] < _SOONEST_LAST_ROUND or not _is_deal_due(after):
        return
    candidates, mean = local_ints(MAX_ACTIONS), local_floats(OUTPUTS)
    seen, best = local_floats(OUTPUTS), local_floats(OUTPUTS)
    copy_vector(best, out, OUTPUTS)
    copy_vector(mean, ZEROS, OUTPUTS)
    add_scaled(mean, out, np.float32(0.5), OUTPUTS)
    for sample in range(_DEALS):
        state = local_copy(after)
        state["deal_stream"] = np.uint64(sample)  # never the game's own
        deal(state)
        count = list_candidates(_NO_HISTORY, state, NO_MOVE, candidates)
        mover, top = wide(state["to_move"]), -np.inf
        for index in range(min(count, _OPENINGS)):
            opened = local_copy(state)
            play_until_deal(opened, take_next(candidates, index, count))
            forecast(work, network, opened, mover, seen)
            value = value_for(seen, mover, player_count(state), False)
            if value > top:
                top = value
                copy_vector(best, seen, OUTPUTS)
            work["nodes"] += 1
        add_scaled(mean, best, np.float32(0.5 / _DEALS), OUTPUTS)
    copy_vector(out, mean, OUTPUTS)


@compiled
def _is_deal_due(state: State) -> bool:
    is_drafted = state["on_table"] == 0 and not is_over(state)
    return is_drafted and line_to_place(state, wide(state["to_move"])) == NO_LINE
