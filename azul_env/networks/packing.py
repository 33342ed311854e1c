"""The weights of a network over afterstates, packed into one record for compiled code."""

import numpy as np
from numpy.typing import NDArray

from azul_env.compiled.vectors import LANES, aligned_zeros
from azul_env.encoding.facts import NOTHING, NUM_FACTS
from azul_env.networks.checkpoint import Checkpoint
from azul_env.networks.layers import OUTPUTS
from azul_env.rules.setting import MAX_PLAYERS
from azul_env.support.errors import AzulError

VALUE_ARCHITECTURE = "afterstate-value"  # of `expert`. The other such network is the policy

PackedNetwork = np.void
PackedNetworks = NDArray[np.void]  # an array of one, which is how a kernel is given a record


def pack(checkpoint: Checkpoint) -> PackedNetworks:
    """A policy's outputs are a logit, then a value for each seat.

    A value network's are each seat's margin and, from MAX_PLAYERS on, the logit of its chance.
    """
    tensor, players = checkpoint.tensor, checkpoint.setting.num_players
    facts = tensor("facts", NUM_FACTS, None)
    boards = tensor("boards", players, facts.shape[1], None)
    _, width, hidden = boards.shape
    if not boards.size or width % LANES or hidden % LANES:
        raise AzulError(f"The checkpoint's widths are not multiples of {LANES}.")
    deeper = tensor("deeper", None, hidden, hidden)
    layers = {
        "facts": facts,
        "boards": boards,
        "margins": tensor("margins", players, hidden),
        "deeper": deeper,
        "biases": tensor("biases", len(deeper) + 1, hidden),
    }

    networks = aligned_zeros(1, dtype=_record(width, hidden, max(len(deeper), 1)))
    network = networks[0]
    for name, weights in layers.items():
        in_blocks = network[name][: len(weights)]
        in_blocks[...] = weights.reshape(in_blocks.shape)
    network["facts"][NOTHING] = 0
    network["players"], network["depth"] = players, len(deeper) + 1
    if checkpoint.architecture["name"] == VALUE_ARCHITECTURE:
        heads = network["output"].reshape(hidden, 2, MAX_PLAYERS)
        heads[..., :players] = tensor("output", hidden, 2 * players).reshape(hidden, 2, players)
    else:
        network["output"][:, : 1 + players] = tensor("output", hidden, 1 + players)
        network["gain"] = tensor("gain", 1).item()
    return networks


def _record(width: int, hidden: int, deeper: int) -> np.dtype[np.void]:
    """The sizes are part of the type, which lets the compiler keep a layer in vector registers.

    A layer's inputs come first, and its outputs are split into (blocks, LANES).
    """
    board_vector, hidden_vector = (width // LANES, LANES), (hidden // LANES, LANES)
    return np.dtype(
        [
            ("facts", np.float32, (NUM_FACTS, *board_vector)),
            ("boards", np.float32, (MAX_PLAYERS, width, *hidden_vector)),
            ("margins", np.float32, (MAX_PLAYERS, *hidden_vector)),
            ("deeper", np.float32, (deeper, hidden, *hidden_vector)),
            ("biases", np.float32, (1 + deeper, *hidden_vector)),
            ("output", np.float32, (hidden, OUTPUTS)),
            ("gain", np.float32),  # the weight of a move's own gain in its logit
            ("players", np.int32),
            ("depth", np.int32),  # the hidden layers in use
        ]
    )
