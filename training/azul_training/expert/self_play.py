"""Self-play for the value network, and what it should have forecast after each move."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from azul_env.agents.expert import Expert, expert_for
from azul_env.agents.policy_agent import ShippedAgent
from azul_env.agents.protocol import Actions, Rows, Streams, open_streams
from azul_env.agents.search import SearchBot, Searcher, workspace
from azul_env.arena.entrants import Entrant, isolating_user_code
from azul_env.compiled.jit import kernel
from azul_env.compiled.machine import Floats, local_copy, wide
from azul_env.networks.checkpoint import Checkpoint, read_shipped
from azul_env.networks.layers import OUTPUTS
from azul_env.networks.value import (
    WORKSPACE,
    begin_search,
    final_forecast,
    forecast,
    pack_for_search,
)
from azul_env.rules.dealing import deal, start_game
from azul_env.rules.setting import DEFAULT_MAX_ROUNDS, MAX_PLAYERS, Setting
from azul_env.rules.state import PLAYING, States, empty_table, is_over
from azul_env.rules.turn import play_until_deal
from azul_training.expert.config import Stage
from azul_training.expert.examples import VALUE_NETWORKS
from azul_training.legacy.value import search_for_lead
from azul_training.networks.value import Examples

_FORECASTING = np.dtype(WORKSPACE, align=True)


class Shard(NamedTuple):
    """Some games to play, for an architecture. With no `champion`, `search` plays."""

    setting: Setting
    architecture: str
    seed: int
    games: int
    stage: Stage
    champion: Callable[[], Checkpoint | None]
    explorers: Mapping[str, Callable[[], Entrant]]  # by spec


class _Ply(NamedTuple):
    """One move in each unfinished game."""

    rows: Rows
    forecasts: Floats  # before the move, with best play
    lambdas: Floats  # how far the rest of the game counts, beside those forecasts
    choosers: NDArray[np.int8]
    afterstates: States


def searcher(network: Checkpoint | None, nodes: int) -> Searcher:
    return expert_for(network, nodes=nodes) if network else SearchBot(nodes=nodes)


def play_games(shard: Shard) -> Examples:
    rng, stage, champion = np.random.default_rng(shard.seed), shard.stage, shard.champion()
    player = read_shipped("value", shard.setting) if stage.teacher else champion
    bot = searcher(player, max(stage.nodes, 1))
    explorers = [(shard.explorers[spec](), prob) for spec, prob in stage.explorers.items()]
    states = empty_table(shard.setting, DEFAULT_MAX_ROUNDS).repeat(shard.games)
    streams = np.empty((shard.games, MAX_PLAYERS), np.uint64)
    _start(states, streams, rng.integers(2**63, size=shard.games, dtype=np.uint64))
    plies, actions = [], np.zeros(shard.games, np.int64)
    results = np.zeros((shard.games, OUTPUTS), np.float32)
    with isolating_user_code([entrant for entrant, _ in explorers], shard.seed):
        while len(rows := np.flatnonzero(states["end_reason"] == PLAYING)):
            forecasts = np.zeros((len(rows), OUTPUTS), np.float32)
            if champion and isinstance(bot, Expert) and stage.nodes == 0:
                ShippedAgent(0).choose(states, rows, streams, actions)
                work = workspace(_FORECASTING)
                _forecast_moves(work, pack_for_search(champion), states, rows, actions, forecasts)
            else:
                for index, row in enumerate(rows.tolist()):
                    actions[row], forecasts[index] = _search(bot, states[row : row + 1])

            best, drawn = actions[rows], rng.random(len(rows))
            for entrant, prob in explorers:
                entrant.agent.choose(states, rows[(drawn >= 0) & (drawn < prob)], streams, actions)
                drawn -= prob
            # What follows an explorer's move says nothing of best play.
            lambdas = np.where(actions[rows] == best, stage.td_lambda, 0).astype(np.float32)
            choosers, afterstates = states["to_move"][rows], states.take(rows)
            _advance(states, rows, actions, afterstates, results)
            plies.append(_Ply(rows, forecasts, lambdas[:, None], choosers, afterstates))
    return _examples(shard.architecture, plies, results)


def _search(bot: Any, states: States) -> tuple[int, Floats]:
    if isinstance(bot, Expert):
        found = bot.search(states)[0]
        return found["line"][0], found["forecast"]
    return search_for_lead(bot, states)


def _examples(architecture: str, plies: list[_Ply], results: Floats) -> Examples:
    """Work back from the results, blending in the forecast at each move."""
    ahead, targets = results.copy(), []
    for ply in reversed(plies):
        targets.append(ahead[ply.rows])
        ahead[ply.rows] = ply.lambdas * ahead[ply.rows] + (1 - ply.lambdas) * ply.forecasts
    afterstates = np.concatenate([ply.afterstates for ply in plies])
    choosers = np.concatenate([ply.choosers for ply in plies])
    kept = afterstates["end_reason"] == PLAYING
    make = VALUE_NETWORKS[architecture].examples
    return make(afterstates[kept], choosers[kept], np.concatenate(targets[::-1])[kept])


@kernel
def _start(states: States, streams: Streams, seeds: NDArray[np.uint64]) -> None:
    for row in range(len(states)):
        start_game(states[row], seeds[row])
        open_streams(seeds[row], streams[row])


@kernel
def _forecast_moves(
    work: NDArray[np.void],
    networks: NDArray[np.void],
    states: States,
    rows: Rows,
    actions: Actions,
    forecasts: Floats,
) -> None:
    begin_search(work[0])
    for index, row in enumerate(rows):
        after = local_copy(states[row])
        play_until_deal(after, actions[row])
        forecast(work[0], networks[0], after, wide(states[row]["to_move"]), forecasts[index])


@kernel
def _advance(
    states: States, rows: Rows, actions: Actions, afterstates: States, results: Floats
) -> None:
    for index, row in enumerate(rows):
        is_deal_due = play_until_deal(states[row], actions[row])
        afterstates[index] = states[row]
        if is_deal_due:
            deal(states[row])
        elif is_over(states[row]):
            final_forecast(states[row], results[row])
