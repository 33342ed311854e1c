"""Random play."""

import numpy as np
from numpy.typing import NDArray

from azul_env.compiled.jit import compiled, inlined, kernel
from azul_env.compiled.machine import Ints, count_bits, local_copy, local_ints, lowest_bit, wide
from azul_env.rules.dealing import finish_deal
from azul_env.rules.game import Game, states_of
from azul_env.rules.rng import PLAYOUTS, Stream, checked_seed, draw_below, open_stream, scramble
from azul_env.rules.setting import DRAFTS_PER_SOURCE, MAX_SOURCES
from azul_env.rules.state import State, States, is_over, num_sources, player_count
from azul_env.rules.turn import legal_block, play
from azul_env.support.errors import whole_number

_MOST_BLOCKS = MAX_SOURCES + 1
_AT_ONCE = 20_000  # games in one call of a kernel, during which Python cannot hear Ctrl-C


def playouts(game: Game, n: int, *, seed: int | None = None) -> NDArray[np.int64]:
    """The final scores, shape (n, players), of `n` random games from here on redrawn deals."""
    states = states_of(game)
    scores = np.empty((whole_number("n", n, 0), game.num_players), np.int64)
    if len(scores) <= _AT_ONCE:
        play_out(states, checked_seed(seed), scores)
        return scores
    stream = _first_stream(checked_seed(seed))
    for start in range(0, len(scores), _AT_ONCE):
        stream, _ = _play_on(states, np.uint64(stream), scores[start : start + _AT_ONCE])
    return scores


@kernel
def play_out(states: States, seed: Stream, scores: NDArray[np.int64]) -> int:
    """Fill each row of `scores` from a game of its own. Returns the number of moves played."""
    return _play_on(states, _first_stream(seed), scores)[1]


@kernel
def _first_stream(seed: Stream) -> Stream:
    return open_stream(seed, PLAYOUTS)


@kernel
def _play_on(states: States, stream: Stream, scores: NDArray[np.int64]) -> tuple[Stream, int]:
    moves = 0
    for row in range(len(scores)):
        state = local_copy(states[0])
        state["deal_stream"] = scramble(stream)
        finish_deal(state)
        while not is_over(state):
            stream, action = random_action(state, stream)
            play(state, action)
            moves += 1
        for player in range(player_count(state)):
            scores[row, player] = state["score"][player]
    return stream, moves


@compiled
def random_action(state: State, stream: Stream) -> tuple[Stream, int]:
    """One of the legal actions, each as likely as any other."""
    blocks, total = local_ints(_MOST_BLOCKS), 0
    for block in range(num_sources(state) + 1):
        blocks[block] = legal_block(state, block)
        total += count_bits(blocks[block])
    return draw_action(blocks, total, stream)


@inlined
def draw_action(blocks: Ints, total: int, stream: Stream) -> tuple[Stream, int]:
    """One of the `total` actions in the blocks, which hold them as `legal_block` does."""
    stream, place = draw_below(stream, total)

    block = 0
    while place >= count_bits(blocks[block]):
        place -= count_bits(blocks[block])
        block += 1
    actions = wide(blocks[block])
    for _ in range(place):
        actions &= actions - 1
    return stream, block * DRAFTS_PER_SOURCE + lowest_bit(actions)
