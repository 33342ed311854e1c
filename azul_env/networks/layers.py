"""The layers that the networks over afterstates share.

A vector's last axis is split into (blocks, LANES).
"""

import numpy as np

from azul_env.compiled.jit import inlined
from azul_env.compiled.machine import Floats, local_floats, lowest_bit
from azul_env.compiled.vectors import LANES, add_scaled, copy_vector, positive_places
from azul_env.encoding.afterstates import Afterstate
from azul_env.encoding.facts import Facts

MARGIN_UNIT, MOST_MARGIN = 10, 40  # in points
WIN_POINTS = 15  # what a result adds to a move's own gain, in its logit
LOGIT_SCALE = 3
OUTPUTS = 8  # a network's outputs are padded to a vector
ONE = np.float32(1)
ZEROS = np.zeros(LANES, np.float32)


@inlined
def replace_rows(
    table: Floats, old: Facts, new: Facts, places: int, old_sum: Floats, new_sum: Floats
) -> None:
    """One board's sum from another's, given the places where their facts differ."""
    for block in range(len(old_sum)):
        total, left = local_floats(LANES), places
        copy_vector(total, old_sum[block], LANES)
        while left:
            place = np.uint64(lowest_bit(left))  # an unsigned index is not checked for its sign
            left &= left - 1
            add_scaled(total, table[np.uint16(old[place]), block], -ONE, LANES)
            add_scaled(total, table[np.uint16(new[place]), block], ONE, LANES)
        copy_vector(new_sum[block], total, LANES)


@inlined
def apply_layer(weights: Floats, inputs: Floats, outputs: Floats) -> None:
    """`relu(inputs) @ weights`, which passes over the inputs that are not above 0."""
    for block in range(len(outputs)):
        total = local_floats(LANES)
        copy_vector(total, ZEROS, LANES)
        for part in range(len(inputs)):
            active = positive_places(inputs[part], LANES)
            while active:
                unit = np.uint64(lowest_bit(active))
                active &= active - 1
                row = np.uint64(part * LANES) + unit
                add_scaled(total, weights[row, block], inputs[part, unit], LANES)
        copy_vector(outputs[block], total, LANES)


@inlined
def add_board(hidden: Floats, part: Floats, weights: Floats, margin: float) -> None:
    """Add a board's part of the first hidden layer, and its margin's."""
    scale = np.float32(max(-MOST_MARGIN, min(margin, MOST_MARGIN)) / MARGIN_UNIT)
    for block in range(len(hidden)):
        add_scaled(hidden[block], part[block], ONE, LANES)
        add_scaled(hidden[block], weights[block], scale, LANES)


@inlined
def apply_output(weights: Floats, hidden: Floats, outputs: Floats) -> None:
    total = local_floats(OUTPUTS)
    copy_vector(total, ZEROS, OUTPUTS)
    for part in range(len(hidden)):
        active = positive_places(hidden[part], LANES)
        while active:
            unit = np.uint64(lowest_bit(active))
            active &= active - 1
            add_scaled(total, weights[np.uint64(part * LANES) + unit], hidden[part, unit], OUTPUTS)
    copy_vector(outputs, total, OUTPUTS)


@inlined
def logit_of(after: Afterstate, output: float, gain_weight: float) -> float:
    """A policy's logit for a move, from its first output and the move's own gain."""
    gain = (after["gains"][0] + WIN_POINTS * after["results"][0]) / MARGIN_UNIT
    return LOGIT_SCALE * (output + gain_weight * gain)
