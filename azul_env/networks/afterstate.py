"""The `afterstate` policy in compiled code. It plays checkpoints, and the games of training.

Each board's facts select rows of one table, which are summed. The boards' sums, from the chooser's
on, pass with the margins through the hidden layers to a logit, and to a value for each seat.
"""

from typing import Any, NamedTuple

import numpy as np

from azul_env.compiled.jit import inlined, kernel
from azul_env.compiled.machine import Floats, Ints, local_copy, lowest_bit, wide
from azul_env.compiled.vectors import (
    LANES,
    add_scaled,
    aligned_zeros,
    copy_vector,
    differing_places,
)
from azul_env.encoding.afterstates import Afterstate, Afterstates, afterstates_of
from azul_env.encoding.facts import NOTHING, NUM_FACTS, PLACES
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
from azul_env.rules.setting import DRAFTS_PER_SOURCE
from azul_env.rules.state import States
from azul_env.support.errors import AzulError

GAMES_AT_ONCE = 64  # so that their afterstates and the weights stay in the processor's cache


class _Layers(NamedTuple):
    """Inputs come first. But for `output`, the last axis is split into (blocks, LANES)."""

    facts: Floats  # (NUM_FACTS, width)
    boards: Floats  # (players, width, hidden)
    margins: Floats  # (players, hidden)
    deeper: Floats  # (depth - 1, hidden, hidden)
    biases: Floats  # (depth, hidden)
    output: Floats  # (hidden, OUTPUTS)
    gain: float  # the weight of a move's own gain in its logit


class AfterstateNetwork:
    def __init__(self, checkpoint: Checkpoint) -> None:
        self._checkpoint, players = checkpoint, checkpoint.setting.num_players
        facts = checkpoint.tensor("facts", NUM_FACTS, None)
        boards = checkpoint.tensor("boards", players, facts.shape[1], None)
        hidden = boards.shape[2]
        if not boards.size or facts.shape[1] % LANES or hidden % LANES:
            raise AzulError(f"The checkpoint's widths are not multiples of {LANES}.")
        deeper = checkpoint.tensor("deeper", None, hidden, hidden)
        output = aligned_zeros(hidden, OUTPUTS)
        output[:, : 1 + players] = checkpoint.tensor("output", hidden, 1 + players)
        self._layers = _Layers(
            facts=_in_blocks(facts),
            boards=_in_blocks(boards),
            margins=_in_blocks(checkpoint.tensor("margins", players, hidden)),
            deeper=_in_blocks(deeper),
            biases=_in_blocks(checkpoint.tensor("biases", len(deeper) + 1, hidden)),
            output=output,
            gain=checkpoint.tensor("gain", 1).item(),
        )

    def __call__(self, states: States) -> tuple[Floats, Mask]:
        shape = len(states), self._checkpoint.setting.num_actions
        logits, masks = np.zeros(shape, np.float32), np.zeros(shape, np.int8)
        for start in range(0, len(states), GAMES_AT_ONCE):
            _spread(*self.evaluate(states[start:][:GAMES_AT_ONCE]), logits[start:], masks[start:])
        return logits, masks

    def evaluate(self, states: States) -> tuple[Afterstates, Ints, Floats]:
        """`afterstates_of(states)`, and a row for each: its logit, then an output for each seat."""
        layers, (afterstates, starts) = self._layers, afterstates_of(states)
        sums = aligned_zeros(len(layers.boards) + 1, *layers.facts.shape[1:])
        parts = aligned_zeros(len(layers.boards) + 3, *layers.biases.shape[1:])
        outputs = np.empty((len(afterstates), OUTPUTS), np.float32)
        _evaluate(layers, afterstates, starts, sums, parts, outputs)
        return afterstates, starts, outputs

    def __reduce__(self) -> tuple[Any, ...]:
        return AfterstateNetwork, (self._checkpoint,)


def _in_blocks(tensor: Floats) -> Floats:
    blocks = aligned_zeros(*tensor.shape[:-1], tensor.shape[-1] // LANES, LANES)
    blocks[...] = tensor.reshape(blocks.shape)
    return blocks


@kernel
def _evaluate(
    layers: _Layers,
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
    players, blank = len(layers.boards), local_copy(afterstates[0])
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
                copy_vector(hidden[block], layers.biases[0, block], LANES)
            for seat in range(players):
                old, new, row = first["facts"][seat], after["facts"][seat], seat
                changed = differing_places(old, new, PLACES)
                if changed:
                    row = seat if after["opens_group"] else players
                    replace_rows(layers.facts, old, new, changed, sums[seat], sums[row])
                    apply_layer(layers.boards[seat], sums[row], parts[row])
                add_board(hidden, parts[row], layers.margins[seat], after["margins"][seat])
            first = after if after["opens_group"] else first

            for layer in range(len(layers.deeper)):
                apply_layer(layers.deeper[layer], hidden, spare)
                hidden, spare = spare, hidden
                for block in range(len(hidden)):
                    add_scaled(hidden[block], layers.biases[layer + 1, block], ONE, LANES)
            _write_outputs(layers, hidden, after, outputs[move])


@inlined
def _write_outputs(layers: _Layers, hidden: Floats, after: Afterstate, outputs: Floats) -> None:
    apply_output(layers.output, hidden, outputs)
    players, mean = len(layers.boards), np.float32(0)
    for seat in range(1, 1 + players):
        mean += outputs[seat] / players
    for seat in range(1, 1 + players):  # rewards sum to 0, and end with the game
        outputs[seat] = 0 if after["is_over"] else outputs[seat] - mean
    outputs[0] = logit_of(after, outputs[0], layers.gain)


@kernel
def _spread(
    afterstates: Afterstates, starts: Ints, outputs: Floats, logits: Floats, masks: Mask
) -> None:
    """Give each legal action the logit of its afterstate."""
    for game in range(len(starts) - 1):
        for move in range(starts[game], starts[game + 1]):
            sources = wide(afterstates[move]["sources"])
            place = wide(afterstates[move]["action"]) % DRAFTS_PER_SOURCE
            while sources:
                action = lowest_bit(sources) * DRAFTS_PER_SOURCE + place
                sources &= sources - 1
                logits[game, action], masks[game, action] = outputs[move, 0], 1
