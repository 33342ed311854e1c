"""The `afterstate` policy in compiled code. It plays checkpoints, and the games of training.

This is a fast copy of `azul_training/networks/afterstate.py`, and a run checks that they agree.
Each board's facts select rows of one table, which are summed. The boards' sums, from the chooser's
on, pass with the margins through the hidden layers to a logit, and to a value for each seat.
"""

import numpy as np

from azul_env.compiled.jit import inlined, kernel
from azul_env.compiled.machine import Floats, Ints, local_copy, wide
from azul_env.compiled.vectors import (
    LANES,
    add_scaled,
    aligned_zeros,
    copy_vector,
    differing_places,
)
from azul_env.encoding.afterstates import Afterstate, Afterstates, afterstates_of
from azul_env.encoding.facts import NOTHING, PLACES
from azul_env.encoding.observation import Mask
from azul_env.networks.checkpoint import Checkpoint
from azul_env.networks.layers import (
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
from azul_env.networks.scored_moves import ScoredMoves, logits_by_action
from azul_env.rules.state import States


class CompiledNetwork:
    def __init__(self, checkpoint: Checkpoint) -> None:
        self._checkpoint, self._networks = checkpoint, pack(checkpoint)

    def __call__(self, states: States) -> tuple[Floats, Mask]:
        return logits_by_action(self.evaluate, states, self._checkpoint.setting)

    def evaluate(self, states: States) -> ScoredMoves:
        network, (afterstates, starts) = self._networks[0], afterstates_of(states)
        sums = aligned_zeros(network["players"] + 1, *network["facts"].shape[1:])
        parts = aligned_zeros(network["players"] + 3, *network["biases"].shape[1:])
        outputs = np.empty((len(afterstates), OUTPUTS), np.float32)
        _evaluate(self._networks, afterstates, starts, sums, parts, outputs)
        return ScoredMoves(afterstates, starts, outputs)


@kernel
def _evaluate(
    networks: PackedNetworks,
    afterstates: Afterstates,
    starts: Ints,
    sums: Floats,
    parts: Floats,
    outputs: Floats,
) -> None:
    """A board is worked out from that of its group's first move, by the few facts that differ.

    For that move, `sums[seat]` holds the sum of the rows and `parts[seat]` what it adds to the
    hidden layer. The next row of each serves any other move, and `parts` ends with two layers.
    """
    network, blank = networks[0], local_copy(afterstates[0])
    players = wide(network["players"])
    for seat in range(players):
        for place in range(PLACES):
            blank["facts"][seat, place] = NOTHING
    for game in range(len(starts) - 1):
        first = blank
        for seat in range(players):
            for block in range(sums.shape[1]):
                copy_vector(sums[seat, block], ZEROS, LANES)
        for move in range(starts[game], starts[game + 1]):
            after, hidden, spare = afterstates[move], parts[players + 1], parts[players + 2]
            for block in range(len(hidden)):
                copy_vector(hidden[block], network["biases"][0, block], LANES)
            for seat in range(players):
                old, new, row = first["facts"][seat], after["facts"][seat], seat
                changed = differing_places(old, new, PLACES)
                if changed:
                    row = seat if after["opens_group"] else players
                    replace_rows(network["facts"], old, new, changed, sums[seat], sums[row])
                    apply_layer(network["boards"][seat], sums[row], parts[row])
                add_board(hidden, parts[row], network["margins"][seat], after["margins"][seat])
            first = after if after["opens_group"] else first

            for layer in range(network["depth"] - 1):
                apply_layer(network["deeper"][layer], hidden, spare)
                hidden, spare = spare, hidden
                for block in range(len(hidden)):
                    add_scaled(hidden[block], network["biases"][layer + 1, block], ONE, LANES)
            _write_outputs(network, hidden, after, outputs[move])


@inlined
def _write_outputs(
    network: PackedNetwork, hidden: Floats, after: Afterstate, outputs: Floats
) -> None:
    apply_output(network["output"], hidden, outputs)
    players, mean = wide(network["players"]), np.float32(0)
    for seat in range(1, 1 + players):
        mean += outputs[seat] / players
    for seat in range(1, 1 + players):  # rewards sum to 0, and end with the game
        outputs[seat] = 0 if after["is_over"] else outputs[seat] - mean
    outputs[0] = logit_of(after, outputs[0], network["gain"])
